/* A pprof file as a source: its types of value become events, and its samples cells. */
#include "engine/formats/manifest.h"
#include "engine/formats/pprof.h"
#include "engine/formats/pprof_frames.h"
#include "engine/formats/pprof_processes.h"
#include "engine/store/cell_detail.h"
#include "engine/store/stack_view.h"
#include "engine/store/wait_details.h"

/* Where an event's two numbers are among a sample's values. */
struct columns {
    size_t samples, weight;
};

struct pprof_source {
    struct named_source named;
    struct pprof_tables tables;
    struct json_object *manifest; /* NULL for another tool's file */
    struct columns columns[MAX_EVENTS];
    uint64_t sums[2 * MAX_EVENTS]; /* of each column */
    uint64_t negative_values;      /* how many were met */
    GHashTable *frames;            /* by the ids of their locations; NULL until it is filled */
    GHashTable *identities;        /* by serial number, while it is being filled */
    size_t sealed;
};

static const char *type_name(const struct pprof_source *file, size_t column)
{
    return pprof_string(&file->tables, file->tables.message->sample_type[column]->type);
}

static bool has_unit(const struct pprof_source *file, size_t column, const char *unit)
{
    return g_str_equal(pprof_string(&file->tables, file->tables.message->sample_type[column]->unit),
                       unit);
}

static void add_foreign_event(struct pprof_source *file, struct columns columns)
{
    file->columns[file->named.kinds.events->len] = columns;
    struct event_kind *kind = kinds_add(&file->named.kinds, type_name(file, columns.weight),
                                        &(struct perf_event_attr){.type = PERF_TYPE_MAX}, NULL);
    kind->is_clock = kind->tracks_time = g_str_equal(kind->name, "cpu") &&
                                         has_unit(file, columns.weight, "nanoseconds") &&
                                         file->tables.message->duration_nanos > 0;
    kind->period = kind->is_clock ? (uint64_t)MAX(file->tables.message->period, 0) : 0;
    kind->has_bytes = has_unit(file, columns.weight, "bytes");
    kind->has_amounts = columns.samples != columns.weight &&
                        !g_str_equal(type_name(file, columns.samples), "samples");
}

/* A count followed by a measure of the same samples, as in Go's profiles, is one event. */
static bool describe_foreign(struct pprof_source *file, const struct input_request *request,
                             struct error *error)
{
    size_t count = file->tables.message->n_sample_type;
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
    file->named.source.is_timeless = file->tables.message->duration_nanos <= 0;
    return true;
}

static bool describe_own_file(struct pprof_source *file, const struct input_request *request,
                              struct error *error)
{
    const char *names[MAX_EVENTS];
    bool picked[MAX_EVENTS];
    size_t count = manifest_event_names(file->manifest, names);
    if (2 * count != file->tables.message->n_sample_type)
        return error_set(error, "its events do not match its values");
    if (!input_pick_events(request, names, count, picked, error))
        return false;
    manifest_add_events(file->manifest, picked, &file->named.kinds);
    manifest_describe(file->manifest, &file->named.source);
    file->named.source.hosts = manifest_hosts(file->manifest);
    for (size_t i = 0, event = 0; i < count; i++)
        if (picked[i])
            file->columns[event++] = (struct columns){2 * i, 2 * i + 1};
    return true;
}

/* That which the file names, and otherwise the last, as in pprof. */
static size_t default_event(const struct pprof_source *file)
{
    const char *name = pprof_string(&file->tables, file->tables.message->default_sample_type);
    size_t count = file->named.kinds.events->len;
    for (size_t event = 0; *name && event < count; event++)
        if (g_str_equal(name, type_name(file, file->columns[event].weight)) ||
            g_str_equal(name, type_name(file, file->columns[event].samples)))
            return event;
    return file->manifest ? 0 : count - 1;
}

