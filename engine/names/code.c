#include "engine/names/code.h"

#include <inttypes.h>

#include "symbols/disassemble.h"
#include "symbols/source_file.h"

enum { MAX_FUNCTION = 4 << 20 };

struct code_job {
    struct load_job load_job;
    struct code_cache *cache;
    struct code_ref at;
    bool with_lines;
    struct naming known; /* for generated code, whose names the loader does not have */
    struct naming shown; /* what the table has, in case the helper fails */
    struct symbol bounds;
    struct sample_origin origin;
    struct code *code;
};

static bool read_vmlinux(struct resolver *resolver, const struct symbol *bounds, uint8_t *bytes,
                         unsigned *machine)
{
    const struct vmlinux *vmlinux = resolver_vmlinux(resolver);
    uint64_t address;
    if (!vmlinux_address(vmlinux, bounds->start, &address))
        return false;
    const struct elf_file *file = binary_file(vmlinux->binary);
    if (!elf_file_read(file, address, bytes, bounds->size) || elf_file_changed(file))
        return false;
    *machine = file->header.e_machine;
    return true;
}

/* The kernel patches its code as it boots, so memory comes before a file that nobody asked for. */
static const char *read_kernel_code(struct resolver *resolver, bool is_recorded,
                                    const struct symbol *bounds, uint8_t *bytes, unsigned *machine)
{
    if (resolver_has_given_vmlinux(resolver) && read_vmlinux(resolver, bounds, bytes, machine))
        return NULL;
    g_autoptr(ElfFile) memory = is_recorded ? NULL : elf_file_new(file_open_regular("/proc/kcore"));
    if ((memory && elf_file_read(memory, bounds->start, bytes, bounds->size)) ||
        read_vmlinux(resolver, bounds, bytes, machine))
        return NULL;
    if (resolver_vmlinux(resolver)->binary)
        return "it is not in the vmlinux";
    return is_recorded ? "a recording does not hold the kernel's image; give its vmlinux with -k"
                       : "the kernel's image, /proc/kcore, is missing or needs root; give its "
                         "vmlinux with -k";
}

/* Returns why it cannot be read, or NULL. */
static const char *read_code(struct resolver *resolver, const struct module_ref *module_ref,
                             const struct symbol *bounds, uint8_t *bytes, unsigned *machine)
{
    const struct module *module = module_ref->module;
    *machine = module->binary ? binary_file(module->binary)->header.e_machine : OWN_MACHINE;
    if (module->binary)
        return elf_file_read(binary_file(module->binary), bounds->start, bytes, bounds->size) &&
                       !elf_file_changed(binary_file(module->binary))
                   ? NULL
                   : "its file has changed";
    if (module->kind == CODE_JIT)
        return process_ref_read(&module_ref->process_ref, bounds->start, bytes, bounds->size)
                   ? NULL
                   : "its process has ended, or may not be read";
    return read_kernel_code(resolver, module_ref->process_ref.is_recorded, bounds, bytes, machine);
}

static const char *blame_helper(const char *trouble)
{
    g_autofree char *words = g_strconcat("the helper process ", trouble, NULL);
    return g_intern_string(words);
}

static GArray *decode(const struct code_job *asked, struct resolver *resolver, const char **trouble)
{
    const struct symbol *bounds = &asked->bounds;
    if (!bounds->size || bounds->size > MAX_FUNCTION) {
        *trouble = bounds->size ? "it is larger than 4 MB"
                   : asked->load_job.module_ref.module->id == MODULE_NAMED
                       ? "only its name was kept"
                       : "no function is known to be there now";
        return NULL;
    }
    unsigned machine;
    uint8_t *bytes = g_malloc(bounds->size);
    *trouble = read_code(resolver, &asked->load_job.module_ref, bounds, bytes, &machine);
    const char *helper_trouble = NULL;
    GArray *decoded =
        *trouble ? NULL : disassemble(machine, bytes, bounds->size, bounds->start, &helper_trouble);
    if (helper_trouble) {
        *trouble = blame_helper(helper_trouble);
    } else if (!decoded && !*trouble)
        *trouble = "libcapstone is missing, or the code is neither x86 nor arm64";
    g_free(bytes);
    return decoded;
}

