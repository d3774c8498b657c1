#include "engine/formats/manifest.h"
#include "engine/formats/pprof.h"
#include "engine/store/cell_detail.h"
#include "pprof.pb-c.h"
#include "symbols/cursor.h"
#include "symbols/helper.h"

#define MAX_TABLES ((size_t)1 << 30) /* all but the samples */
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
    uint64_t sums[2 * MAX_EVENTS];             /* of each column */
    uint64_t negative_values;                  /* how many were met */
    GHashTable *functions, *mappings, *frames; /* by their ids in the file */
    size_t sealed;
    GHashTable *plain_names; /* while frames are added: by the address of the mangled name */
};

/* A field of the outermost message. Unpacking all samples at once would take many times the file's
 * size, so those fields are gone through one by one. */
struct field_head {
    uint64_t number; /* 0 for what is no field of a profile */
    size_t size;     /* of the head, which for a number is the whole field */
    uint64_t body_size;
};

enum { LONGEST_HEAD = 20 };
/* Names are demangled a few locations at a time, since each can grow to 64 KB. */
enum { LOCATIONS_AT_ONCE = 64, LONGEST_MANGLED = 16 * 1024 };

static struct field_head head_of(struct cursor in)
{
    size_t available = in.left;
    uint64_t tag = cursor_varint(&in), value = cursor_varint(&in), wire = tag & 7;
    if (in.failed || (wire != WIRE_BYTES && wire != WIRE_VARINT) || tag >> 3 > LAST_FIELD)
        return (struct field_head){0};
    return (struct field_head){tag >> 3, available - in.left, wire == WIRE_BYTES ? value : 0};
}

/* Text can pass for a field by chance, but it has none of the lowest bytes. Here the first message
 * starts with one, and the first string has the length 0. */
bool pprof_recognise(struct cursor start)
{
    bool is_binary = false;
    for (size_t i = 0; i < MIN(start.left, 64); i++)
        is_binary |= start.at[i] < '\t';
    return is_binary && head_of(start).number;
}

static bool report_damage(const struct pprof_source *file, struct error *error)
{
    return contents_check(file->named.contents, error) &&
           error_set(error, "it is damaged or cut short");
}

/* Steps over the field and returns all of it, valid until the next is looked at; or NULL. */
static const uint8_t *take_field(struct contents *contents, const struct field_head *head)
{
    size_t size = head->size + head->body_size;
    struct cursor in = contents_peek(contents, size);
    if (in.left < size)
        return NULL;
    contents_skip(contents, size);
    return in.at;
}

static const char *string_at(const struct pprof_source *file, int64_t index)
{
    return (uint64_t)index < file->tables->n_string_table ? file->strings[index] : "";
}

/* The first reading: appends all that is no sample to `rest`. */
static bool gather_tables(struct pprof_source *file, GByteArray *rest, struct error *error)
{
    struct contents *contents = file->named.contents;
    for (struct cursor in; (in = contents_peek(contents, LONGEST_HEAD)).left;) {
        struct field_head head = head_of(in);
        if (!head.number)
            return report_damage(file, error);
        bool is_sample = head.number == FIELD_SAMPLE;
        if (head.body_size > MAX_TABLES ||
            (is_sample ? head.body_size > MAX_SAMPLE : rest->len + head.body_size > MAX_TABLES))
            return error_set(error, "it exceeds the limit of 1 MB a sample, or of 1 GB for names");
        /* As it is read, as it is gathered, and as a string. */
        file->named.charged += is_sample ? 0 : 3 * (head.size + head.body_size);
        if (!is_sample && !named_source_fits(&file->named, NULL, error))
            return false;
        const uint8_t *field = take_field(contents, &head);
        if (!field)
            return report_damage(file, error);
        if (!is_sample)
            g_byte_array_append(rest, field, (unsigned)(head.size + head.body_size));
    }
    return contents_check(contents, error);
}

