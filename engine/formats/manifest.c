#include "engine/formats/manifest.h"

#include "engine/formats/pprof.h"
#include "engine/host/cpu_map.h"
#include "engine/model/device_names.h"

enum { LARGEST_COUNT_EXPONENT = 500 };

/* The file names these, so that the order of the enums is free to change. */
static const char *const tally_names[TALLIES] = {[TALLY_LOST] = "lost",
                                                 [TALLY_LOST_TRACKING] = "lost_tracking",
                                                 [TALLY_THROTTLES] = "throttled",
                                                 [TALLY_BRIEF_THREADS] = "brief_threads",
                                                 [TALLY_UNTIMED] = "untimed",
                                                 [TALLY_THINNED] = "thinned",
                                                 [TALLY_STACKS] = "stacks",
                                                 [TALLY_UNWATCHED] = "unwatched_ms",
                                                 [TALLY_UNFOLLOWED] = "unfollowed_ms",
                                                 [TALLY_FLAT] = "flat",
                                                 [TALLY_COARSE] = "coarse",
                                                 [TALLY_HEAP_SAMPLED] = "heap_sampled",
                                                 [TALLY_FORGOTTEN_BLOCKS] = "forgotten_blocks",
                                                 [TALLY_UNFOLLOWED_BLOCKS] = "unfollowed_blocks",
                                                 [TALLY_HEAP_TIME] = "heap_us",
                                                 [TALLY_HEAP_PARTLY_WATCHED] =
                                                     "heap_partly_watched_us",
                                                 [TALLY_HEAP_UNWATCHED] = "heap_unwatched_us",
                                                 [TALLY_ACTIVITY] = "activity"};
static const char *const machine_names[MACHINE_FIGURES] = {
    [MACHINE_MEMORY] = "memory",
    [MACHINE_MEMORY_USED] = "memory_used",
    [MACHINE_SWAP] = "swap",
    [MACHINE_SWAP_USED] = "swap_used",
    [MACHINE_LOAD_1] = "load_1",
    [MACHINE_LOAD_5] = "load_5",
    [MACHINE_LOAD_15] = "load_15",
    [MACHINE_USER] = "user",
    [MACHINE_KERNEL] = "kernel",
    [MACHINE_IDLE] = "idle",
    [MACHINE_IO_WAIT] = "iowait",
    [MACHINE_STOLEN] = "stolen",
    [MACHINE_CPU_PRESSURE] = "cpu_pressure",
    [MACHINE_MEMORY_PRESSURE] = "memory_pressure",
    [MACHINE_IO_PRESSURE] = "io_pressure",
    [MACHINE_PRESSURE_TIME] = "pressure_time"};
static const char *const kind_names[] = {[CODE_USER] = "user",
                                         [CODE_KERNEL] = "kernel",
                                         [CODE_JIT] = "jit",
                                         [CODE_UNKNOWN] = "unknown",
                                         [CODE_RUNTIME] = "runtime"};
static const char *const role_names[] = {
    [ROLE_NONE] = "",        [ROLE_CYCLES] = "cycles", [ROLE_INSTRUCTIONS] = "instructions",
    [ROLE_ENTRY] = "entry",  [ROLE_EXIT] = "exit",     [ROLE_BYTES] = "bytes",
    [ROLE_ERRORS] = "errors"};
static const char *const holding_names[] = {
    [HOLDS_NOTHING] = "", [HOLDS_PAGES] = "pages", [HOLDS_BLOCKS] = "blocks"};
static const char *const failure_names[NAME_FAILURES] = {[NAME_FOUND] = "",
                                                         [NAME_UNMAPPED] = "unmapped",
                                                         [NAME_GONE] = "gone",
                                                         [NAME_DENIED] = "denied",
                                                         [NAME_CORRUPT] = "corrupt",
                                                         [NAME_STRIPPED] = "stripped",
                                                         [NAME_RESTRICTED] = "restricted",
                                                         [NAME_OTHER_KERNEL] = "other_kernel",
                                                         [NAME_GENERATED] = "generated",
                                                         [NAME_HELPER_FAILED] = "helper_failed",
                                                         [NAME_NO_LINES] = "no_lines"};

static void put_number(struct json_object *object, const char *name, uint64_t number)
{
    if (number)
        json_object_object_add(object, name, json_object_new_int64((int64_t)number));
}

static void put_string(struct json_object *object, const char *name, const char *string)
{
    if (string && *string)
        json_object_object_add(object, name, json_object_new_string(string));
}

