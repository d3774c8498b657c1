#include "engine/names/resolver.h"

#include <inttypes.h>
#include <xxhash.h>

#include "engine/base/descriptors.h"
#include "symbols/kallsyms.h"
#include "symbols/source_file.h"

enum { MAX_OPEN_MODULES = 96 };

struct resolver {
    struct kallsyms *kallsyms;
    uint64_t kernel_changes;
    GHashTable *cache;
    GQueue open; /* modules with a binary, the latest used first */

    struct module *module;     /* the selected one, */
    enum name_failure trouble; /* and why it has no binary */
    uint64_t identity;         /* of its code, whichever module it is mapped as */
    struct naming last;        /* the last function named in it */
};

struct resolver *resolver_new(const char *kallsyms_path)
{
    struct resolver *resolver = g_new0(struct resolver, 1);
    resolver->kallsyms = kallsyms_new(kallsyms_path);
    resolver->cache = binary_cache_new();
    return resolver;
}

void resolver_free(struct resolver *resolver)
{
    kallsyms_free(resolver->kallsyms);
    g_hash_table_unref(resolver->cache);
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

static struct text *demangled_text(const char *name)
{
    g_autofree char *plain = symbol_demangle(name);
    return text_new(plain);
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
        naming.symbol = demangled_text(symbol->name);
    else if (symbol->size)
        naming.symbol = text_format("%s+0x%" PRIx64, module->name->chars, symbol->start);
    else
        naming.symbol = text_new("[unknown]");
    return naming;
}

static struct naming name_found(struct resolver *resolver, uint64_t address, struct symbol *symbol,
                                enum name_failure failure)
{
    if (failure != NAME_FOUND && failure != NAME_STRIPPED)
        *symbol = (struct symbol){0};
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

struct naming resolver_name_address(struct resolver *resolver, uint64_t address,
                                    struct symbol *bounds)
{
    const struct module *module = resolver->module;
    enum name_failure failure = resolver->trouble;
    if (module->binary)
        failure = binary_find(module->binary, address, bounds);
    else if (module->kind == CODE_KERNEL)
        failure = kallsyms_find(resolver->kallsyms, address, bounds);
    return name_found(resolver, address, bounds, failure);
}

struct naming resolver_name(struct resolver *resolver, uint64_t offset)
{
    const struct binary *binary = resolver->module->binary;
    struct symbol symbol = {0};
    uint64_t address = offset;
    if (binary && !elf_file_address(binary_file(binary), offset, &address))
        return name_found(resolver, offset, &symbol, NAME_CORRUPT);
    return resolver_name_address(resolver, address, &symbol);
}

/* Lines are shown by the file's last name, and told apart by its whole path. */
struct frame_line frame_line_from(const struct source_place *place)
{
    struct frame_line line = {.inlined = place->function ? demangled_text(place->function) : NULL};
    if (!place->file)
        return line;
    g_autofree char *path = source_place_path(place), *name = g_path_get_basename(place->file);
    line.srcline = text_format("%s:%d", name, place->line);
    line.path = text_new(path);
    line.number = place->line;
    line.id = hash_pair(line.path->id, (uint64_t)place->line);
    return line;
}

struct frame_lines *resolver_lines(struct resolver *resolver, uint64_t offset)
{
    struct binary *binary = resolver->module->binary;
    struct source_place places[MAX_INLINE_DEPTH];
    uint64_t address;
    size_t count = binary && elf_file_address(binary_file(binary), offset, &address)
                       ? binary_lines(binary, address, places)
                       : 0;
    if (!count)
        return NULL;
    struct frame_lines *lines = frame_lines_new(count);
    for (size_t i = 0; i < count; i++)
        lines->at[i] = frame_line_from(&places[i]);
    return lines;
}
