#include "engine/names/resolver.h"

#include <inttypes.h>
#include <xxhash.h>

#include "engine/base/descriptors.h"
#include "engine/capture/kernel_symbols.h"
#include "symbols/kallsyms.h"
#include "symbols/source_file.h"

enum { MAX_OPEN_MODULES = 96 };

struct resolver {
    struct kallsyms *kallsyms;
    struct kernel_symbols *kernel_symbols; /* asked before the list; or NULL */
    bool may_open_kernel_symbols;
    struct kernel_info kernel;
    char *own_kallsyms; /* the path of the source's list, or NULL */
    struct vmlinux vmlinux;
    bool has_sought_vmlinux;
    uint64_t kernel_changes;
    struct binary_cache *cache;
    GQueue open; /* modules with a binary, the latest used first */

    struct module *module;     /* the selected one, */
    enum name_failure trouble; /* and why it has no binary */
    uint64_t identity;         /* of its code, whichever module it is mapped as */
    struct naming last;        /* the last function named in it */
};

struct resolver *resolver_new(const struct source *source)
{
    struct resolver *resolver = g_new0(struct resolver, 1);
    resolver->kernel = source->kernel;
    resolver->own_kallsyms = g_strdup(source->kallsyms);
    resolver->kallsyms = kallsyms_of_kernel(&source->kernel, source->kallsyms);
    /* Watching a native program loads no BPF, so that one has the list. */
    resolver->may_open_kernel_symbols =
        source->is_live && source->is_whole_machine && !source->kernel.kallsyms;
    resolver->cache = binary_cache_new();
    return resolver;
}

void resolver_free(struct resolver *resolver)
{
    kallsyms_free(resolver->kallsyms);
    kernel_symbols_close(resolver->kernel_symbols);
    g_free(resolver->own_kallsyms);
    binary_close(resolver->vmlinux.binary);
    binary_cache_free(resolver->cache);
    naming_release(&resolver->last);
    g_free(resolver);
}

void resolver_forget(struct resolver *resolver, struct module *module)
{
    if (module->binary)
        g_queue_unlink(&resolver->open, &module->recency);
    g_clear_pointer(&module->binary, binary_close);
}

static void open_binary(struct resolver *resolver, const struct module_ref *module_ref)
{
    struct module *module = module_ref->module;
    if (module->binary)
        g_queue_unlink(&resolver->open, &module->recency);
    else if (!(module->binary = binary_open(resolver->cache, &module->origin,
                                            &module_ref->process_ref, &resolver->trouble)))
        return;
    if (module_ref->debug_paths)
        binary_offer(module->binary, module_ref->debug_paths);
    module->recency.data = module;
    g_queue_push_head_link(&resolver->open, &module->recency);
    while (resolver->open.length > MAX_OPEN_MODULES ||
           (resolver->open.length > 1 && !descriptors_are_spare()))
        resolver_forget(resolver, g_queue_peek_tail(&resolver->open));
}

struct binary *resolver_select(struct resolver *resolver, const struct module_ref *module_ref)
{
    struct module *module = resolver->module = module_ref->module;
    naming_release(&resolver->last);
    resolver->last = (struct naming){0};
    if (module_ref->kernel_changes != resolver->kernel_changes)
        kallsyms_outdate(resolver->kallsyms);
    resolver->kernel_changes = module_ref->kernel_changes;
    resolver->trouble = NAME_UNMAPPED;
    if (module->kind == CODE_USER)
        open_binary(resolver, module_ref);
    const char *identity = module->binary ? binary_identity(module->binary) : module->origin.path;
    resolver->identity = XXH3_64bits(identity, strlen(identity));
    return module->binary;
}

struct binary *resolver_binary(const struct resolver *resolver)
{
    const struct module *module = resolver->module;
    return module->kind == CODE_KERNEL ? resolver->vmlinux.binary : module->binary;
}

const struct vmlinux *resolver_vmlinux(struct resolver *resolver)
{
    if (!resolver->has_sought_vmlinux)
        resolver->vmlinux =
            vmlinux_find(resolver->cache, &resolver->kernel, resolver->own_kallsyms);
    resolver->has_sought_vmlinux = true;
    return &resolver->vmlinux;
}

bool resolver_has_given_vmlinux(const struct resolver *resolver)
{
    return resolver->kernel.vmlinux != NULL;
}

/*
 * The idle loop, and the functions in which architectures, hypervisors and cpuidle drivers wait.
 * Much else has "idle" in its name and is work, such as the scheduler's search for an idle CPU.
 */