static void *allocate_within_limit(void *source, size_t size)
{
    enum { OVERHEAD = 32 };
    struct named_source *named = source;
    struct error ignored;
    named->charged += size + OVERHEAD;
    return named_source_fits(named, NULL, &ignored) ? malloc(size) : NULL;
}

static void release(void *source G_GNUC_UNUSED, void *memory)
{
    free(memory);
}

static bool unpack_tables(struct pprof_source *file, struct error *error)
{
    g_autoptr(GByteArray) rest = g_byte_array_new();
    if (!gather_tables(file, rest, error))
        return false;
    ProtobufCAllocator allocator = {allocate_within_limit, release, &file->named};
    const Pprof__Profile *tables = file->tables =
        pprof__profile__unpack(&allocator, rest->len, rest->data);
    if (!named_source_fits(&file->named, NULL, error))
        return false;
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

static const char *type_name(const struct pprof_source *file, size_t column)
{
    return string_at(file, file->tables->sample_type[column]->type);
}

static bool has_unit(const struct pprof_source *file, size_t column, const char *unit)
{
    return g_str_equal(string_at(file, file->tables->sample_type[column]->unit), unit);
}

static void add_foreign_event(struct pprof_source *file, struct columns columns)
{
    file->columns[file->named.kinds.events->len] = columns;
    struct event_kind *kind = kinds_add(&file->named.kinds, type_name(file, columns.weight),
                                        &(struct perf_event_attr){.type = PERF_TYPE_MAX}, NULL);
    kind->is_clock = kind->tracks_time = g_str_equal(kind->name, "cpu") &&
                                         has_unit(file, columns.weight, "nanoseconds") &&
                                         file->tables->duration_nanos > 0;
    kind->period = kind->is_clock ? (uint64_t)MAX(file->tables->period, 0) : 0;
    kind->has_amounts = columns.samples != columns.weight &&
                        !g_str_equal(type_name(file, columns.samples), "samples");
}

/* A count followed by a measure of the same samples, as in Go's profiles, is one event. */
static bool describe_foreign(struct pprof_source *file, const struct input_request *request,
                             struct error *error)
{
    size_t count = file->tables->n_sample_type;
    g_autofree const char **names = g_new(const char *, count);
    g_autofree bool *picked = g_new(bool, count);
    for (size_t i = 0; i < count; i++)
        names[i] = type_name(file, i);
    if (!input_pick_events(request, names, count, picked, error))
        return false;
    for (size_t i = 0; i < count && file->named.kinds.events->len < MAX_EVENTS; i++) {
        bool is_pair =
            i + 1 < count && has_unit(file, i, "count") && !has_unit(file, i + 1, "count");
        if (is_pair && picked[i + 1]) {
            add_foreign_event(file, (struct columns){i, i + 1});
            i++;
        } else if (picked[i]) {
            add_foreign_event(file, (struct columns){i, i});
        }
    }
    file->named.source.is_timeless = file->tables->duration_nanos <= 0;
    return true;
}

static bool describe_own_file(struct pprof_source *file, const struct input_request *request,
                              struct error *error)
{
    const char *names[MAX_EVENTS];
    bool picked[MAX_EVENTS];
    size_t count = manifest_event_names(file->manifest, names);
    if (2 * count != file->tables->n_sample_type)
        return error_set(error, "its events do not match its values");
    if (!input_pick_events(request, names, count, picked, error))
        return false;
    manifest_describe(file->manifest, picked, &file->named);
    for (size_t i = 0, event = 0; i < count; i++)
        if (picked[i])
            file->columns[event++] = (struct columns){2 * i, 2 * i + 1};
    return true;
}

/* That which the file names, and otherwise the last, as in pprof. */
static size_t default_event(const struct pprof_source *file)
{
    const char *name = string_at(file, file->tables->default_sample_type);
    size_t count = file->named.kinds.events->len;
    for (size_t event = 0; *name && event < count; event++)
        if (g_str_equal(name, type_name(file, file->columns[event].weight)) ||
            g_str_equal(name, type_name(file, file->columns[event].samples)))
            return event;
    return file->manifest ? 0 : count - 1;
}

static bool read_manifest(struct pprof_source *file, struct error *error)
{
    for (size_t i = 0; i < file->tables->n_comment; i++) {
        const char *comment = string_at(file, file->tables->comment[i]);
        if (!g_str_has_prefix(comment, MANIFEST_PREFIX))
            continue;
        file->named.charged += manifest_cost(comment);
        if (!named_source_fits(&file->named, NULL, error))
            return false;
        file->manifest = manifest_parse(comment, error);
        return file->manifest != NULL;
    }
    return true;
}

static bool describe(struct pprof_source *file, const struct input_request *request,
                     struct error *error)
{
    for (size_t i = 0; i < file->tables->n_sample_type; i++)
        named_source_charge_text(&file->named, type_name(file, i));
    if (!named_source_fits(&file->named, NULL, error) || !read_manifest(file, error))
        return false;
    bool is_described = file->manifest ? describe_own_file(file, request, error)
                                       : describe_foreign(file, request, error);
    if (!is_described)
        return false;
    file->named.source.wall_start = (uint64_t)MAX(file->tables->time_nanos, 0);
    file->named.source.default_event = default_event(file);
    return true;
}

static const char *function_name(const struct pprof_source *file, const Pprof__Function *function)
{
    if (function && *string_at(file, function->name))
        return string_at(file, function->name);
    if (function && *string_at(file, function->system_name))
        return string_at(file, function->system_name);
    return "[unknown]";
}

/* The lines beyond the greatest depth are dropped, but for the outermost. */
static const Pprof__Line *line_at(const Pprof__Location *location, size_t depth)
{
    return location->line[depth + 1 == MAX_INLINE_DEPTH ? location->n_line - 1 : depth];
}

static const Pprof__Function *function_of(const struct pprof_source *file, const Pprof__Line *line)
{
    return g_hash_table_lookup(file->functions, GSIZE_TO_POINTER(line->function_id));
}

/* Fills `plain_names` for some locations. Returns the helper's trouble, or NULL. */
static const char *demangle_names(struct pprof_source *file, Pprof__Location *const *locations,
                                  size_t count)
{
    g_autoptr(GPtrArray) written = g_ptr_array_new(), plain = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        for (size_t depth = 0; depth < MIN(locations[i]->n_line, MAX_INLINE_DEPTH); depth++) {
            const char *name = function_name(file, function_of(file, line_at(locations[i], depth)));
            if (symbol_may_be_mangled(name) && strnlen(name, LONGEST_MANGLED) < LONGEST_MANGLED &&
                g_hash_table_insert(file->plain_names, (void *)name, NULL)) {
                g_ptr_array_add(written, (void *)name);
                g_ptr_array_add(plain, g_strdup(name));
            }
        }
    }
    const char *trouble = symbol_demangle_all((char **)plain->pdata, plain->len);
    for (size_t i = 0; i < plain->len; i++)
        g_hash_table_insert(file->plain_names, written->pdata[i], plain->pdata[i]);
    return trouble;
}

