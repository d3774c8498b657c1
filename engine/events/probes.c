#include "engine/events/probes.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "engine/base/descriptors.h"
#include "engine/events/arguments.h"
#include "engine/events/definitions.h"
#include "engine/events/pmu.h"
#include "engine/events/target_files.h"
#include "engine/events/tracepoints.h"
#include "engine/model/probe_hit.h"
#include "symbols/helper.h"
#include "symbols/lookup.h"
#include "symbols/machine.h"
#include "symbols/sites.h"

enum { MOST_CALLEES = 64 };

struct placed_site {
    const struct target_file *file;
    struct site site; /* its callee is owned by the specs */
};

/* One user probe while it is put together. */
struct probe {
    struct event_specs *specs;
    const char *name, *function;
    bool is_return;
    GPtrArray *files;      /* that the probe names */
    GPtrArray *used_files; /* all of the target's, once a tail call leads out of those; or NULL */
    GArray *sites;         /* struct placed_site */
    GHashTable *callees;   /* the name of each that was looked for, and whether it was found */
    struct arguments arguments;
    const char *obstacle;
    bool is_used; /* the target uses a file that has the function */
};

static struct placed_site *site_at(const struct probe *probe, size_t index)
{
    return &g_array_index(probe->sites, struct placed_site, index);
}

static struct sites *sites_in(const struct target_file *file, const char *function,
                              const char **failure)
{
    return sites_find(file->elf, file->path, &(struct debug_search){.root = file->root}, function,
                      failure);
}

static void place_site(struct probe *probe, const struct target_file *file, struct site site)
{
    site.callee = site.callee ? (char *)specs_keep(probe->specs, site.callee) : NULL;
    g_array_append_vals(probe->sites, &(struct placed_site){file, site}, 1);
}

static bool find_function(struct probe *probe, struct error *error)
{
    for (size_t i = 0; i < probe->files->len; i++) {
        const struct target_file *file = probe->files->pdata[i];
        const char *failure;
        g_autoptr(Sites) sites = sites_in(file, probe->function, &failure);
        if (!sites)
            return error_set(error, "cannot read %s: the helper process %s", file->path, failure);
        if (sites->has_resolver) {
            error_usage(error, "'%s' only chooses among implementations, once", probe->function);
            return error_remedy(error, "probe the one that a profile shows");
        }
        for (size_t j = 0; j < sites->list->len; j++)
            place_site(probe, file, *sites_at(sites, j));
        probe->obstacle = probe->obstacle ?: sites->obstacle;
        probe->is_used |= file->is_used && sites->list->len;
    }
    return probe->sites->len ||
           error_usage(error, "%s has no %s '%s'",
                       ((const struct target_file *)probe->files->pdata[0])->path,
                       g_str_has_prefix(probe->function, "0x") ? "code at" : "function",
                       probe->function);
}

/* Adds the exits of a function in another file, if all of them can be told. */
static bool add_callee(struct probe *probe, const char *callee)
{
    if (!probe->used_files) {
        descriptors_raise_limit();
        probe->used_files = target_files_find(probe->specs, NULL);
    }
    unsigned before = probe->sites->len;
    for (size_t i = 0; i < probe->used_files->len; i++) {
        const struct target_file *file = probe->used_files->pdata[i];
        if (!sites_may_be_exported(file->elf, callee))
            continue;
        const char *failure;
        g_autoptr(Sites) sites = sites_in(file, callee, &failure);
        if (!sites || sites->obstacle || sites->has_resolver) {
            g_array_set_size(probe->sites, before);
            return false;
        }
        for (size_t j = 0; j < sites->list->len; j++) {
            sites_at(sites, j)->is_shared = true;
            if (!site_is_entry(sites_at(sites, j)))
                place_site(probe, file, *sites_at(sites, j));
        }
    }
    return probe->sites->len > before;
}

/* A function that ends by jumping to another returns when that one does. */
static void follow_tail_calls(struct probe *probe)
{
    for (unsigned i = 0; i < probe->sites->len;) {
        char *callee = site_at(probe, i)->site.callee;
        if (callee && !g_hash_table_contains(probe->callees, callee) &&
            g_hash_table_size(probe->callees) < MOST_CALLEES)
            g_hash_table_insert(probe->callees, callee, add_callee(probe, callee) ? callee : NULL);
        if (callee && g_hash_table_lookup(probe->callees, callee))
            g_array_remove_index(probe->sites, i);
        else
            i++;
    }
}

static bool has_site(const struct probe *probe, enum site_kind kind)
{
    for (size_t i = 0; i < probe->sites->len; i++)
        if (site_at(probe, i)->site.kind == kind)
            return true;
    return false;
}

