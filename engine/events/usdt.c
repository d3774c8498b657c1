#include "engine/events/usdt.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "engine/base/descriptors.h"
#include "engine/base/nearest.h"
#include "engine/events/arguments.h"
#include "engine/events/definitions.h"
#include "engine/events/probes.h"
#include "engine/events/tracepoints.h"
#include "engine/model/kinds.h"
#include "symbols/exports.h"
#include "symbols/sdt.h"

struct found_site {
    const struct target_file *file;
    const struct sdt_site *site;
};

/* The static probes of some files. */
struct search {
    GPtrArray *files;
    GPtrArray *sites; /* for each file, its array of struct sdt_site */
    GTree *events;    /* by the name of each that matches, an array of struct found_site */
};

static void search_clear(struct search *search)
{
    g_clear_pointer(&search->events, g_tree_unref);
    g_clear_pointer(&search->sites, g_ptr_array_unref);
    g_clear_pointer(&search->files, g_ptr_array_unref);
}

typedef struct search Search;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

static int compare_names(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

/* A program's manual often has a dash where its file has two underscores. */
static bool matches(const char *glob, const char *name)
{
    g_autoptr(GString) spelt = g_string_new(glob);
    g_string_replace(spelt, "-", "__", 0);
    return fnmatch(glob, name, 0) == 0 || fnmatch(spelt->str, name, 0) == 0;
}

/* An event is named after `file_name`, or with NULL after its file's path. */
static void find_events(struct search *search, const char *file_name, const char *provider,
                        const char *name)
{
    search->sites = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    search->events = g_tree_new_full(compare_names, NULL, g_free, (GDestroyNotify)g_array_unref);
    for (size_t i = 0; i < search->files->len; i++) {
        const struct target_file *file = search->files->pdata[i];
        GArray *sites = sdt_sites(file->elf);
        g_ptr_array_add(search->sites, sites);
        for (size_t j = 0; j < sites->len; j++) {
            const struct sdt_site *site = &g_array_index(sites, struct sdt_site, j);
            if (!matches(provider, site->provider) || !matches(name, site->name))
                continue;
            g_autofree char *event =
                g_strjoin(":", "usdt", file_name ?: file->path, site->provider, site->name, NULL);
            GArray *found = g_tree_lookup(search->events, event);
            if (!found) {
                found = g_array_new(FALSE, FALSE, sizeof(struct found_site));
                g_tree_insert(search->events, g_steal_pointer(&event), found);
            }
            g_array_append_vals(found, &(struct found_site){.file = file, .site = site}, 1);
        }
    }
}

/* `parts` are a file, and up to two globs. */
static bool search_place(struct search *search, struct event_specs *specs, char **parts,
                         struct error *error)
{
    search->files = probes_find_files(specs, parts[0], error);
    if (!search->files)
        return false;
    unsigned count = g_strv_length(parts);
    const char *name = count > 1 && *parts[count - 1] ? parts[count - 1] : "*";
    find_events(search, parts[0], count == 3 ? parts[1] : "*", name);
    return true;
}

static bool find_variable(const struct elf_file *file, const char *name, uint64_t *address)
{
    static const unsigned tables[] = {SHT_SYMTAB, SHT_DYNSYM};
    bool is_found = false;
    for (size_t i = 0; i < G_N_ELEMENTS(tables) && !is_found; i++) {
        struct exports *exports = exports_read(file, tables[i], (const char *[]){name, NULL});
        const struct exported *variable = exports_find(exports, name);
        is_found = variable != NULL;
        *address = variable ? variable->address : 0;
        exports_free(exports);
    }
    return is_found;
}

/* Its size is 0 where tracefs cannot express it. */
static struct operand operand_of(const struct found_site *found, const char *text)
{
    struct sdt_operand parsed;
    uint64_t address = 0;
    if (!sdt_parse_operand(text, found->file->elf->header.e_machine, &parsed) ||
        (parsed.kind == SDT_VARIABLE && !find_variable(found->file->elf, parsed.name, &address)))
        return (struct operand){0};
    struct operand operand = {.size = parsed.size,
                              .is_signed = parsed.is_signed,
                              .is_constant = parsed.kind == SDT_CONSTANT};
    char *fetch = operand.fetch;
    /* The kernel counts from where the file would start if all of it were mapped like the site. */
    uint64_t in_file =
        address + (uint64_t)parsed.number - found->site->address + found->site->offset;
    if (parsed.kind == SDT_CONSTANT)
        g_snprintf(fetch, sizeof operand.fetch, "\\%" PRId64, parsed.number);
    else if (parsed.kind == SDT_REGISTER)
        g_snprintf(fetch, sizeof operand.fetch, "%%%s", parsed.name);
    else if (parsed.kind == SDT_MEMORY)
        g_snprintf(fetch, sizeof operand.fetch, "%+" PRId64 "(%%%s)", parsed.number, parsed.name);
    else
        g_snprintf(fetch, sizeof operand.fetch, "@+%" PRId64, (int64_t)in_file);
    return operand;
}

static bool define_site(struct definitions *definitions, const struct found_site *found,
                        const struct arguments *arguments, const struct operands *operands)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "/proc/self/fd/%d:0x%" PRIx64, found->file->elf->fd, found->site->offset);
    if (found->site->semaphore_offset)
        g_string_append_printf(text, "(0x%" PRIx64 ")", found->site->semaphore_offset);
    arguments_define(arguments, operands, text);
    return definitions_add(definitions, false, text->str) || errno == EEXIST;
}