static struct frame_lines *lines_of(struct pprof_source *file, const Pprof__Location *location,
                                    const char **symbol)
{
    size_t count = MIN(location->n_line, MAX_INLINE_DEPTH);
    struct frame_lines *lines = frame_lines_new(count);
    for (size_t i = 0; i < count; i++) {
        const Pprof__Line *line = line_at(location, i);
        const Pprof__Function *function = function_of(file, line);
        const char *path = function ? string_at(file, function->filename) : "";
        const char *name = function_name(file, function);
        *symbol = g_hash_table_lookup(file->plain_names, name) ?: name;
        named_source_charge_text(&file->named, *symbol);
        named_source_charge_text(&file->named, path);
        lines->at[i] = frame_line_from(&(struct source_place){
            i + 1 < count ? *symbol : NULL, NULL, *path ? path : NULL, (int)line->line});
    }
    if (count > 1 || (count && lines->at->srcline))
        return lines;
    frame_lines_free(lines);
    return NULL;
}

/* Locations of one function may differ only in their lines: many tools give no addresses. */
static uint64_t place_of(uint64_t address, const struct frame_lines *lines)
{
    for (size_t i = 0; lines && i < lines->count; i++)
        address = hash_pair(hash_pair(address, lines->at[i].id),
                            lines->at[i].inlined ? lines->at[i].inlined->id : 0);
    return address;
}

