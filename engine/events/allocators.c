#include "engine/events/allocators.h"

#include <inttypes.h>

#include "engine/base/descriptors.h"
#include "engine/events/definitions.h"
#include "engine/events/pmu.h"
#include "engine/events/target_files.h"
#include "engine/events/tracepoints.h"
#include "symbols/exports.h"
#include "symbols/helper.h"
#include "symbols/machine.h"
#include "symbols/sites.h"

enum {
    BRIEF_COPY = 512, /* enough of a stack to get through operator new and other wrappers */
    STACKS_A_SECOND = 1999,
};

/* Which argument, from 1, is what. The two names with a * stand for the `operators`. */
static const struct allocator_function {
    const char *name;
    uint8_t size, count, frees, stores_at;
    bool clears; /* it may end by jumping to memset(), which returns its first argument */
} functions[] = {
    {"malloc", .size = 1},
    {"calloc", .size = 2, .count = 1, .clears = true},
    {"realloc", .size = 2, .frees = 1},
    {"memalign", .size = 2},
    {"aligned_alloc", .size = 2},
    {"posix_memalign", .size = 3, .stores_at = 1},
    {"valloc", .size = 1},
    {"pvalloc", .size = 1},
    {"free", .frees = 1},
    {"free_sized", .frees = 1},
    {"free_aligned_sized", .frees = 1},
    {"mallocx", .size = 1},
    {"rallocx", .size = 2, .frees = 1},
    {"dallocx", .frees = 1},
    {"sdallocx", .frees = 1},
    /* An allocator may have its own new and delete. The C++ library's call malloc and free. */
    {"_Zn*", .size = 1},
    {"_Zd*", .frees = 1},
};

/* jemalloc is often linked in under other names. */
static const char *const prefixes[] = {"", "je_", "_rjem_"};
static const char *const operators[][12] = {
    {"_Znwm", "_Znam", "_ZnwmRKSt9nothrow_t", "_ZnamRKSt9nothrow_t", "_ZnwmSt11align_val_t",
     "_ZnamSt11align_val_t", "_ZnwmSt11align_val_tRKSt9nothrow_t",
     "_ZnamSt11align_val_tRKSt9nothrow_t"},
    {"_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm", "_ZdlPvRKSt9nothrow_t", "_ZdaPvRKSt9nothrow_t",
     "_ZdlPvSt11align_val_t", "_ZdaPvSt11align_val_t", "_ZdlPvmSt11align_val_t",
     "_ZdaPvmSt11align_val_t", "_ZdlPvSt11align_val_tRKSt9nothrow_t",
     "_ZdaPvSt11align_val_tRKSt9nothrow_t"}};

/* Each is one tracepoint, so that they can have stacks, and be watched, apart. */
enum site_group { ASKING, RETURNING, FREEING, SITE_GROUPS };

struct placing {
    GHashTable *sites[SITE_GROUPS]; /* sets of definitions */
    const struct target_file *file;
    const struct exports *exports;
    GHashTable *placed; /* the addresses of the file's functions, some of which have two names */
};

static const char *argument(uint8_t number, const char *otherwise)
{
    static const char *const x86[] = {"%di", "%si", "%dx"}, *const arm[] = {"%x0", "%x1", "%x2"};
    if (!number)
        return otherwise;
    return OWN_MACHINE == EM_AARCH64 ? arm[number - 1] : x86[number - 1];
}

/* The three values are in the syntax of tracefs, and fill a struct heap_call. */
static void add_site(const struct placing *placing, enum site_group group, const struct site *site,
                     enum heap_step step, const char *const values[3])
{
    g_hash_table_add(placing->sites[group],
                     g_strdup_printf("/proc/self/fd/%d:0x%" PRIx64
                                     " block=%s:x64 size=%s:x64 count=%s:x64 step=\\%d:u16"
                                     " condition=\\%d:u8 is_stepped=\\%d:u8",
                                     placing->file->elf->fd, site->offset, values[0], values[1],
                                     values[2], step, site->condition, site->is_stepped));
}

static void add_entry(const struct placing *placing, const struct allocator_function *function,
                      const struct site *site)
{
    if (function->size)
        add_site(placing, ASKING, site, HEAP_ASKED,
                 (const char *[]){argument(function->stores_at, "\\0"),
                                  argument(function->size, NULL),
                                  argument(function->count, "\\1")});
    if (function->frees)
        add_site(placing, FREEING, site, HEAP_FREED,
                 (const char *[]){argument(function->frees, NULL), "\\0", "\\0"});
}