/* What is at one instruction. Several functions, or several ways through one, can share it. */
struct instruction {
    bool is_entry, is_loop_entry, is_own_exit, is_shared_exit;
};

static bool is_same_place(const struct placed_site *a, const struct placed_site *b)
{
    return a->site.offset == b->site.offset &&
           a->file->elf->status.st_ino == b->file->elf->status.st_ino &&
           a->file->elf->status.st_dev == b->file->elf->status.st_dev;
}

/* False when an earlier site is at the same instruction. */
static bool describe_instruction(const struct probe *probe, size_t index, struct instruction *at)
{
    for (size_t i = 0; i < probe->sites->len; i++) {
        const struct site *site = &site_at(probe, i)->site;
        if (!is_same_place(site_at(probe, i), site_at(probe, index)))
            continue;
        if (i < index)
            return false;
        at->is_entry |= site_is_entry(site);
        at->is_loop_entry |= site->kind == SITE_LOOP_ENTRY && !probe->obstacle;
        at->is_own_exit |= !site_is_entry(site) && !site->is_shared;
        at->is_shared_exit |= site->is_shared;
    }
    return true;
}

/* Whether some site counts only sometimes, so that the event must know when the function runs. */
static bool needs_silent_sites(const struct probe *probe)
{
    for (size_t i = 0; i < probe->sites->len; i++) {
        const struct site *site = &site_at(probe, i)->site;
        bool is_loop_entry = site->kind == SITE_LOOP_ENTRY && !probe->obstacle;
        if (probe->is_return ? site->is_shared : is_loop_entry)
            return true;
    }
    return false;
}

/* False when the event has no use for the instruction. */
static bool choose_hit(const struct probe *probe, struct instruction at, bool has_silent_sites,
                       enum hit_kind *kind)
{
    if (!probe->is_return && at.is_entry)
        *kind = at.is_loop_entry ? HIT_LOOP_ENTRY : HIT_ENTRY;
    else if (!probe->is_return)
        *kind = HIT_SILENT_EXIT;
    else if (at.is_own_exit)
        *kind = at.is_entry ? HIT_INSTANT_EXIT : HIT_EXIT;
    else
        *kind = at.is_entry ? HIT_SILENT_ENTRY : HIT_SHARED_EXIT;
    return has_silent_sites || (*kind != HIT_SILENT_ENTRY && *kind != HIT_SILENT_EXIT);
}

/* The kernel emulates only a few instructions: on x86 pushes, calls, jumps and no-ops. */
static bool is_stepped(const struct placed_site *placed)
{
    enum { REX_B = 0x41, PUSH = 0x50, NOP = 0x90, CALL = 0xe8, JUMP = 0xe9, SHORT_JUMP = 0xeb };
    if (OWN_MACHINE == EM_AARCH64)
        return site_is_entry(&placed->site);
    uint8_t code[2] = {0};
    if (pread(placed->file->elf->fd, code, sizeof code, (off_t)placed->site.offset) <= 0)
        return true;
    uint8_t opcode = code[0] == REX_B ? code[1] : code[0];
    bool is_push = opcode >= PUSH && opcode < PUSH + 8;
    return !is_push && opcode != NOP && opcode != CALL && opcode != JUMP && opcode != SHORT_JUMP;
}

/* At a jump to unknown code, the result is yet to be computed. */
static struct operands operands_of(const struct probe *probe, const struct placed_site *placed)
{
    enum calling_convention convention = placed->site.is_go ? CALLS_GO : CALLS_NATIVE;
    if (placed->file->elf->header.e_machine == EM_386)
        convention = CALLS_I386;
    if (!probe->is_return)
        return operands_at_entry(convention);
    return placed->site.kind == SITE_JUMP ? (struct operands){0} : operands_at_exit(convention);
}

/* The first fields fill a struct probe_hit. A goroutine starts with the two ends of its stack. */
static bool define_site(const struct probe *probe, const struct placed_site *placed,
                        enum hit_kind kind)
{
    bool is_arm = OWN_MACHINE == EM_AARCH64;
    const char *go = is_arm ? "goroutine=%x28:x64 stack_top=+8(%x28):x64"
                            : "goroutine=%r14:x64 stack_top=+8(%r14):x64";
    g_autofree char *site =
        g_strdup_printf("/proc/self/fd/%d:0x%" PRIx64
                        " stack_pointer=%%sp:x64 %s return_address=%s:x32 " PROBE_HIT_FIELD
                        "=\\%d:u16 is_stepped=\\%d:u16",
                        placed->file->elf->fd, placed->site.offset,
                        placed->site.is_go ? go : "goroutine=\\0:x64 stack_top=\\0:x64",
                        is_arm ? "%x30" : "+0(%sp)", kind, is_stepped(placed));
    g_autoptr(GString) text = g_string_new(site);
    const struct operands operands = operands_of(probe, placed);
    arguments_define(&probe->arguments, &operands, text);
    return definitions_add(probe->specs->definitions, false, text->str);
}