static void add_frame(struct pprof_source *file, const Pprof__Location *location,
                      struct stacks *stacks)
{
    const Pprof__Mapping *mapping =
        g_hash_table_lookup(file->mappings, GSIZE_TO_POINTER(location->mapping_id));
    const char *path = mapping && *string_at(file, mapping->filename)
                           ? string_at(file, mapping->filename)
                           : "[unknown]",
               *symbol = "[unknown]";
    g_autofree char *dso = g_path_get_basename(path);
    struct frame_lines *lines = lines_of(file, location, &symbol);
    enum code_kind kind = g_str_has_prefix(dso, "[kernel") ? CODE_KERNEL : CODE_USER;
    uint8_t failure;
    manifest_mapping(file->manifest, location->mapping_id, &kind, &failure);
    named_source_charge_text(&file->named, dso);
    named_source_charge_text(&file->named, symbol);
    uint32_t id = stacks_named_frame(stacks, dso, symbol, place_of(location->address, lines), kind);
    struct frame *frame = stacks_frame(stacks, id);
    frame_lines_free(frame->lines);
    frame->lines = lines;
    frame->naming.address = location->address;
    frame->naming.failure = failure;
    g_hash_table_insert(file->frames, GSIZE_TO_POINTER(location->id), GUINT_TO_POINTER(id));
}

/* What a sample's labels say. */
struct sample_labels {
    const char *comm, *process, *cgroup;
    int64_t time, pid, tid, thread_serial, process_serial, cpu, state, longest, running, cpu_time,
        other_fields;
    struct detail detail;
};

static void read_field_label(const struct pprof_source *file, const Pprof__Label *label,
                             struct details *details, struct sample_labels *labels)
{
    const struct field *field =
        kinds_field(&file->named.kinds, string_at(file, label->key) + strlen("field."));
    size_t free = 0;
    while (free < MAX_TRACKED_FIELDS && labels->detail.fields[free])
        free++;
    if (!field || free == MAX_TRACKED_FIELDS)
        return;
    labels->detail.fields[free] = field->number;
    labels->detail.values[free] = field->is_text
                                      ? details_keep_text(details, string_at(file, label->str))
                                      : (uint64_t)label->num;
}

static struct sample_labels read_labels(const struct pprof_source *file,
                                        const Pprof__Sample *sample, struct details *details)
{
    struct sample_labels labels = {.comm = "[unknown]", .cpu = CPU_UNKNOWN};
    const struct {
        const char *key, **text;
        int64_t *number;
    } known[] = {
        {"time", .number = &labels.time},
        {"comm", .text = &labels.comm},
        {"process", .text = &labels.process},
        {"cgroup", .text = &labels.cgroup},
        {"pid", .number = &labels.pid},
        {"tid", .number = &labels.tid},
        {"thread_serial", .number = &labels.thread_serial},
        {"process_serial", .number = &labels.process_serial},
        {"cpu", .number = &labels.cpu},
        {"state", .number = &labels.state},
        {"longest", .number = &labels.longest},
        {"cpu_time", .number = &labels.cpu_time},
        {"running", .number = &labels.running},
        {"other_fields", .number = &labels.other_fields},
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
            read_field_label(file, *label, details, &labels);
    }
    return labels;
}

