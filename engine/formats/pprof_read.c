#include "engine/formats/manifest.h"
#include "engine/formats/pprof.h"
#include "engine/profile/pairs.h"
#include "pprof.pb-c.h"
#include "symbols/cursor.h"

#define MAX_TABLES ((size_t)256 << 20) /* all but the samples */
#define MAX_SAMPLE ((size_t)1 << 20)

enum { FIELD_SAMPLE = 2, LAST_FIELD = 20, WIRE_VARINT = 0, WIRE_BYTES = 2 };

/* Where an event's two numbers are among a sample's values. */
struct columns {
    size_t samples, weight;
};

struct pprof_source {
    struct named_source named;
    Pprof__Profile *tables;
    char **strings;
    struct json_object *manifest; /* NULL for another tool's file */
    struct columns columns[MAX_EVENTS];
    GHashTable *functions, *mappings, *frames; /* by their ids in the file */
    size_t sealed;
};

/* Steps over one field of the outermost message. Unpacking all samples at once would take many
 * times the file's size. `body` is empty for a number. */
static uint64_t next_field(struct cursor *in, struct cursor *body)
{
    uint64_t tag = cursor_varint(in), number = cursor_varint(in),
             size = (tag & 7) == WIRE_BYTES ? number : 0;
    *body = cursor_over(cursor_take(in, size), size);
    in->failed |= ((tag & 7) != WIRE_BYTES && (tag & 7) != WIRE_VARINT) || !(tag >> 3) ||
                  tag >> 3 > LAST_FIELD;
    return in->failed ? 0 : tag >> 3;
}

static struct cursor whole(GBytes *contents)
{
    return cursor_over(g_bytes_get_data(contents, NULL), g_bytes_get_size(contents));
}

/* Text can pass for a few fields by chance, but it has no NUL, as the empty first string's length
 * is. */
bool pprof_recognise(GBytes *contents)
{
    struct cursor in = whole(contents), body;
    return in.left && memchr(in.at, 0, in.left) && next_field(&in, &body);
}

static const char *string_at(const struct pprof_source *file, int64_t index)
{
    return (uint64_t)index < file->tables->n_string_table ? file->strings[index] : "";
}

static bool unpack_tables(struct pprof_source *file, struct error *error)
{
    g_autoptr(GByteArray) rest = g_byte_array_new();
    for (struct cursor in = whole(file->named.contents), body; in.left;) {
        const uint8_t *start = in.at;
        uint64_t field = next_field(&in, &body);
        if (!field)
            return error_set(error, "it is damaged or cut short");
        if (field == FIELD_SAMPLE ? body.left > MAX_SAMPLE : rest->len + body.left > MAX_TABLES)
            return error_set(error,
                             "it exceeds the limit of 1 MB a sample, or of 256 MB for names");
        if (field != FIELD_SAMPLE)
            g_byte_array_append(rest, start, (unsigned)(in.at - start));
    }
    const Pprof__Profile *tables = file->tables =
        pprof__profile__unpack(NULL, rest->len, rest->data);
    if (!tables || !tables->n_sample_type || !tables->n_string_table ||
        tables->n_sample_type > 2UL * MAX_EVENTS)
        return error_set(error, "it is no pprof profile, or a damaged one");
    file->strings = g_new0(char *, tables->n_string_table + 1);
    for (size_t i = 0; i < tables->n_string_table; i++)
        file->strings[i] = g_strndup((const char *)tables->string_table[i].data ?: "",
                                     tables->string_table[i].len);
    for (size_t i = 0; i < tables->n_function; i++)
        g_hash_table_insert(file->functions, GSIZE_TO_POINTER(tables->function[i]->id),
                            tables->function[i]);
    for (size_t i = 0; i < tables->n_mapping; i++)
        g_hash_table_insert(file->mappings, GSIZE_TO_POINTER(tables->mapping[i]->id),
                            tables->mapping[i]);
    return true;
}