static bool is_idle_loop(const char *name)
{
    static const char *const parts[] = {
        "do_idle",     "cpuidle_",     "schedule_idle",      "tick_nohz_idle", "ct_idle_e",
        "rcu_idle_e",  "default_idle", "default_enter_idle", "arch_cpu_idle",  "poll_idle",
        "intel_idle",  "mwait",        "acpi_idle",          "processor_ffh_", "e400_idle",
        "c1e_idle",    "_halt",        "_sched_op",          "cpu_suspend",    "_idle_state",
        "snooze_loop", "_cede_loop",   "lpar_idle",          "psw_idle"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (strstr(name, parts[i]))
            return !g_str_has_prefix(name, "delay_halt");
    return g_str_has_prefix(name, "cpu_idle") || g_str_has_prefix(name, "io_idle");
}

static bool is_entry_point(const char *name)
{
    static const char *const entries[] = {
        "main",         "_start",       "__libc_start_main", "__libc_start_call_main",
        "start_thread", "runtime.main", "runtime.goexit",    NULL};
    return g_strv_contains(entries, name);
}

/* What has no name is grouped by function where its bounds are known, and otherwise by file. */
static struct naming name_function(const struct module *module, const struct symbol *symbol,
                                   enum name_failure failure)
{
    struct naming naming = {
        .dso = symbol->module ? text_new(symbol->module) : text_ref(module->name),
        .failure = (uint8_t)failure,
        .is_entry = symbol->name && is_entry_point(symbol->name),
        .is_idle = module->kind == CODE_KERNEL && (!symbol->name || is_idle_loop(symbol->name)),
    };
    if (symbol->name)
        naming.symbol = text_new(symbol->name);
    else if (symbol->size)
        naming.symbol = text_format("%s+0x%" PRIx64, module->name->chars, symbol->start);
    else
        naming.symbol = text_new("[unknown]");
    return naming;
}

static struct naming name_found(struct resolver *resolver, uint64_t address,
                                const struct symbol *symbol, enum name_failure failure)
{
    uint64_t function =
        hash_words((uint64_t[]){resolver->identity, symbol->start, failure}, 3 * sizeof function);
    if (function != resolver->last.function) {
        naming_release(&resolver->last);
        resolver->last = name_function(resolver->module, symbol, failure);
        resolver->last.function = function;
    }
    resolver->last.address = address;
    text_ref(resolver->last.dso);
    text_ref(resolver->last.symbol);
    return resolver->last;
}

/* Where the answers about some addresses go. */
struct name_answers {
    struct resolver *resolver;
    const uint64_t *addresses;
    struct naming *namings;
    struct symbol *bounds;
};

static void keep_name(void *context, size_t index, enum name_failure failure,
                      const struct symbol *found)
{
    const struct name_answers *answers = context;
    struct symbol symbol = {0};
    if (failure == NAME_FOUND || failure == NAME_STRIPPED)
        symbol = *found;
    answers->namings[index] =
        name_found(answers->resolver, answers->addresses[index], &symbol, failure);
    if (answers->bounds)
        answers->bounds[index] = (struct symbol){.start = symbol.start, .size = symbol.size};
}

static enum name_failure find_kernel_symbol(struct resolver *resolver, uint64_t address,
                                            struct symbol *symbol)
{
    if (resolver->may_open_kernel_symbols)
        resolver->kernel_symbols = kernel_symbols_open();
    resolver->may_open_kernel_symbols = false;
    if (resolver->kernel_symbols && kernel_symbols_find(resolver->kernel_symbols, address, symbol))
        return symbol->name ? NAME_FOUND : NAME_UNMAPPED;
    *symbol = (struct symbol){0};
    return kallsyms_find(resolver->kallsyms, address, symbol);
}

static void name_from_kallsyms(struct name_answers *answers, size_t index)
{
    struct symbol symbol;
    enum name_failure failure =
        find_kernel_symbol(answers->resolver, answers->addresses[index], &symbol);
    /* The kernel's Rust code has mangled names. */
    bool is_mangled = symbol.name && symbol_may_be_mangled(symbol.name);
    g_autofree char *plain =
        is_mangled && !symbol_is_shown_mangled() ? symbol_demangle(symbol.name) : NULL;
    symbol.name = plain ?: symbol.name;
    keep_name(answers, index, failure, &symbol);
}

struct vmlinux_answers {
    struct name_answers *all;
    const size_t *positions; /* among all, of the addresses that are in the file */
};

static void keep_vmlinux_name(void *context, size_t index, enum name_failure failure,
                              const struct symbol *found)
{
    const struct vmlinux_answers *answers = context;
    struct symbol symbol = *found;
    symbol.start += answers->all->resolver->vmlinux.shift;
    if (failure == NAME_FOUND)
        keep_name(answers->all, answers->positions[index], failure, &symbol);
    else
        name_from_kallsyms(answers->all, answers->positions[index]);
}

/* A vmlinux that was only found gives no names, so that they are the same before and after. */
static void name_kernel_addresses(struct name_answers *answers, size_t count)
{
    struct resolver *resolver = answers->resolver;
    const struct vmlinux *vmlinux = resolver->kernel.vmlinux ? resolver_vmlinux(resolver) : NULL;
    uint64_t *addresses = g_new(uint64_t, count);
    size_t *positions = g_new(size_t, count);
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        if (vmlinux && vmlinux_address(vmlinux, answers->addresses[i], &addresses[found]))
            positions[found++] = i;
        else
            name_from_kallsyms(answers, i);
    }
    if (found)
        binary_find(vmlinux->binary, addresses, found, keep_vmlinux_name,
                    &(struct vmlinux_answers){answers, positions});
    g_free(positions);
    g_free(addresses);
}