static bool read_stack(const struct pprof_source *file, const Pprof__Sample *sample,
                       struct stacks *stacks, struct callchain *callchain, struct error *error)
{
    if (sample->n_location_id > LARGEST_MAX_STACK + 1)
        return error_set(error, "a stack exceeds the limit of %d frames", LARGEST_MAX_STACK);
    *callchain = (struct callchain){
        sample->n_location_id
            ? 0
            : stacks_named_frame(stacks, "[unknown]", "[no stack]", 0, CODE_UNKNOWN),
        0};
    for (size_t i = sample->n_location_id; i-- > 0;) {
        uint32_t frame = GPOINTER_TO_UINT(
            g_hash_table_lookup(file->frames, GSIZE_TO_POINTER(sample->location_id[i])));
        if (!frame)
            return error_set(error, "a sample refers to a location that is not there");
        *callchain = named_call(stacks, *callchain, frame);
    }
    return true;
}

/* Checks that no event's total passes what a cell, and so any sum of cells, can hold. */
static bool add_to_sums(struct pprof_source *file, const Pprof__Sample *sample, struct error *error)
{
    for (size_t event = 0; event < file->named.kinds.events->len; event++) {
        const struct columns *columns = &file->columns[event];
        for (size_t i = columns->samples; i <= columns->weight; i++) {
            file->sums[i] += (uint64_t)MAX(sample->value[i], 0);
            if (file->sums[i] > CELL_MOST_SAMPLES)
                return error_set(error, "the values of %s add up to more than 2^63",
                                 kinds_at(&file->named.kinds, event)->name);
        }
        file->negative_values += sample->value[columns->weight] < 0;
    }
    return true;
}

static void add_cells(struct pprof_source *file, const Pprof__Sample *sample,
                      const struct sample_labels *labels, struct callchain callchain,
                      struct profile *profile)
{
    uint32_t task =
        named_source_task(&file->named, profile,
                          &(struct named_task){
                              .thread_serial = (uint64_t)(labels->thread_serial ?: labels->tid),
                              .process_serial = (uint64_t)(labels->process_serial ?: labels->pid),
                              .pid = (int32_t)labels->pid,
                              .tid = (int32_t)labels->tid,
                              .name = labels->comm,
                              .process_name = labels->process ?: labels->comm,
                              .cgroup = labels->cgroup,
                          });
    uint32_t detail = 0;
    if (labels->other_fields)
        detail = DETAIL_OTHER;
    else if (labels->detail.fields[0])
        detail = details_add(&profile->details, &labels->detail);
    for (unsigned event = 0; event < profile->source->event_count; event++) {
        const struct event_kind *kind = &profile->source->events[event];
        uint64_t samples = (uint64_t)MAX(sample->value[file->columns[event].samples], 0),
                 weight = (uint64_t)MAX(sample->value[file->columns[event].weight], 0);
        struct cell cell =
            cell_make(task, (unsigned)CLAMP(labels->cpu, 0, CPU_UNKNOWN), event, callchain,
                      kind->detail == DETAIL_STATE
                          ? (uint32_t)CLAMP(labels->state, STATE_RUNNING, STATE_BLOCKED)
                          : detail);
        if (cell_is_time_running(kind, &cell))
            weight = (uint64_t)MAX(labels->running, 0);
        if (kind->tracks_time && !kind->is_clock)
            cell.detail = (detail | cpu_time_encode((uint64_t)MAX(labels->cpu_time, 0))) &
                          LOW_BITS(CELL_DETAIL_BITS);
        if (kind->detail == DETAIL_LATENCY)
            cell = cell_with_latency(cell, (uint64_t)MAX(labels->longest, 0));
        if (samples || weight)
            cells_add(&profile->store.cells, cell, samples, weight);
        profile->store.open.tallies[TALLY_ACTIVITY] += event ? 0 : weight;
    }
    profile->store.open.tallies[TALLY_STACKS] += callchain.callers != 0;
}

static bool keeps_first_event(const struct pprof_source *file)
{
    return file->columns[0].samples == 0;
}