/* A count followed by a measure of the same samples, as in Go's profiles, is one event. */
static void describe_foreign(struct pprof_source *file)
{
    Pprof__ValueType **types = file->tables->sample_type;
    for (size_t i = 0, count = file->tables->n_sample_type;
         i < count && file->named.kinds.events->len < MAX_EVENTS; i++) {
        struct columns *columns = &file->columns[file->named.kinds.events->len];
        columns->samples = i;
        i += i + 1 < count && g_str_equal(string_at(file, types[i]->unit), "count") &&
             !g_str_equal(string_at(file, types[i + 1]->unit), "count");
        columns->weight = i;
        struct event_kind *kind = kinds_add(&file->named.kinds, string_at(file, types[i]->type),
                                            &(struct perf_event_attr){.type = PERF_TYPE_MAX}, NULL);
        kind->is_clock = kind->tracks_time =
            g_str_equal(kind->name, "cpu") &&
            g_str_equal(string_at(file, types[i]->unit), "nanoseconds") &&
            file->tables->duration_nanos > 0;
        kind->period = kind->is_clock ? (uint64_t)MAX(file->tables->period, 0) : 0;
    }
    file->named.source.is_timeless = file->tables->duration_nanos <= 0;
}

static bool describe(struct pprof_source *file, struct error *error)
{
    for (size_t i = 0; i < file->tables->n_comment && !file->manifest; i++) {
        const char *comment = string_at(file, file->tables->comment[i]);
        if (g_str_has_prefix(comment, MANIFEST_PREFIX) &&
            !(file->manifest = manifest_parse(comment, error)))
            return false;
    }
    file->named.source.wall_start = (uint64_t)MAX(file->tables->time_nanos, 0);
    if (!file->manifest) {
        describe_foreign(file);
        return true;
    }
    manifest_describe(file->manifest, &file->named);
    for (size_t event = 0; event < file->named.kinds.events->len; event++)
        file->columns[event] = (struct columns){2 * event, 2 * event + 1};
    return 2UL * file->named.kinds.events->len == file->tables->n_sample_type ||
           error_set(error, "its events do not match its values");
}

static struct frame_lines *lines_of(const struct pprof_source *file,
                                    const Pprof__Location *location, const char **symbol)
{
    size_t count = MIN(location->n_line, MAX_INLINE_DEPTH);
    struct frame_lines *lines = frame_lines_new(count);
    for (size_t i = 0; i < count; i++) {
        const Pprof__Line *line = location->line[i + 1 == count ? location->n_line - 1 : i];
        const Pprof__Function *function =
            g_hash_table_lookup(file->functions, GSIZE_TO_POINTER(line->function_id));
        const char *path = function ? string_at(file, function->filename) : "";
        *symbol = function && *string_at(file, function->name) ? string_at(file, function->name)
                                                               : "[unknown]";
        lines->at[i] = frame_line_from(&(struct source_place){
            i + 1 < count ? *symbol : NULL, NULL, *path ? path : NULL, (int)line->line});
    }
    if (count > 1 || (count && lines->at->srcline))
        return lines;
    frame_lines_free(lines);
    return NULL;
}

static void add_frames(struct pprof_source *file, struct stacks *stacks)
{
    for (size_t i = 0; i < file->tables->n_location; i++) {
        const Pprof__Location *location = file->tables->location[i];
        const Pprof__Mapping *mapping =
            g_hash_table_lookup(file->mappings, GSIZE_TO_POINTER(location->mapping_id));
        const char *path = mapping && *string_at(file, mapping->filename)
                               ? string_at(file, mapping->filename)
                               : "[unknown]",
                   *symbol = "[unknown]";
        g_autofree char *dso = g_path_get_basename(path), *plain = NULL;
        struct frame_lines *lines = lines_of(file, location, &symbol);
        enum code_kind kind = g_str_has_prefix(dso, "[kernel") ? CODE_KERNEL : CODE_USER;
        uint8_t gap;
        manifest_mapping(file->manifest, location->mapping_id, &kind, &gap);
        plain = symbol_demangle(symbol);
        uint32_t id = stacks_named_frame(stacks, dso, plain, location->address, kind);
        struct frame *frame = stacks_frame(stacks, id);
        frame_lines_free(frame->lines);
        frame->lines = lines;
        frame->naming.gap = gap;
        g_hash_table_insert(file->frames, GSIZE_TO_POINTER(location->id), GUINT_TO_POINTER(id));
    }
}