/* Adds an object to the list of that name. */
static struct json_object *put_item(struct json_object *object, const char *list)
{
    struct json_object *item = json_object_new_object();
    if (!json_object_object_get(object, list))
        json_object_object_add(object, list, json_object_new_array());
    json_object_array_add(json_object_object_get(object, list), item);
    return item;
}

static void put_event(struct json_object *item, const struct event_kind *kind)
{
    put_string(item, "name", kind->name);
    put_number(item, "frequency", kind->frequency);
    put_number(item, "period", kind->period);
    put_number(item, "is_clock", kind->is_clock);
    put_number(item, "tracks_time", kind->tracks_time);
    put_number(item, "has_cpu_time", kind->tracks_time && !kind->is_clock);
    put_number(item, "is_off_cpu", kind->detail == DETAIL_STATE);
    put_number(item, "is_derived", kind->is_derived);
    put_number(item, "topic", kind->topic);
    put_number(item, "has_own_stacks", kind->has_own_stacks);
    put_number(item, "has_bytes", kind->has_bytes);
    put_string(item, "holds", holding_names[kind->holds]);
    put_number(item, "has_amounts", kind->has_amounts);
    put_number(item, "count_exponent", (uint64_t)(int64_t)kind->count_exponent);
    put_number(item, "weighs_time", kind->weighs_time);
    put_string(item, "role", kind->detail == DETAIL_LATENCY ? "latency" : role_names[kind->role]);
    put_string(item, "weight", kind->weight ? kind->weight->name : NULL);
    put_string(item, "format", kind->tracepoint_text);
}

/* The other fields are in the formats of their tracepoints. */
static void put_derived_fields(struct json_object *event_item, const struct source *source,
                               size_t event)
{
    for (size_t i = 0; source->fields && i < source->fields->len; i++) {
        const struct field *field = source->fields->pdata[i];
        if (!field->places[event].is_derived)
            continue;
        struct json_object *item = put_item(event_item, "fields");
        put_string(item, "name", field->name);
        put_number(item, "is_text", field->is_text);
        put_number(item, "is_signed", field->is_signed);
        put_number(item, "is_syscall", field->is_syscall);
    }
}

static void put_slice(struct json_object *item, const struct slice *slice, uint64_t start)
{
    put_number(item, "end", slice->end - start);
    for (size_t i = 0; i < TALLIES; i++)
        put_number(item, tally_names[i], slice->tallies[i]);
    for (size_t i = 0; i < MACHINE_FIGURES; i++)
        put_number(item, machine_names[i], slice->machine.figures[i]);
    g_autoptr(GString) loads = g_string_new(NULL);
    for (const struct load *load = slice->loads; load && load < slice->loads + slice->load_count;
         load++)
        g_string_append_printf(loads, "%lu %lu %lu %lu ", load->user, load->kernel, load->idle,
                               load->stolen);
    put_string(item, "loads", loads->str);
}

/* A file has as much of the spike as lies in its range. */
static void put_spike(struct json_object *manifest, const struct snapshot *snapshot)
{
    const struct spike *spike = snapshot->query.spike ?: &snapshot->source->spike;
    uint64_t to = MIN(spike->to, snapshot->to);
    if (!*spike->condition || to <= MAX(spike->from, snapshot->from))
        return;
    struct json_object *item = put_item(manifest, "triggers");
    put_string(item, "condition", spike->condition);
    put_number(item, "calm_from", clock_span(snapshot->from, spike->calm_from));
    put_number(item, "from", clock_span(snapshot->from, spike->from));
    put_number(item, "to", to - snapshot->from);
}

static void put_device(void *manifest, uint32_t device, const char *name)
{
    struct json_object *item = put_item(manifest, "devices");
    put_number(item, "number", device);
    put_string(item, "name", name);
}

static void put_source(struct json_object *manifest, const struct source *source)
{
    g_autoptr(Text) host = text_new(source->host), target = text_new(source->target);
    put_number(manifest, "version", MANIFEST_VERSION);
    put_string(manifest, "host", host->chars);
    put_string(manifest, "target", target->chars);
    json_object_object_add(manifest, "machine", json_object_new_int64(source->machine));
    put_number(manifest, "is_timeless", source->is_timeless);
    put_number(manifest, "roots_are_threads", source->roots_are_threads);
    if (source->kinds)
        device_names_visit(source->kinds->devices, put_device, manifest);
    put_number(manifest, "is_whole_machine", source->is_whole_machine);
    for (char **name = source->hosts; name && *name; name++)
        put_string(put_item(manifest, "hosts"), "name", *name);
    for (size_t i = 0; i < source->event_count; i++) {
        struct json_object *item = put_item(manifest, "events");
        put_event(item, &source->events[i]);
        put_derived_fields(item, source, i);
    }
}