void resolver_name_addresses(struct resolver *resolver, const uint64_t *addresses, size_t count,
                             struct naming *namings, struct symbol *bounds)
{
    const struct module *module = resolver->module;
    struct name_answers answers = {resolver, addresses, namings, bounds};
    if (module->binary) {
        binary_find(module->binary, addresses, count, keep_name, &answers);
    } else if (module->kind == CODE_KERNEL) {
        name_kernel_addresses(&answers, count);
    } else {
        for (size_t i = 0; i < count; i++)
            keep_name(&answers, i, resolver->trouble, &(struct symbol){0});
    }
}

/* Writes the addresses of those offsets that are in the binary's code, and returns how many are. */
static size_t to_addresses(const struct resolver *resolver, const uint64_t *offsets, size_t count,
                           uint64_t *addresses, size_t *positions)
{
    const struct binary *binary = resolver->module->binary;
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        if (binary ? elf_file_address(binary_file(binary), offsets[i], &addresses[found])
                   : vmlinux_address(&resolver->vmlinux, offsets[i], &addresses[found]))
            positions[found++] = i;
    return found;
}

void resolver_name(struct resolver *resolver, const uint64_t *offsets, size_t count,
                   struct naming *namings)
{
    const struct binary *binary = resolver->module->binary;
    if (!binary) {
        resolver_name_addresses(resolver, offsets, count, namings, NULL);
        return;
    }
    g_autofree uint64_t *addresses = g_new(uint64_t, count);
    size_t *positions = g_new(size_t, count);
    size_t left = to_addresses(resolver, offsets, count, addresses, positions);
    resolver_name_addresses(resolver, addresses, left, namings, NULL);
    /* The answers are spread to their positions from the back, so that none is overwritten. */
    for (size_t i = count; i-- > 0;) {
        if (left && positions[left - 1] == i)
            namings[i] = namings[--left];
        else
            namings[i] = name_found(resolver, offsets[i], &(struct symbol){0}, NAME_CORRUPT);
    }
    g_free(positions);
}

struct frame_line frame_line_from(const struct source_place *place)
{
    g_autofree char *path = place->file ? source_place_path(place) : NULL;
    struct frame_line line = path ? frame_line_at(path, place->line) : (struct frame_line){0};
    line.inlined = place->function ? text_new(place->function) : NULL;
    return line;
}

struct line_answers {
    const size_t *positions;
    struct frame_lines **lines;
};

static void keep_lines(void *context, size_t index, const struct source_place *places, size_t depth)
{
    const struct line_answers *answers = context;
    struct frame_lines *lines = frame_lines_new(depth);
    for (size_t i = 0; i < depth; i++)
        lines->at[i] = frame_line_from(&places[i]);
    answers->lines[answers->positions[index]] = lines;
}

void resolver_lines(struct resolver *resolver, const uint64_t *offsets, size_t count,
                    struct frame_lines **lines)
{
    struct binary *binary = resolver->module->kind == CODE_KERNEL
                                ? resolver_vmlinux(resolver)->binary
                                : resolver->module->binary;
    for (size_t i = 0; i < count; i++)
        lines[i] = NULL;
    if (!binary)
        return;
    g_autofree uint64_t *addresses = g_new(uint64_t, count);
    g_autofree size_t *positions = g_new(size_t, count);
    size_t found = to_addresses(resolver, offsets, count, addresses, positions);
    binary_lines(binary, addresses, found, keep_lines, &(struct line_answers){positions, lines});
    /* A blank line, since NULL would say that the file has no debug information. */
    for (size_t i = 0; binary_trouble(binary) && i < count; i++)
        lines[i] = lines[i] ?: frame_lines_new(1);
}