/* What a sample's labels say. */
struct facts {
    const char *comm, *process, *cgroup;
    int64_t time, pid, tid, thread_serial, process_serial, cpu, state, longest, running,
        other_fields;
    struct detail detail;
};

static void read_field_label(const struct pprof_source *file, const Pprof__Label *label,
                             struct details *details, struct facts *facts)
{
    const struct field *field =
        kinds_field(&file->named.kinds, string_at(file, label->key) + strlen("field."));
    size_t free = 0;
    while (free < MAX_TRACKED_FIELDS && facts->detail.fields[free])
        free++;
    if (!field || free == MAX_TRACKED_FIELDS)
        return;
    facts->detail.fields[free] = field->number;
    facts->detail.values[free] = field->is_text
                                     ? details_keep_text(details, string_at(file, label->str))
                                     : (uint64_t)label->num;
}

static struct facts read_labels(const struct pprof_source *file, const Pprof__Sample *sample,
                                struct details *details)
{
    struct facts facts = {.comm = "[unknown]", .cpu = CPU_UNKNOWN};
    const struct {
        const char *key, **text;
        int64_t *number;
    } known[] = {
        {"time", .number = &facts.time},
        {"comm", .text = &facts.comm},
        {"process", .text = &facts.process},
        {"cgroup", .text = &facts.cgroup},
        {"pid", .number = &facts.pid},
        {"tid", .number = &facts.tid},
        {"thread_serial", .number = &facts.thread_serial},
        {"process_serial", .number = &facts.process_serial},
        {"cpu", .number = &facts.cpu},
        {"state", .number = &facts.state},
        {"longest", .number = &facts.longest},
        {"running", .number = &facts.running},
        {"other_fields", .number = &facts.other_fields},
    };
    for (Pprof__Label **label = sample->label; label < sample->label + sample->n_label; label++) {
        const char *key = string_at(file, (*label)->key);
        size_t i = 0;
        while (i < G_N_ELEMENTS(known) &&
               (*key != *known[i].key || !g_str_equal(key, known[i].key)))
            i++;
        if (i < G_N_ELEMENTS(known) && known[i].text)
            *known[i].text = string_at(file, (*label)->str);
        else if (i < G_N_ELEMENTS(known))
            *known[i].number = (*label)->num;
        else if (g_str_has_prefix(key, "field."))
            read_field_label(file, *label, details, &facts);
    }
    return facts;
}

static bool read_stack(const struct pprof_source *file, const Pprof__Sample *sample,
                       struct stacks *stacks, struct spot *spot, struct error *error)
{
    if (sample->n_location_id > LARGEST_MAX_STACK + 1)
        return error_set(error, "a stack exceeds the limit of %d frames", LARGEST_MAX_STACK);
    *spot = (struct spot){sample->n_location_id ? 0
                                                : stacks_named_frame(stacks, "[unknown]",
                                                                     "[no stack]", 0, CODE_UNKNOWN),
                          0};
    for (size_t i = sample->n_location_id; i-- > 0;) {
        uint32_t frame = GPOINTER_TO_UINT(
            g_hash_table_lookup(file->frames, GSIZE_TO_POINTER(sample->location_id[i])));
        if (!frame)
            return error_set(error, "a sample refers to a location that is not there");
        *spot = named_call(stacks, *spot, frame);
    }
    return true;
}