/* A stored result is read from the copy of the stack, which only the first group has. */
static void add_return(const struct placing *placing, const struct allocator_function *function,
                       const struct site *site)
{
    g_autofree char *result =
        OWN_MACHINE == EM_AARCH64
            ? g_strdup("%x0")
            : g_strconcat("%", site_register_name(site->result_register), NULL);
    const char *const values[] = {result, site->condition ? "%flags" : "\\0", "\\0"};
    if (function->stores_at)
        add_site(placing, ASKING, site, HEAP_STORED, values);
    else if (function->size)
        add_site(placing, RETURNING, site, HEAP_RETURNED, values);
}

/* A result has not been stored yet at the sites before a return. */
static struct sites *find_sites(const struct target_file *file,
                                const struct allocator_function *function, uint64_t address,
                                const char **trouble)
{
    g_autofree char *place = g_strdup_printf("0x%" PRIx64, address);
    return function->stores_at
               ? sites_find(file->elf, file->path, &(struct debug_search){.root = file->root},
                            place, trouble)
               : sites_find_cheap(file->elf, address, trouble);
}

static bool place_function(const struct placing *placing, const struct allocator_function *function,
                           const char *name, struct error *error)
{
    const struct exported *symbol = exports_find(placing->exports, name);
    if (!symbol || !g_hash_table_add(placing->placed, GSIZE_TO_POINTER(symbol->address)))
        return true;
    const char *trouble;
    g_autoptr(Sites) sites = find_sites(placing->file, function, symbol->address, &trouble);
    if (!sites)
        return error_set(error, "cannot read %s: the helper process %s", placing->file->path,
                         trouble);
    if (!sites->list->len || (sites->obstacle && function->size)) {
        error_set(error, "cannot probe %s in %s: %s", name, placing->file->path,
                  sites->obstacle ?: "it is no function");
        return error_remedy(error, "use --memory, which suits any allocator");
    }
    for (size_t i = 0; i < sites->list->len; i++) {
        const struct site *site = sites_at(sites, i);
        if (site_is_entry(site))
            add_entry(placing, function, site);
        else if (site->kind == SITE_RETURN)
            add_return(placing, function, site);
        else if (function->clears)
            add_site(placing, RETURNING, site, HEAP_RETURNED,
                     (const char *[]){argument(1, NULL), "\\0", "\\0"});
    }
    return true;
}

static bool place_family(const struct placing *placing, const char *prefix, struct error *error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        const struct allocator_function *function = &functions[i];
        g_autofree char *name = g_strconcat(prefix, function->name, NULL);
        bool is_operator = g_str_has_suffix(name, "*");
        if (!is_operator && !place_function(placing, function, name, error))
            return false;
        const char *const *names = operators[function->frees];
        for (size_t j = 0; is_operator && j < G_N_ELEMENTS(*operators) && names[j]; j++)
            if (!place_function(placing, function, names[j], error))
                return false;
    }
    return true;
}

static bool has_family(const struct exports *exports, const char *prefix)
{
    g_autofree char *allocates = g_strconcat(prefix, "malloc", NULL),
                    *frees = g_strconcat(prefix, "free", NULL);
    return exports_find(exports, allocates) && exports_find(exports, frees);
}

/* An allocator that is linked into a program may be only in its full table of symbols. */
static bool place_in_file(struct placing placing, struct error *error)
{
    static const char *const wanted[] = {
        "malloc",         "calloc",   "realloc", "memalign", "aligned_alloc",
        "posix_memalign", "valloc",   "pvalloc", "free",     "rallocx",
        "dallocx",        "sdallocx", "_Zn",     "_Zd",      "je_",
        "_rjem_",         NULL};
    static const unsigned tables[] = {SHT_DYNSYM, SHT_SYMTAB};
    g_autoptr(GHashTable) placed = placing.placed = g_hash_table_new(NULL, NULL);
    bool is_placed = true;
    for (size_t table = 0; table < G_N_ELEMENTS(tables) && is_placed; table++) {
        struct exports *exports = exports_read(placing.file->elf, tables[table], wanted);
        placing.exports = exports;
        for (size_t i = 0; exports && i < G_N_ELEMENTS(prefixes) && is_placed; i++)
            is_placed =
                !has_family(exports, prefixes[i]) || place_family(&placing, prefixes[i], error);
        exports_free(exports);
    }
    return is_placed;
}