static void put_notes(struct json_object *manifest, const GArray *notes)
{
    for (size_t i = 0; i < notes->len; i++) {
        struct json_object *item = put_item(manifest, "notes");
        put_string(item, "brief", notes_at(notes, i)->brief->chars);
        put_string(item, "text", notes_at(notes, i)->text->chars);
        put_string(item, "remedy", notes_at(notes, i)->remedy->chars);
    }
}

/* Frees the manifest. */
static char *text_of(const char *prefix, struct json_object *manifest)
{
    char *text =
        g_strconcat(prefix, json_object_to_json_string_ext(manifest, JSON_C_TO_STRING_PLAIN), NULL);
    json_object_put(manifest);
    return text;
}

char *manifest_write(const struct snapshot *snapshot, const GPtrArray *mappings)
{
    const struct archive *archive = snapshot->archive;
    struct json_object *manifest = json_object_new_object();
    put_source(manifest, snapshot->source);
    put_number(manifest, "is_whole_run",
               source_is_whole_run(snapshot->source) && snapshot->ending && snapshot->from == 0 &&
                   snapshot->to == snapshot->now);
    put_spike(manifest, snapshot);
    for (size_t i = 0; i < archive->slice_count; i++)
        put_slice(put_item(manifest, "slices"), &archive->slices[i], snapshot->from);
    put_notes(manifest, archive->notes);
    for (size_t i = 0; i < mappings->len; i++) {
        const struct frame *frame = mappings->pdata[i];
        struct json_object *item = put_item(manifest, "mappings");
        put_string(item, "kind", kind_names[frame->kind]);
        put_string(item, "gap", failure_names[frame->naming.failure]);
        put_number(item, "is_machinery", frame->is_machinery);
    }
    return text_of(MANIFEST_PREFIX, manifest);
}

char *manifest_write_source(const struct source *source)
{
    struct json_object *manifest = json_object_new_object();
    put_source(manifest, source);
    put_number(manifest, "follows_threads", source->follows_threads);
    return text_of("", manifest);
}

char *manifest_write_slice(const struct slice *slice, const GArray *notes)
{
    struct json_object *manifest = json_object_new_object();
    put_slice(put_item(manifest, "slices"), slice, slice->end);
    put_number(manifest, "has_notes", notes != NULL);
    if (notes)
        put_notes(manifest, notes);
    return text_of("", manifest);
}

const char *manifest_kind_name(enum code_kind kind)
{
    return kind_names[kind];
}

const char *manifest_failure_name(uint8_t failure)
{
    return failure_names[failure];
}

/* Whatever is missing or of the wrong type reads as 0, "" or NULL. */

static uint64_t number(struct json_object *object, const char *name)
{
    int64_t value = json_object_get_int64(json_object_object_get(object, name));
    return (uint64_t)CLAMP(value, 0, (int64_t)(FOREVER / 2));
}

static const char *string(struct json_object *object, const char *name)
{
    return json_object_get_string(json_object_object_get(object, name)) ?: "";
}

static struct json_object *item_at(struct json_object *object, const char *name, size_t index)
{
    struct json_object *list = json_object_object_get(object, name);
    return json_object_is_type(list, json_type_array) ? json_object_array_get_idx(list, index)
                                                      : NULL;
}

/* The first for a word that is not among the names. */
static unsigned index_among(const char *word, const char *const *names, unsigned count)
{
    while (--count && !g_str_equal(names[count], word)) {
    }
    return count;
}

static unsigned choice(struct json_object *object, const char *name, const char *const *names,
                       unsigned count)
{
    return index_among(string(object, name), names, count);
}

enum code_kind manifest_kind_named(const char *name)
{
    return index_among(name, kind_names, G_N_ELEMENTS(kind_names));
}

uint8_t manifest_failure_named(const char *name)
{
    return (uint8_t)index_among(name, failure_names, NAME_FAILURES);
}

uint64_t manifest_cost(const char *text)
{
    /* What json-c takes for each, and what a note or a load made of them does. */
    enum { OBJECT = 1024, ARRAY = 512, VALUE = 192, CHARACTER = 12 };
    uint64_t cost = 0;
    for (; *text; text++) {
        if (*text == '{')
            cost += OBJECT;
        else if (*text == '[')
            cost += ARRAY;
        else if (*text == ',')
            cost += VALUE;
        else
            cost += CHARACTER;
    }
    return cost;
}