static bool read_sample(struct pprof_source *file, struct cursor body, struct profile *profile,
                        struct error *error)
{
    Pprof__Sample *sample = pprof__sample__unpack(NULL, body.left, body.at);
    struct callchain callchain = {0};
    bool sound;
    if (!sample || sample->n_value != file->tables->n_sample_type)
        sound = error_set(error, "a sample is damaged");
    else
        sound = add_to_sums(file, sample, error) &&
                read_stack(file, sample, &profile->stacks, &callchain, error);
    if (sample && sound) {
        struct sample_labels labels = read_labels(file, sample, &profile->details);
        manifest_seal_until(file->manifest, &file->sealed, (uint64_t)MAX(labels.time, 0),
                            keeps_first_event(file), profile);
        add_cells(file, sample, &labels, callchain, profile);
    }
    pprof__sample__free_unpacked(sample, NULL);
    return sound;
}

/* The second reading. */
static bool read_samples(struct pprof_source *file, struct profile *profile, struct error *error)
{
    struct contents *contents = file->named.contents;
    contents_rewind(contents);
    for (struct cursor in; (in = contents_peek(contents, LONGEST_HEAD)).left;) {
        struct field_head head = head_of(in);
        const uint8_t *field =
            head.number && head.body_size <= MAX_TABLES ? take_field(contents, &head) : NULL;
        if (!field)
            return report_damage(file, error);
        if (head.number == FIELD_SAMPLE &&
            !(read_sample(file, cursor_over(field + head.size, head.body_size), profile, error) &&
              named_source_fits(&file->named, profile, error)))
            return false;
    }
    return true;
}

static bool add_frames(struct pprof_source *file, struct profile *profile, struct error *error)
{
    Pprof__Location *const *locations = file->tables->location;
    size_t count = file->tables->n_location;
    file->plain_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const char *trouble = NULL;
    bool fits = true;
    for (size_t i = 0; fits && i < count; i++) {
        if (i % LOCATIONS_AT_ONCE == 0 && !trouble) {
            g_hash_table_remove_all(file->plain_names);
            trouble = demangle_names(file, locations + i, MIN(LOCATIONS_AT_ONCE, count - i));
        }
        add_frame(file, locations[i], &profile->stacks);
        fits = named_source_fits(&file->named, profile, error);
    }
    g_clear_pointer(&file->plain_names, g_hash_table_unref);
    helper_stop();
    if (trouble)
        notes_add(profile->notes, text_new("helper failed"),
                  text_format("some names are still mangled: the helper process %s", trouble),
                  "open the file again");
    return fits;
}

static bool fill(struct source *source, struct ingest *ingest, struct error *error)
{
    struct pprof_source *file = (struct pprof_source *)source;
    struct profile *profile = named_source_begin(&file->named, ingest);
    if (!add_frames(file, profile, error) || !read_samples(file, profile, error))
        return named_source_blame(&file->named, error);
    if (file->negative_values)
        notes_add(profile->notes, text_new("negative"),
                  text_format("%lu values are negative, as in a difference of two profiles, and "
                              "count as 0",
                              file->negative_values),
                  "to compare two profiles, give one to -i and the other to --baseline");
    manifest_add_notes(file->manifest, profile);
    manifest_seal_until(file->manifest, &file->sealed, FOREVER, keeps_first_event(file), profile);
    if (!cells_are_empty(&profile->store.cells) || !profile->store.slices->len)
        store_seal(&profile->store,
                   profile_now(profile) + (source->is_timeless
                                               ? SECOND
                                               : (uint64_t)CLAMP(file->tables->duration_nanos, 1,
                                                                 (int64_t)(FOREVER / 2))));
    return named_source_finish(&file->named, error);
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

struct source *pprof_open(const struct input_request *request, struct contents *contents,
                          struct error *error)
{
    struct pprof_source *file = g_new0(struct pprof_source, 1);
    named_source_init(&file->named, request, contents);
    file->named.source.fill = fill;
    file->named.source.destroy = destroy;
    file->functions = g_hash_table_new(NULL, NULL);
    file->mappings = g_hash_table_new(NULL, NULL);
    file->frames = g_hash_table_new(NULL, NULL);
    if (unpack_tables(file, error) && describe(file, request, error))
        return named_source_ready(&file->named);
    named_source_blame(&file->named, error);
    destroy(&file->named.source);
    return NULL;
}