static bool add_event(struct event_specs *specs, const char *name, const GArray *sites,
                      const char *filter, struct error *error)
{
    if (sites->len > MOST_PROBE_SITES)
        return error_usage(error, "%s would need more than %d probes", name, MOST_PROBE_SITES);
    const char *tracepoint = probes_begin_tracepoint(specs, error);
    if (!tracepoint)
        return false;
    const struct found_site *found = &g_array_index(sites, struct found_site, 0);
    g_autoptr(GArray) array = g_array_new(FALSE, TRUE, sizeof(struct operands));
    struct operands *operands = (void *)g_array_set_size(array, sites->len)->data;
    struct arguments arguments;
    arguments_init(&arguments, specs, filter);
    bool is_used = false;
    for (size_t i = 0; i < sites->len; i++) {
        for (size_t j = 0; j < ARGUMENT_RET && found[i].site->operands[j]; j++)
            operands[i].at[j] = operand_of(&found[i], found[i].site->operands[j]);
        arguments_admit(&arguments, &operands[i]);
        is_used |= found[i].file->is_used;
    }
    for (size_t i = 0; i < sites->len; i++)
        if (!define_site(specs->definitions, &found[i], &arguments, &operands[i]))
            return error_errno(error, "cannot place %s in %s", name, found[i].file->path);
    g_autofree char *own_filter = arguments_filter(&arguments);
    struct event_spec *spec = tracepoints_add(specs, tracepoint);
    spec->name = specs_keep(specs, name);
    spec->is_probe = true;
    spec->filter = own_filter ? specs_keep(specs, own_filter) : NULL;
    spec->caveat = is_used ? NULL : probes_unused_caveat(specs, name, found->file->path);
    return true;
}

static bool reject(const struct search *search, char **parts, const char *place,
                   struct error *error)
{
    const char *typed = place + strlen(parts[0]) + 1;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    struct nearest nearest = {.typed = typed};
    for (size_t i = 0; i < search->sites->len; i++) {
        const GArray *sites = search->sites->pdata[i];
        for (size_t j = 0; j < sites->len; j++) {
            const struct sdt_site *site = &g_array_index(sites, struct sdt_site, j);
            char *name = g_strjoin(":", site->provider, site->name, NULL);
            g_ptr_array_add(names, name);
            nearest_offer_as(&nearest, name, parts[2] ? name : site->name);
        }
    }
    const char *path = ((const struct target_file *)search->files->pdata[0])->path;
    if (!names->len) {
        error_usage(error, "%s has no static probes", path);
        return error_remedy(error, "probe a function, with uprobe:%s:FUNCTION", parts[0]);
    }
    error_usage(error, "%s has no static probe '%s'", path, typed);
    return error_remedy(error, "the nearest is %s; viewer --list usdt:%s shows all", nearest.name,
                        parts[0]);
}

bool usdt_add(struct event_specs *specs, const char *place, const char *filter, struct error *error)
{
    g_auto(GStrv) parts = g_strsplit(place, ":", 3);
    if (g_strv_length(parts) < 2 || g_strv_contains((const char *const *)parts, ""))
        return error_usage(error,
                           "'usdt:%s' needs a file, a provider and a name, as in "
                           "usdt:postgres:postgresql:query__start",
                           place);
    g_auto(Search) search = {0};
    if (!search_place(&search, specs, parts, error))
        return false;
    if (!g_tree_nnodes(search.events))
        return reject(&search, parts, place, error);
    if (!strchr(parts[0], '/'))
        target_files_remember(specs, parts[0], search.files);
    for (GTreeNode *node = g_tree_node_first(search.events); node && specs->list->len < MAX_EVENTS;
         node = g_tree_node_next(node))
        if (!add_event(specs, g_tree_node_key(node), g_tree_node_value(node), filter, error))
            return false;
    return true;
}

GPtrArray *usdt_list(struct event_specs *specs, const char *place, struct error *error)
{
    g_auto(Search) search = {0};
    if (place) {
        g_auto(GStrv) parts = g_strsplit(place, ":", 3);
        if (!search_place(&search, specs, parts, error))
            return NULL;
    } else {
        descriptors_raise_limit();
        search.files = target_files_find(specs, NULL);
        find_events(&search, NULL, "*", "*");
    }
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (GTreeNode *node = g_tree_node_first(search.events); node; node = g_tree_node_next(node))
        g_ptr_array_add(names, g_strdup(g_tree_node_key(node)));
    return names;
}