static bool read_manifest(struct pprof_source *file, struct error *error)
{
    for (size_t i = 0; i < file->tables.message->n_comment; i++) {
        const char *comment = pprof_string(&file->tables, file->tables.message->comment[i]);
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
    for (size_t i = 0; i < file->tables.message->n_sample_type; i++)
        named_source_charge_text(&file->named, type_name(file, i));
    if (!named_source_fits(&file->named, NULL, error) || !read_manifest(file, error))
        return false;
    bool is_described = file->manifest ? describe_own_file(file, request, error)
                                       : describe_foreign(file, request, error);
    if (!is_described)
        return false;
    file->named.source.wall_start = (uint64_t)MAX(file->tables.message->time_nanos, 0);
    file->named.source.default_event = default_event(file);
    return true;
}

/* What a sample's labels say. */
struct sample_labels {
    const char *comm, *process, *cgroup, *user, *lineage, *host;
    int64_t time, pid, tid, thread_serial, process_serial, cpu, state, longest, running, cpu_time,
        other_fields, idle, ongoing;
    struct detail detail;
};

static void read_field_label(const struct pprof_source *file, const Pprof__Label *label,
                             struct details *details, struct sample_labels *labels)
{
    const struct field *field =
        kinds_field(&file->named.kinds, pprof_string(&file->tables, label->key) + strlen("field."));
    size_t free = 0;
    while (free < MAX_TRACKED_FIELDS && labels->detail.fields[free])
        free++;
    if (!field || free == MAX_TRACKED_FIELDS)
        return;
    labels->detail.fields[free] = field->number;
    /* Version 0.1.0 saved a path argument as its address. */
    g_autofree char *address =
        label->num && field->is_text ? g_strdup_printf("0x%lx", (uint64_t)label->num) : NULL;
    labels->detail.values[free] =
        field->is_text
            ? details_keep_text(details, address ?: pprof_string(&file->tables, label->str))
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
        {"user", .text = &labels.user},
        {"host", .text = &labels.host},
        {"lineage", .text = &labels.lineage},
        {"pid", .number = &labels.pid},
        {"tid", .number = &labels.tid},
        {"thread_serial", .number = &labels.thread_serial},
        {"process_serial", .number = &labels.process_serial},
        {"cpu", .number = &labels.cpu},
        {"state", .number = &labels.state},
        {"longest", .number = &labels.longest},
        {"cpu_time", .number = &labels.cpu_time},
        {"running", .number = &labels.running},
        {"idle", .number = &labels.idle},
        {"ongoing", .number = &labels.ongoing},
        {"other_fields", .number = &labels.other_fields},
    };
    for (size_t place = 0; place < sample->n_label; place++) {
        const Pprof__Label *label = sample->label[place];
        const char *key = pprof_string(&file->tables, label->key);
        size_t i = 0;
        while (i < G_N_ELEMENTS(known) &&
               (*key != *known[i].key || !g_str_equal(key, known[i].key)))
            i++;
        if (i < G_N_ELEMENTS(known) && known[i].text)
            *known[i].text = pprof_string(&file->tables, label->str);
        else if (i < G_N_ELEMENTS(known))
            *known[i].number = label->num;
        else if (g_str_has_prefix(key, "field."))
            read_field_label(file, label, details, &labels);
    }
    return labels;
}