struct json_object *manifest_parse(const char *text, struct error *error)
{
    struct json_object *manifest = json_tokener_parse(text + strlen(MANIFEST_PREFIX));
    uint64_t version = number(manifest, "version");
    if (version > MANIFEST_VERSION)
        error_set(error, "it is a snapshot of version %lu, from a later viewer", version);
    else if (!version || !item_at(manifest, "events", 0) ||
             item_at(manifest, "events", MAX_EVENTS) || !item_at(manifest, "slices", 0))
        error_set(error, "its description of events and times is damaged");
    else
        return manifest;
    json_object_put(manifest);
    return NULL;
}

size_t manifest_event_names(struct json_object *manifest, const char *names[MAX_EVENTS])
{
    size_t count = 0;
    for (struct json_object *item;
         count < MAX_EVENTS && (item = item_at(manifest, "events", count)); count++)
        names[count] = string(item, "name");
    return count;
}

static struct spike read_spike(struct json_object *manifest)
{
    struct json_object *item = item_at(manifest, "triggers", 0);
    struct spike spike = {.calm_from = number(item, "calm_from"),
                          .from = number(item, "from"),
                          .to = number(item, "to")};
    if (spike.calm_from > spike.from || spike.from >= spike.to)
        return (struct spike){0};
    g_strlcpy(spike.condition, string(item, "condition"), sizeof spike.condition);
    g_strcanon(spike.condition, G_CSET_a_2_z G_CSET_DIGITS "<>.+-", '?');
    return spike;
}

/* Gives them to the latest event. */
static void read_derived_fields(struct json_object *event_item, struct kinds *kinds)
{
    struct json_object *item;
    for (size_t i = 0; i < MAX_TRACKED_FIELDS && (item = item_at(event_item, "fields", i)); i++) {
        g_autofree char *name = g_strndup(string(item, "name"), 64);
        g_strcanon(name, G_CSET_a_2_z G_CSET_DIGITS "._", '_');
        const struct field *derived =
            kinds_derive_field(kinds, kinds->events->len - 1, name, number(item, "is_text"));
        if (!derived || derived->is_text)
            continue;
        struct field *field = kinds_field(kinds, derived->name);
        field->is_signed |= number(item, "is_signed") != 0;
        field->is_syscall |= number(item, "is_syscall") != 0;
    }
}

size_t manifest_event_topic(struct json_object *manifest, size_t event)
{
    return number(item_at(manifest, "events", event), "topic");
}

void manifest_add_events(struct json_object *manifest, const bool picked[], struct kinds *kinds)
{
    struct json_object *item;
    const char *weight = "";
    for (size_t i = 0; i < MAX_EVENTS && (item = item_at(manifest, "events", i)); i++) {
        if (!picked[i])
            continue;
        struct event_kind *kind =
            kinds_add(kinds, string(item, "name"), &(struct perf_event_attr){.type = PERF_TYPE_MAX},
                      *string(item, "format") ? string(item, "format") : NULL);
        kind->frequency = number(item, "frequency");
        kind->period = number(item, "period");
        kind->is_clock = number(item, "is_clock");
        kind->tracks_time = kind->is_clock || number(item, "has_cpu_time");
        if (number(item, "is_off_cpu"))
            kind->detail = DETAIL_STATE;
        else if (g_str_equal(string(item, "role"), "latency"))
            kind->detail = DETAIL_LATENCY;
        kind->is_derived = kind->detail != DETAIL_FIELDS || number(item, "is_derived");
        kind->weighs_time = kind->detail != DETAIL_FIELDS || number(item, "weighs_time");
        kind->topic = (uint16_t)MIN(number(item, "topic"), MAX_EVENTS - 1);
        kind->has_own_stacks = number(item, "has_own_stacks");
        kind->has_bytes = number(item, "has_bytes");
        kind->holds = choice(item, "holds", holding_names, G_N_ELEMENTS(holding_names));
        kind->has_amounts = number(item, "has_amounts");
        int64_t exponent = json_object_get_int64(json_object_object_get(item, "count_exponent"));
        kind->count_exponent =
            (int)CLAMP(exponent, -LARGEST_COUNT_EXPONENT, LARGEST_COUNT_EXPONENT);
        kind->role = choice(item, "role", role_names, G_N_ELEMENTS(role_names));
        read_derived_fields(item, kinds);
        weight = *weight ? weight : string(item, "weight");
    }
    if (*weight)
        kinds_weigh_by(kinds, weight, &(struct error){0});
    for (size_t i = 0; (item = item_at(manifest, "devices", i)); i++)
        device_names_add(kinds->devices, (uint32_t)number(item, "number"), string(item, "name"));
}

