#include "engine/formats/pprof_frames.h"

#include "symbols/helper.h"

/* Names are demangled a few locations at a time, since each can grow to 64 KB. */
enum { LOCATIONS_AT_ONCE = 64, LONGEST_MANGLED = 16 * 1024 };

struct frame_reading {
    const struct pprof_tables *tables;
    struct json_object *manifest;
    struct named_source *named;
    GHashTable *plain_names; /* by the address of the mangled name */
};

static const char *function_name(const struct frame_reading *reading,
                                 const Pprof__Function *function)
{
    const char *name = function ? pprof_string(reading->tables, function->name) : "";
    const char *system_name = function ? pprof_string(reading->tables, function->system_name) : "";
    if (*system_name && (!*name || symbol_is_shown_mangled()))
        return system_name;
    return *name ? name : "[unknown]";
}

/* The lines beyond the greatest depth are dropped, but for the outermost. */
static const Pprof__Line *line_at(const Pprof__Location *location, size_t depth)
{
    return location->line[depth + 1 == MAX_INLINE_DEPTH ? location->n_line - 1 : depth];
}

static const Pprof__Function *function_of(const struct frame_reading *reading,
                                          const Pprof__Line *line)
{
    return g_hash_table_lookup(reading->tables->functions, GSIZE_TO_POINTER(line->function_id));
}

/* Fills `plain_names` for some locations. Returns the helper's trouble, or NULL. */
static const char *demangle_names(struct frame_reading *reading, Pprof__Location *const *locations,
                                  size_t count)
{
    if (symbol_is_shown_mangled())
        return NULL;
    g_autoptr(GPtrArray) written = g_ptr_array_new(), plain = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        for (size_t depth = 0; depth < MIN(locations[i]->n_line, MAX_INLINE_DEPTH); depth++) {
            const char *name =
                function_name(reading, function_of(reading, line_at(locations[i], depth)));
            if (symbol_may_be_mangled(name) && strnlen(name, LONGEST_MANGLED) < LONGEST_MANGLED &&
                g_hash_table_insert(reading->plain_names, (void *)name, NULL)) {
                g_ptr_array_add(written, (void *)name);
                g_ptr_array_add(plain, g_strdup(name));
            }
        }
    }
    const char *trouble = symbol_demangle_all((char **)plain->pdata, plain->len);
    for (size_t i = 0; i < plain->len; i++)
        g_hash_table_insert(reading->plain_names, written->pdata[i], plain->pdata[i]);
    return trouble;
}

static struct frame_lines *lines_of(struct frame_reading *reading, const Pprof__Location *location,
                                    const char **symbol)
{
    size_t count = MIN(location->n_line, MAX_INLINE_DEPTH);
    struct frame_lines *lines = frame_lines_new(count);
    for (size_t i = 0; i < count; i++) {
        const Pprof__Line *line = line_at(location, i);
        const Pprof__Function *function = function_of(reading, line);
        const char *path = function ? pprof_string(reading->tables, function->filename) : "";
        const char *name = function_name(reading, function);
        *symbol = g_hash_table_lookup(reading->plain_names, name) ?: name;
        named_source_charge_text(reading->named, *symbol);
        named_source_charge_text(reading->named, path);
        lines->at[i] = frame_line_from(&(struct source_place){
            i + 1 < count ? *symbol : NULL, NULL, *path ? path : NULL, (int)line->line});
    }
    if (count > 1 || (count && lines->at->srcline))
        return lines;
    frame_lines_free(lines);
    return NULL;
}

/* Returns 0 for a location without a file, which is only a label. */
static uint32_t add_runtime_frame(struct frame_reading *reading, const Pprof__Location *location,
                                  struct stacks *stacks)
{
    const Pprof__Function *written =
        location->n_line ? function_of(reading, *location->line) : NULL;
    const char *path = written ? pprof_string(reading->tables, written->filename) : "";
    if (!*path)
        return 0;
    const char *name = function_name(reading, written);
    named_source_charge_text(reading->named, name);
    /* The path is in the frame's line, in its module, and in both their short names. */
    for (int copy = 0; copy < 4; copy++)
        named_source_charge_text(reading->named, path);
    reading->named->charged += sizeof(struct module);
    struct runtime_function *function =
        runtime_function_new(name, path, (int)CLAMP(written->start_line, 0, INT_MAX), 0);
    uint32_t id = stacks_runtime_frame(stacks, function,
                                       (int)CLAMP(location->line[0]->line, 0, INT_MAX), NULL);
    runtime_function_free(function);
    return id;
}

static uint32_t add_frame(struct frame_reading *reading, const Pprof__Location *location,
                          struct stacks *stacks)
{
    const Pprof__Mapping *mapping =
        g_hash_table_lookup(reading->tables->mappings, GSIZE_TO_POINTER(location->mapping_id));
    const char *path = mapping && *pprof_string(reading->tables, mapping->filename)
                           ? pprof_string(reading->tables, mapping->filename)
                           : "[unknown]",
               *symbol = "[unknown]";
    g_autofree char *dso = g_path_get_basename(path);
    enum code_kind kind = g_str_has_prefix(dso, "[kernel") ? CODE_KERNEL : CODE_USER;
    uint8_t failure;
    bool is_machinery;
    manifest_mapping(reading->manifest, location->mapping_id, &kind, &failure, &is_machinery);
    uint32_t id = kind == CODE_RUNTIME ? add_runtime_frame(reading, location, stacks) : 0;
    if (id)
        return id;
    struct frame_lines *lines = lines_of(reading, location, &symbol);
    named_source_charge_text(reading->named, dso);
    named_source_charge_text(reading->named, symbol);
    return named_frame_add(stacks, &(struct named_frame){.dso = dso,
                                                         .symbol = symbol,
                                                         .address = location->address,
                                                         .kind = kind,
                                                         .lines = lines,
                                                         .failure = failure,
                                                         .is_machinery = is_machinery});
}

GHashTable *pprof_frames_add(const struct pprof_tables *tables, struct json_object *manifest,
                             struct named_source *named, struct profile *profile,
                             struct error *error)
{
    Pprof__Location *const *locations = tables->message->location;
    size_t count = tables->message->n_location;
    g_autoptr(GHashTable) frames = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) plain_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct frame_reading reading = {
        .tables = tables, .manifest = manifest, .named = named, .plain_names = plain_names};
    const char *trouble = NULL;
    bool fits = true;
    for (size_t i = 0; fits && i < count; i++) {
        if (i % LOCATIONS_AT_ONCE == 0 && !trouble) {
            g_hash_table_remove_all(plain_names);
            trouble = demangle_names(&reading, locations + i, MIN(LOCATIONS_AT_ONCE, count - i));
        }
        uint32_t id = add_frame(&reading, locations[i], &profile->stacks);
        g_hash_table_insert(frames, GSIZE_TO_POINTER(locations[i]->id), GUINT_TO_POINTER(id));
        fits = named_source_fits(named, profile, error);
    }
    helper_stop();
    if (trouble)
        notes_add(profile->notes, text_new("helper failed"),
                  text_format("some names are still mangled: the helper process %s", trouble),
                  "open the file again");
    return fits ? g_steal_pointer(&frames) : NULL;
}