static bool define_sites(struct probe *probe, struct error *error)
{
    for (size_t i = 0; i < probe->sites->len; i++) {
        const struct operands operands = operands_of(probe, site_at(probe, i));
        arguments_admit(&probe->arguments, &operands);
    }
    bool has_silent_sites = needs_silent_sites(probe);
    for (size_t i = 0; i < probe->sites->len; i++) {
        struct instruction at = {0};
        enum hit_kind kind;
        if (!describe_instruction(probe, i, &at) || !choose_hit(probe, at, has_silent_sites, &kind))
            continue;
        if (!define_site(probe, site_at(probe, i), kind))
            return error_errno(error, "cannot place %s in %s", probe->name,
                               site_at(probe, i)->file->path);
    }
    return true;
}

static bool can_place(const struct probe *probe, struct error *error)
{
    if (probe->sites->len > MOST_PROBE_SITES) {
        error_usage(error, "%s would need more than %d probes", probe->name, MOST_PROBE_SITES);
        return error_remedy(error, "give the function's full name");
    }
    bool leaves = has_site(probe, SITE_RETURN) || has_site(probe, SITE_JUMP);
    if (!probe->is_return || (leaves && !probe->obstacle))
        return true;
    error_set(error, "cannot probe the returns of '%s': %s", probe->function,
              probe->obstacle ?: "it never returns");
    return error_remedy(error, "count its calls with uprobe:, or time a function that calls it");
}

const char *probes_unused_caveat(struct event_specs *specs, const char *name, const char *path)
{
    if (!specs->command && !specs->pids)
        return NULL;
    g_autofree char *text = g_strdup_printf(
        "the target does not load %s %s, so %s counts only if it or a child does later", path,
        specs->command ? "as it starts" : "now", name);
    return specs_keep(specs, text);
}

/* Silent sites tell when the function runs, so they must pass any filter. */
static const char *filter_of(struct event_specs *specs, const struct arguments *arguments,
                             bool has_silent_sites)
{
    g_autofree char *filter = arguments_filter(arguments);
    if (!filter)
        return NULL;
    g_autofree char *wider =
        g_strdup_printf("(%s) || " PROBE_HIT_FIELD " == %d || " PROBE_HIT_FIELD " == %d", filter,
                        HIT_SILENT_ENTRY, HIT_SILENT_EXIT);
    return specs_keep(specs, has_silent_sites ? wider : filter);
}

/* What the user must know to read the counts right, or NULL. */
static const char *caveat_of(const struct probe *probe)
{
    const char *path = site_at(probe, 0)->file->path;
    g_autoptr(GString) text =
        g_string_new(probe->is_used ? NULL : probes_unused_caveat(probe->specs, probe->name, path));
    if (probe->is_return && has_site(probe, SITE_JUMP))
        g_string_append_printf(
            text,
            "%s'%s' can end by jumping to a function that is chosen as it runs; "
            "such a call is timed only up to that jump, and the probe has no ret",
            text->len ? "; " : "", probe->function);
    return text->len ? specs_keep(probe->specs, text->str) : NULL;
}

const char *probes_begin_tracepoint(struct event_specs *specs, struct error *error)
{
    if (!specs->definitions)
        specs->definitions = definitions_new(error);
    return specs->definitions ? definitions_begin(specs->definitions) : NULL;
}

static bool place_probe(struct probe *probe, struct error *error)
{
    if (!find_function(probe, error))
        return false;
    if (probe->is_return)
        follow_tail_calls(probe);
    const char *tracepoint =
        can_place(probe, error) ? probes_begin_tracepoint(probe->specs, error) : NULL;
    if (!tracepoint || !define_sites(probe, error))
        return false;
    struct event_spec *spec = tracepoints_add(probe->specs, tracepoint);
    spec->name = probe->name;
    spec->is_probe = true;
    spec->needs_every_sample = needs_silent_sites(probe);
    spec->filter = filter_of(probe->specs, &probe->arguments, needs_silent_sites(probe));
    spec->caveat = caveat_of(probe);
    return true;
}

/* Leaves out the files that are not in use, if any is. Returns whether one is left. */
static bool keep_one_file(GPtrArray *files)
{
    for (unsigned i = files->len; i-- > 0 && files->len > 1;)
        if (!((const struct target_file *)files->pdata[i])->is_used)
            g_ptr_array_remove_index(files, i);
    return files->len == 1;
}