/* Returns the tracepoint's spec, or NULL. */
static struct event_spec *define_group(struct event_specs *specs, GHashTable *sites,
                                       struct error *error)
{
    const char *tracepoint = definitions_begin(specs->definitions);
    GHashTableIter each;
    g_hash_table_iter_init(&each, sites);
    for (void *site; g_hash_table_iter_next(&each, &site, NULL);) {
        if (!definitions_add(specs->definitions, false, site)) {
            error_errno(error, "the kernel refuses a probe on the allocator");
            return NULL;
        }
    }
    struct event_spec *spec = tracepoints_add(specs, tracepoint);
    spec->name = "allocations";
    spec->tracepoint_text = NULL;
    spec->holds = HOLDS_BLOCKS;
    spec->watch = WATCH_ALL;
    spec->attr.sample_period = 1;
    spec->is_probe = spec->is_brief = spec->without_stacks = spec->joins_previous = true;
    definitions_keep_ready(specs->definitions, &spec->attr);
    return spec;
}

/* Every call has the top of its stack, and as many as can be afforded have all of it too. */
static bool define_groups(struct event_specs *specs, const struct placing *placing,
                          struct error *error)
{
    specs->definitions = specs->definitions ?: definitions_new(error);
    struct event_spec *whole =
        specs->definitions ? define_group(specs, placing->sites[ASKING], error) : NULL;
    if (!whole)
        return false;
    struct event_spec brief = *whole;
    brief.brief_copy = BRIEF_COPY;
    whole->is_brief = whole->without_stacks = whole->joins_previous = false;
    whole->attr.freq = 1;
    whole->attr.sample_freq = STACKS_A_SECOND;
    g_array_append_val(specs->list, brief);
    if (!define_group(specs, placing->sites[RETURNING], error))
        return false;
    struct event_spec *frees = define_group(specs, placing->sites[FREEING], error);
    if (frees)
        frees->watch = WATCH_FREES;
    return frees != NULL;
}

/*
 * A command can load another allocator than its file names, by LD_PRELOAD or in a child. Where a
 * running process does so later, a note tells of it.
 */
static void add_likely_files(struct event_specs *specs, GPtrArray *files)
{
    static const char *const names[] = {"libc", "libjemalloc"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(GPtrArray) found = target_files_find(specs, names[i]);
        for (unsigned j = found->len; j-- > 0;) {
            bool is_used = ((const struct target_file *)found->pdata[j])->is_used;
            if (!is_used && !specs->command)
                g_ptr_array_remove_index(found, j);
        }
        target_files_remember(specs, names[i], found);
        for (unsigned j = found->len; j-- > 0;)
            if (!((const struct target_file *)found->pdata[j])->is_used)
                g_ptr_array_add(files, g_ptr_array_steal_index(found, j));
    }
}

static bool place_all(struct event_specs *specs, struct placing *placing, struct error *error)
{
    descriptors_raise_limit();
    g_autoptr(GPtrArray) files = target_files_find(specs, NULL);
    add_likely_files(specs, files);
    bool uses_files = false, uses_malloc = false;
    for (size_t i = 0; i < files->len; i++) {
        placing->file = files->pdata[i];
        if (!place_in_file(*placing, error))
            return false;
        /* Those that it uses come first. A script has none. */
        uses_files |= placing->file->is_used;
        uses_malloc |= placing->file->is_used && g_hash_table_size(placing->sites[RETURNING]);
    }
    if (uses_malloc || (!uses_files && g_hash_table_size(placing->sites[RETURNING])))
        return define_groups(specs, placing, error);
    error_set(error, "the target has no malloc that viewer can probe");
    return error_remedy(error, "use --memory, which suits any allocator");
}

bool allocators_add(struct event_specs *specs, struct error *error)
{
    if (!specs->pids && !specs->command) {
        error_usage(error, "allocations need a target: their probes would slow every program");
        return error_remedy(error, "give -p or a command; --memory finds the process that grows");
    }
    if (pmu_type("uprobe") < 0) {
        error_set(error, "this kernel has no uprobes");
        return error_remedy(error, "use --memory, which needs none");
    }
    struct placing placing = {0};
    for (size_t group = 0; group < SITE_GROUPS; group++)
        placing.sites[group] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool is_placed = place_all(specs, &placing, error);
    for (size_t group = 0; group < SITE_GROUPS; group++)
        g_hash_table_unref(placing.sites[group]);
    helper_stop();
    return is_placed;
}