static int by_address(const void *address, const void *instruction)
{
    return COMPARE(*(const uint64_t *)address, ((const struct instruction *)instruction)->address);
}

/* Links the jumps inside the function, and names the functions that the other targets are in. */
static void link_targets(struct code *code, const struct decoded_instruction *decoded,
                         const struct module *module, struct resolver *resolver)
{
    uint64_t *targets = g_new(uint64_t, code->count);
    size_t *callers = g_new(size_t, code->count);
    size_t count = 0;
    for (size_t i = 0; i < code->count; i++) {
        if (!decoded[i].target)
            continue;
        struct instruction *to =
            bsearch(&decoded[i].target, code->instructions, code->count, sizeof *to, by_address);
        if (to) {
            code->instructions[i].jumps_to = (int32_t)(to - code->instructions);
            to->is_target = true;
        } else {
            targets[count] = decoded[i].target;
            callers[count++] = i;
        }
    }
    struct naming *namings = g_new(struct naming, count);
    struct symbol *bounds = g_new(struct symbol, count);
    resolver_name_addresses(resolver, targets, count, namings, bounds);
    for (size_t i = 0; i < count; i++) {
        struct instruction *from = &code->instructions[callers[i]];
        uint64_t left;
        from->callee_at = (struct code_ref){
            namings[i].function, {code->at.module[0], code->at.module[1]}, targets[i]};
        if (bounds[i].size &&
            (!module->binary || elf_file_offset(binary_file(module->binary), targets[i],
                                                &from->callee_at.offset, &left)))
            from->callee = text_ref(namings[i].symbol);
        naming_release(&namings[i]);
    }
    g_free(bounds);
    g_free(namings);
    g_free(callers);
    g_free(targets);
}

/* What has been found of a function's source. */
struct source_search {
    struct code *code;
    struct source_files *files;
    char *first_path; /* NULL while no instruction has a line */
    bool has_source;
};

static void add_line(void *context, size_t index, const struct source_place *place,
                     size_t depth G_GNUC_UNUSED)
{
    struct source_search *search = context;
    if (!place->file)
        return;
    struct instruction *instruction = &search->code->instructions[index];
    const char *source = source_files_line(search->files, place);
    instruction->line = frame_line_from(place);
    instruction->source = source ? text_new(source) : NULL;
    search->has_source |= source != NULL;
    search->first_path = search->first_path ?: source_place_path(place);
}

/* The binary has the instructions at `shift` less than their addresses. */
static void add_lines(struct code *code, struct binary *binary, uint64_t shift)
{
    struct source_search search = {.code = code, .files = binary_source_files(binary)};
    g_autofree uint64_t *addresses = g_new(uint64_t, code->count);
    for (size_t i = 0; i < code->count; i++)
        addresses[i] = code->instructions[i].address - shift;
    binary_lines(binary, addresses, code->count, add_line, &search);
    if (binary_trouble(binary))
        code->caveat =
            text_format("No source lines: the helper process %s.", binary_trouble(binary));
    else if (!search.first_path)
        code->caveat = text_new("No source lines: install the debug package, or build with -g.");
    else if (!search.has_source)
        code->caveat = text_format(
            "The source is not here, or the binary's owner may not read it: %s", search.first_path);
    else if (source_files_are_newer(search.files))
        code->caveat =
            text_new("The source is newer than the binary, so its lines may have moved.");
    source_files_free(search.files);
    g_free(search.first_path);
}

static void add_kernel_lines(struct code *code, const struct vmlinux *vmlinux)
{
    uint64_t address;
    if (vmlinux_address(vmlinux, code->start, &address))
        add_lines(code, vmlinux->binary, vmlinux->shift);
    else if (vmlinux->binary)
        code->caveat = text_new("No source lines: this code is not in the vmlinux.");
    else
        code->caveat = text_new("No source lines: install the kernel's debug package, or give "
                                "its vmlinux with -k.");
}