void manifest_describe(struct json_object *manifest, struct source *source)
{
    source->host = string(manifest, "host");
    source->target = string(manifest, "target");
    if (json_object_object_get(manifest, "machine"))
        source->machine = (unsigned)number(manifest, "machine");
    source->spike = read_spike(manifest);
    source->is_timeless = number(manifest, "is_timeless");
    source->is_whole_run = number(manifest, "is_whole_run");
    source->roots_are_threads = number(manifest, "roots_are_threads");
    source->is_whole_machine = number(manifest, "is_whole_machine");
    source->follows_threads = number(manifest, "follows_threads");
}

char **manifest_hosts(struct json_object *manifest)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    size_t count = 0;
    for (struct json_object *item; count < MAX_HOSTS && (item = item_at(manifest, "hosts", count));
         count++)
        g_strv_builder_add(names, string(item, "name"));
    return count ? g_strv_builder_end(names) : NULL;
}

void manifest_add_notes(struct json_object *manifest, GArray *notes)
{
    struct json_object *item;
    for (size_t i = 0; (item = item_at(manifest, "notes", i)); i++)
        notes_add(notes, text_new(string(item, "brief")), text_new(string(item, "text")),
                  string(item, "remedy"));
}

/* Version 0.1 took the time of cycles from their number of samples. Their weight takes its place.
 */
static bool is_activity_guessed(struct json_object *manifest)
{
    struct json_object *first = item_at(manifest, "events", 0);
    return number(first, "tracks_time") && !number(first, "is_clock") &&
           !number(first, "has_cpu_time");
}

static struct slice read_slice(struct json_object *item)
{
    struct slice slice = {0};
    for (size_t i = 0; i < TALLIES; i++)
        slice.tallies[i] = number(item, tally_names[i]);
    for (size_t i = 0; i < MACHINE_FIGURES; i++)
        slice.machine.figures[i] = number(item, machine_names[i]);
    GArray *loads = g_array_new(FALSE, FALSE, sizeof(struct load));
    for (char *at = (char *)string(item, "loads");
         g_ascii_isdigit(at[*at == ' ']) && loads->len < MAX_CPUS;) {
        uint64_t ticks[4];
        for (size_t i = 0; i < G_N_ELEMENTS(ticks); i++)
            ticks[i] = g_ascii_strtoull(at, &at, 10);
        const struct load load = {
            .user = ticks[0], .kernel = ticks[1], .idle = ticks[2], .stolen = ticks[3]};
        g_array_append_val(loads, load);
    }
    slice.load_count = loads->len;
    slice.loads = (void *)g_array_free(loads, FALSE);
    return slice;
}

struct slice manifest_read_slice(struct json_object *manifest, bool *has_notes)
{
    *has_notes = number(manifest, "has_notes");
    return read_slice(item_at(manifest, "slices", 0));
}

void manifest_seal_until(struct json_object *manifest, size_t *sealed, uint64_t time,
                         bool keeps_first_event, struct profile *profile)
{
    struct store *store = &profile->store;
    for (struct json_object *item;
         (item = item_at(manifest, "slices", *sealed)) && number(item, "end") <= time; ++*sealed) {
        struct slice slice = read_slice(item);
        for (size_t i = 0; i < TALLIES; i++)
            if (i != TALLY_ACTIVITY || (keeps_first_event && !is_activity_guessed(manifest)))
                store->open.tallies[i] = slice.tallies[i];
        store->open.machine = slice.machine;
        loads_add(&store->open.loads, &store->open.load_count, slice.loads, slice.load_count);
        slice_clear(&slice);
        store_seal(store, MAX(number(item, "end"), store->open.start + 1));
    }
}

void manifest_mapping(struct json_object *manifest, uint64_t id, enum code_kind *kind,
                      uint8_t *failure, bool *is_machinery)
{
    struct json_object *item = item_at(manifest, "mappings", id - 1);
    *kind = item ? choice(item, "kind", kind_names, G_N_ELEMENTS(kind_names)) : *kind;
    *failure = (uint8_t)choice(item, "gap", failure_names, NAME_FAILURES);
    *is_machinery = number(item, "is_machinery");
}