static bool read_stack(const struct pprof_source *file, const Pprof__Sample *sample,
                       struct stacks *stacks, struct callchain *callchain, struct error *error)
{
    bool is_whole = file->manifest && sample->n_whole_location_id;
    const uint64_t *locations = is_whole ? sample->whole_location_id : sample->location_id;
    size_t count = is_whole ? sample->n_whole_location_id : sample->n_location_id;
    /* The native frames and a runtime's each have the limit to themselves. */
    if (count > (is_whole ? 2 : 1) * LARGEST_MAX_STACK + 1)
        return error_set(error, "a stack exceeds the limit of %d frames", LARGEST_MAX_STACK);
    *callchain = (struct callchain){
        count ? 0 : stacks_named_frame(stacks, "[unknown]", "[no stack]", 0, CODE_UNKNOWN), 0};
    for (size_t i = count; i-- > 0;) {
        uint32_t frame =
            GPOINTER_TO_UINT(g_hash_table_lookup(file->frames, GSIZE_TO_POINTER(locations[i])));
        if (!frame)
            return error_set(error, "a sample refers to a location that is not there");
        if (is_whole && sample->is_flat && count == 2 && i == 0)
            *callchain =
                (struct callchain){frame, stacks_push(stacks, STACK_FLAT, callchain->frame)};
        else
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

/* NULL if the file does not tell. */
static struct identity *read_identity(struct pprof_source *file, const struct sample_labels *labels)
{
    if (labels->lineage && file->manifest)
        file->named.charged +=
            lineage_read(labels->lineage, file->identities, file->named.source.start, 0);
    return g_hash_table_lookup(file->identities, GSIZE_TO_POINTER(labels->process_serial));
}

static void add_cells(struct pprof_source *file, const Pprof__Sample *sample,
                      const struct sample_labels *labels, struct callchain callchain,
                      struct profile *profile)
{
    struct identity *identity = read_identity(file, labels);
    g_autoptr(Text) host = labels->host ? text_new(labels->host) : NULL;
    uint32_t task = named_source_task(
        &file->named, profile,
        &(struct named_task){
            .thread_serial = (uint64_t)(labels->thread_serial ?: labels->tid),
            .process_serial = (uint64_t)(labels->process_serial ?: labels->pid),
            .pid = (int32_t)labels->pid,
            .tid = (int32_t)labels->tid,
            .name = labels->comm,
            .process_name = labels->process ?: labels->comm,
            .cgroup = labels->cgroup,
            .identity = identity,
            .host = host,
            .user_changes = lineage_find_user(identity, labels->user, &file->named.charged),
        });
    uint32_t detail = 0;
    if (labels->other_fields)
        detail = DETAIL_OTHER;
    else if (labels->detail.fields[0] && labels->state)
        detail = wait_details_add(&profile->details, labels->detail);
    else if (labels->detail.fields[0])
        detail = details_add(&profile->details, &labels->detail);
    for (unsigned event = 0; event < profile->source->event_count; event++) {
        const struct event_kind *kind = &profile->source->events[event];
        uint64_t samples = (uint64_t)MAX(sample->value[file->columns[event].samples], 0),
                 weight = (uint64_t)MAX(sample->value[file->columns[event].weight], 0);
        const struct cell_facts facts = {.state = (uint64_t)MAX(labels->state, 0),
                                         .longest = (uint64_t)MAX(labels->longest, 0),
                                         .cpu_time = (uint64_t)MAX(labels->cpu_time, 0),
                                         .is_idle = labels->idle,
                                         .is_ongoing = labels->ongoing};
        struct cell cell = cell_with_facts(
            kind,
            cell_make(task, (unsigned)CLAMP(labels->cpu, 0, CPU_UNKNOWN), event, callchain, detail),
            facts);
        if (cell_is_time_running(kind, &cell))
            weight = (uint64_t)MAX(labels->running, 0);
        if (samples || weight)
            cells_add(&profile->store.cells, cell, samples, weight);
        profile->store.open.tallies[TALLY_ACTIVITY] += event ? 0 : weight;
    }
    profile->store.open.tallies[TALLY_STACKS] +=
        !stacks_is_flat(&profile->stacks, callchain.callers);
}

static bool keeps_first_event(const struct pprof_source *file)
{
    return file->columns[0].samples == 0;
}

struct filling {
    struct pprof_source *file;
    struct profile *profile;
};

static bool read_sample(void *context, struct cursor body, struct error *error)
{
    const struct filling *filling = context;
    struct pprof_source *file = filling->file;
    struct profile *profile = filling->profile;
    Pprof__Sample *sample = pprof__sample__unpack(NULL, body.left, body.at);
    struct callchain callchain = {0};
    bool sound;
    if (!sample || sample->n_value != file->tables.message->n_sample_type)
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
    return sound && named_source_fits(&file->named, profile, error);
}

static bool fill(struct source *source, struct ingest *ingest, struct error *error)
{
    struct pprof_source *file = (struct pprof_source *)source;
    struct profile *profile = named_source_begin(&file->named, ingest);
    file->frames = pprof_frames_add(&file->tables, file->manifest, &file->named, profile, error);
    struct filling filling = {.file = file, .profile = profile};
    file->identities = lineage_table_new();
    bool is_read =
        file->frames && pprof_each_sample(file->named.contents, read_sample, &filling, error);
    g_clear_pointer(&file->identities, g_hash_table_unref);
    if (!is_read)
        return named_source_blame(&file->named, error);
    if (file->negative_values)
        notes_add(profile->notes, text_new("negative"),
                  text_format("%lu values are negative, as in a difference of two profiles, and "
                              "count as 0",
                              file->negative_values),
                  "to compare two profiles, give one to -i and the other to --baseline");
    manifest_add_notes(file->manifest, profile->notes);
    manifest_seal_until(file->manifest, &file->sealed, FOREVER, keeps_first_event(file), profile);
    if (!cells_are_empty(&profile->store.cells) || !profile->store.slices->len)
        store_seal(&profile->store,
                   profile_now(profile) +
                       (source->is_timeless ? SECOND
                                            : (uint64_t)CLAMP(file->tables.message->duration_nanos,
                                                              1, (int64_t)(FOREVER / 2))));
    return named_source_finish(&file->named, error);
}

static void destroy(struct source *source)
{
    struct pprof_source *file = (struct pprof_source *)source;
    json_object_put(file->manifest);
    g_clear_pointer(&file->frames, g_hash_table_unref);
    pprof_tables_destroy(&file->tables);
    named_source_destroy(source);
}

struct source *pprof_open(const struct input_request *request, struct contents *contents,
                          struct error *error)
{
    struct pprof_source *file = g_new0(struct pprof_source, 1);
    named_source_init(&file->named, request, contents);
    file->named.source.fill = fill;
    file->named.source.destroy = destroy;
    if (pprof_tables_read(&file->tables, &file->named, error) && describe(file, request, error))
        return named_source_ready(&file->named);
    named_source_blame(&file->named, error);
    destroy(&file->named.source);
    return NULL;
}