static void build_code(struct load_job *load_job, struct resolver *resolver)
{
    struct code_job *asked = (struct code_job *)load_job;
    const struct module *module = load_job->module_ref.module;
    const char *trouble = NULL;
    if (!asked->known.symbol) {
        struct naming again;
        resolver_name(resolver, &asked->at.offset, 1, &asked->known);
        resolver_name_addresses(resolver, &asked->known.address, 1, &again, &asked->bounds);
        if (again.failure == NAME_HELPER_FAILED)
            trouble = blame_helper(binary_trouble(module->binary));
        naming_release(&again);
    }
    const struct naming *naming = trouble && asked->shown.symbol ? &asked->shown : &asked->known;
    g_autoptr(GArray) decoded = trouble ? NULL : decode(asked, resolver, &trouble);
    size_t count = decoded ? decoded->len : 0;
    struct code *code = asked->code = g_malloc0(sizeof *code + count * sizeof *code->instructions);
    *code = (struct code){1,
                          asked->at,
                          asked->bounds.start,
                          text_ref(naming->dso),
                          text_ref(naming->symbol),
                          .count = count};
    code->has_lines =
        asked->with_lines || !(module->binary || module->kind == CODE_KERNEL) || !decoded;
    if (!decoded) {
        code->caveat = text_format("Only offsets, because the code cannot be read: %s.", trouble);
        return;
    }
    const struct decoded_instruction *found = (const void *)decoded->data;
    for (size_t i = 0; i < count; i++)
        code->instructions[i] =
            (struct instruction){found[i].address, text_new(found[i].text), .jumps_to = -1};
    link_targets(code, found, module, resolver);
    if ((load_job->wants_debug_file = asked->with_lines && module->binary))
        add_lines(code, module->binary, 0);
    else if (asked->with_lines && module->kind == CODE_KERNEL)
        add_kernel_lines(code, resolver_vmlinux(resolver));
}

static void build_source(struct load_job *load_job, struct resolver *resolver G_GNUC_UNUSED)
{
    struct code_job *asked = (struct code_job *)load_job;
    asked->code = g_new(struct code, 1);
    *asked->code = (struct code){.references = 1,
                                 .at = asked->at,
                                 .start = asked->bounds.start,
                                 .dso = text_ref(asked->shown.dso),
                                 .symbol = text_ref(asked->shown.symbol),
                                 .has_lines = true};
    source_text_read(asked->code, load_job->module_ref.module, &asked->origin);
}

static void keep_code(struct load_job *load_job, bool module_lives G_GNUC_UNUSED)
{
    struct code_job *asked = (struct code_job *)load_job;
    naming_release(&asked->known);
    naming_release(&asked->shown);
    code_unref(asked->cache->code);
    asked->cache->code = asked->code;
    if (asked->cache->wanted == asked->at.function)
        asked->cache->wanted = 0;
}

void code_cache_request(struct code_cache *cache, struct loader *loader, const struct code_ref *at,
                        const struct frame *frame, const struct sample_origin *origin)
{
    const struct code *code =
        cache->code && cache->code->at.function == at->function ? cache->code : NULL;
    struct module *module = modules_find(loader->stacks->modules, at->module);
    if (!module || (module->kind == CODE_RUNTIME && !frame) || cache->wanted == at->function ||
        (code && code->has_lines && cache->renames == loader->stacks->renames))
        return;
    struct code_job *asked = g_new(struct code_job, 1);
    *asked =
        (struct code_job){{.work = build_code, .apply = keep_code},
                          cache,
                          *at,
                          .with_lines = code && code->count &&
                                        (module->kind == CODE_USER || module->kind == CODE_KERNEL)};
    if (frame)
        asked->shown = (struct naming){.dso = text_ref(frame->naming.dso),
                                       .symbol = text_ref(frame->naming.symbol)};
    if (module->kind == CODE_RUNTIME) {
        asked->load_job.work = build_source;
        asked->origin = *origin;
        asked->bounds.start = frame->naming.address;
    }
    if (frame && (module->jit || module->kind == CODE_JIT || module->id == MODULE_NAMED)) {
        struct jit_entry function;
        asked->known = asked->shown;
        asked->shown = (struct naming){0};
        if (module->jit && jit_current_function(module->jit, at->offset, &function))
            asked->bounds = (struct symbol){.start = function.start, .size = function.size};
    }
    cache->wanted = at->function;
    cache->renames = loader->stacks->renames;
    loader_send(loader, module, &asked->load_job);
}