static void add_cells(struct pprof_source *file, const Pprof__Sample *sample,
                      const struct facts *facts, struct spot spot, struct profile *profile)
{
    uint32_t task = tasks_intern_named(
        &profile->tasks, &(struct named_task){(uint64_t)(facts->thread_serial ?: facts->tid),
                                              (uint64_t)(facts->process_serial ?: facts->pid),
                                              (int32_t)facts->pid, (int32_t)facts->tid, facts->comm,
                                              facts->process ?: facts->comm, facts->cgroup});
    uint32_t detail = facts->other_fields       ? DETAIL_OTHER
                      : facts->detail.fields[0] ? details_add(&profile->details, &facts->detail)
                                                : 0;
    for (unsigned event = 0; event < profile->source->event_count; event++) {
        const struct event_kind *kind = &profile->source->events[event];
        uint64_t samples = (uint64_t)MAX(sample->value[file->columns[event].samples], 0),
                 weight = (uint64_t)MAX(sample->value[file->columns[event].weight], 0);
        struct cell cell =
            cell_make(task, (unsigned)CLAMP(facts->cpu, 0, CPU_UNKNOWN), event, spot,
                      kind->is_off_cpu ? (uint32_t)CLAMP(facts->state, STATE_RUNNING, STATE_BLOCKED)
                                       : detail);
        if (kind->is_off_cpu && cell.detail == STATE_RUNNING)
            weight = (uint64_t)MAX(facts->running, 0);
        if (kind->role == ROLE_LATENCY)
            cell = cell_with_latency(cell, (uint64_t)MAX(facts->longest, 0));
        if (samples || weight)
            cells_add(&profile->store.cells, cell, samples, weight);
        profile->store.open.tallies[TALLY_ACTIVITY] += event ? 0 : weight;
    }
    profile->store.open.tallies[TALLY_STACKS] += spot.callers != 0;
}

static bool read_sample(struct pprof_source *file, struct cursor body, struct profile *profile,
                        struct error *error)
{
    Pprof__Sample *sample = pprof__sample__unpack(NULL, body.left, body.at);
    struct spot spot = {0};
    bool sound = sample && sample->n_value == file->tables->n_sample_type
                     ? read_stack(file, sample, &profile->stacks, &spot, error)
                     : error_set(error, "a sample is damaged");
    if (sample && sound) {
        struct facts facts = read_labels(file, sample, &profile->details);
        manifest_seal_until(file->manifest, &file->sealed, (uint64_t)MAX(facts.time, 0), profile);
        add_cells(file, sample, &facts, spot, profile);
    }
    pprof__sample__free_unpacked(sample, NULL);
    return sound;
}

static bool fill(struct source *source, struct profile *profile, struct error *error)
{
    struct pprof_source *file = (struct pprof_source *)source;
    add_frames(file, &profile->stacks);
    for (struct cursor in = whole(file->named.contents), body; in.left;)
        if (next_field(&in, &body) == FIELD_SAMPLE && !read_sample(file, body, profile, error))
            return named_source_blame(&file->named, error);
    manifest_add_notes(file->manifest, profile);
    manifest_seal_until(file->manifest, &file->sealed, FOREVER, profile);
    if (!cells_are_empty(&profile->store.cells) || !profile->store.slices->len)
        store_seal(&profile->store,
                   profile_now(profile) + (source->is_timeless
                                               ? SECOND
                                               : (uint64_t)CLAMP(file->tables->duration_nanos, 1,
                                                                 (int64_t)(FOREVER / 2))));
    g_clear_pointer(&file->named.contents, g_bytes_unref);
    return true;
}

static void destroy(struct source *source)
{
    struct pprof_source *file = (struct pprof_source *)source;
    g_hash_table_unref(file->functions);
    g_hash_table_unref(file->mappings);
    g_hash_table_unref(file->frames);
    json_object_put(file->manifest);
    g_strfreev(file->strings);
    pprof__profile__free_unpacked(file->tables, NULL);
    named_source_destroy(source);
}

struct source *pprof_open(const char *path, GBytes *contents, struct error *error)
{
    struct pprof_source *file = g_new0(struct pprof_source, 1);
    named_source_init(&file->named, path, contents);
    file->named.source.fill = fill;
    file->named.source.destroy = destroy;
    file->functions = g_hash_table_new(NULL, NULL);
    file->mappings = g_hash_table_new(NULL, NULL);
    file->frames = g_hash_table_new(NULL, NULL);
    if (unpack_tables(file, error) && describe(file, error))
        return named_source_ready(&file->named);
    named_source_blame(&file->named, error);
    destroy(&file->named.source);
    return NULL;
}