GPtrArray *probes_find_files(const struct event_specs *specs, const char *name, struct error *error)
{
    g_autoptr(GPtrArray) files = target_files_find(specs, name);
    if (files->len)
        return g_steal_pointer(&files);
    if (strchr(name, '/')) {
        error_set(error, "cannot read %s as an ELF file", name);
    } else {
        error_usage(error, "no program or library is called '%s'", name);
        error_remedy(error, "give its path");
    }
    return NULL;
}

static bool add_user_probe(struct event_specs *specs, const char *name, const char *place,
                           bool is_return, const char *filter, struct error *error)
{
    g_auto(GStrv) parts = g_strsplit(place, ":", 2);
    if (g_strv_length(parts) != 2 || !*parts[0] || !*parts[1])
        return error_usage(error, "'%s' needs a file and a function, as in uprobe:libc:malloc",
                           name);
    g_autoptr(GPtrArray) files = probes_find_files(specs, parts[0], error);
    if (!files)
        return false;
    /* In another build, the address could be in the middle of an instruction. */
    if (g_str_has_prefix(parts[1], "0x") && !keep_one_file(files))
        return error_usage(
            error,
            "an address needs a single file, but the target has several that are called '%s'",
            parts[0]);
    if (!strchr(parts[0], '/'))
        target_files_remember(specs, parts[0], files);
    struct probe probe = {
        .specs = specs,
        .name = name,
        .function = parts[1],
        .is_return = is_return,
        .files = files,
        .sites = g_array_new(FALSE, FALSE, sizeof(struct placed_site)),
        .callees = g_hash_table_new(g_str_hash, g_str_equal),
    };
    arguments_init(&probe.arguments, specs, filter);
    bool is_placed = place_probe(&probe, error);
    g_clear_pointer(&probe.used_files, g_ptr_array_unref);
    g_array_unref(probe.sites);
    g_hash_table_unref(probe.callees);
    helper_stop();
    return is_placed;
}

/* The addresses of the kernel's functions that answer to a name, as the kernel reads them. */
static GPtrArray *kernel_addresses(const char *function)
{
    GPtrArray *addresses = g_ptr_array_new_with_free_func(g_free);
    FILE *symbols = fopen("/proc/kallsyms", "re");
    char line[1024], address[17], kind, name[512];
    while (symbols && fgets(line, sizeof line, symbols))
        if (strstr(line, function) && sscanf(line, "%16s %c %511s", address, &kind, name) == 3 &&
            strchr("tTW", kind) && address[strspn(address, "0")] && !strstr(name, ".cold") &&
            lookup_matches(name, function, symbol_demangle))
            g_ptr_array_add(addresses, g_strconcat("0x", address, NULL));
    if (symbols)
        fclose(symbols);
    return addresses;
}

static bool add_kernel_probe(struct event_specs *specs, const char *name, const char *function,
                             bool is_return, const char *filter, struct error *error)
{
    if (!*function || function[strspn(function, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.:+")])
        return error_usage(error, "'%s' needs a function, as in kprobe:vfs_read", name);
    const char *tracepoint = probes_begin_tracepoint(specs, error);
    if (!tracepoint)
        return false;
    g_autoptr(GPtrArray) places = kernel_addresses(function);
    /* Where addresses are hidden, the kernel can still find a name that only one function has. */
    if (!places->len)
        g_ptr_array_add(places, g_strdup(function));
    const struct operands operands =
        is_return ? operands_at_exit(CALLS_NATIVE) : operands_at_entry(CALLS_NATIVE);
    struct arguments arguments;
    arguments_init(&arguments, specs, filter);
    arguments_admit(&arguments, &operands);
    for (size_t i = 0; i < places->len; i++) {
        g_autoptr(GString) site = g_string_new(places->pdata[i]);
        arguments_define(&arguments, &operands, site);
        if (definitions_add(specs->definitions, is_return, site->str) || errno == EEXIST)
            continue;
        if (errno == ENOENT)
            return error_set(error, "cannot open %s: there is no such function to probe", name);
        return error_errno(error, "the kernel refuses %s", name);
    }
    struct event_spec *spec = tracepoints_add(specs, tracepoint);
    spec->name = name;
    spec->filter = filter_of(specs, &arguments, false);
    return true;
}

bool probes_add(struct event_specs *specs, const char *kind, const char *place, const char *filter,
                struct error *error)
{
    const char *pmu = *kind == 'u' ? "uprobe" : "kprobe";
    if (pmu_type(pmu) < 0) {
        error_set(error, "this kernel has no %ss", pmu);
        return error_remedy(error, "a tracepoint may do: see viewer --list");
    }
    g_autofree char *whole = g_strconcat(kind, ":", place, NULL);
    const char *name = specs_keep(specs, whole);
    bool is_return = strstr(kind, "ret") != NULL;
    return *kind == 'u' ? add_user_probe(specs, name, place, is_return, filter, error)
                        : add_kernel_probe(specs, name, place, is_return, filter, error);
}
