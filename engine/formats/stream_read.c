#include "engine/formats/stream_read.h"

#include "engine/formats/manifest.h"
#include "engine/formats/pprof_processes.h"
#include "engine/formats/stream_cells.h"
#include "engine/store/wait_details.h"
#include "symbols/partition.h"

/* Of texts that are made from one dictionary. A few strings can be named again and again. */
#define MOST_COST ((uint64_t)128 << 20)

struct stream_reader {
    struct stream_origin origin;
    uint64_t serial_mask; /* sets its threads and processes apart from other connections' */
    GStringChunk *chunk;
    GPtrArray *strings;
    GArray *frames, *stacks, *tasks, *details; /* the profile's ids, by the stream's numbers */
    GHashTable *identities;
    uint64_t cost;
    /* struct known_task, of this connection and of the host's one before it. */
    struct table known, known_before;
};

/* A thread or process that goes on across a new connection keeps its serial, and so its row. */
struct known_task {
    uint64_t key; /* a hash of its ids and its process's name */
    uint64_t serial;
};

static GArray *ids_up_to(uint32_t last_fixed)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t id = 0; id <= last_fixed; id++)
        g_array_append_val(ids, id);
    return ids;
}

static uint32_t *id_at(const GArray *ids, uint64_t number)
{
    assert(number < ids->len);
    return &g_array_index(ids, uint32_t, number);
}

static void add_id(GArray *ids, uint32_t id)
{
    g_array_append_val(ids, id);
}

static void start_numbers(struct stream_reader *reader)
{
    reader->chunk = g_string_chunk_new(4096);
    reader->strings = g_ptr_array_new();
    g_ptr_array_add(reader->strings, g_string_chunk_insert(reader->chunk, ""));
    reader->frames = ids_up_to(0);
    reader->stacks = ids_up_to(STACK_CUT);
    reader->tasks = ids_up_to(0);
    reader->details = ids_up_to(DETAIL_OTHER);
    reader->identities = lineage_table_new();
    reader->cost = 0;
}

static void forget_numbers(struct stream_reader *reader)
{
    g_string_chunk_free(reader->chunk);
    g_ptr_array_unref(reader->strings);
    g_array_unref(reader->frames);
    g_array_unref(reader->stacks);
    g_array_unref(reader->tasks);
    g_array_unref(reader->details);
    g_hash_table_unref(reader->identities);
}

struct stream_reader *stream_reader_new(struct stream_origin origin, struct stream_reader *before)
{
    enum { SERIAL_BITS = 40 };
    struct stream_reader *reader = g_new(struct stream_reader, 1);
    *reader = (struct stream_reader){.origin = origin, .serial_mask = origin.serial << SERIAL_BITS};
    start_numbers(reader);
    table_init(&reader->known, sizeof(uint64_t), sizeof(struct known_task));
    table_init(&reader->known_before, sizeof(uint64_t), sizeof(struct known_task));
    if (before) {
        struct table *latest = before->known.count ? &before->known : &before->known_before;
        struct table empty = reader->known_before;
        reader->known_before = *latest;
        *latest = empty;
    }
    stream_reader_free(before);
    return reader;
}

void stream_reader_free(struct stream_reader *reader)
{
    if (!reader)
        return;
    forget_numbers(reader);
    table_destroy(&reader->known);
    table_destroy(&reader->known_before);
    g_free(reader);
}

/* For a string that a text may be made of. */
static const char *use_string(struct stream_reader *reader, uint32_t number)
{
    const char *string = reader->strings->pdata[number];
    reader->cost += foreign_text_cost(string);
    return string;
}

static struct frame_lines *lines_of(struct stream_reader *reader, const Stream__Frame *message)
{
    struct frame_lines *lines = message->n_lines ? frame_lines_new(message->n_lines / 3) : NULL;
    for (size_t i = 0; i < message->n_lines / 3; i++) {
        const uint32_t *line = message->lines + 3 * i;
        const struct source_place place = {line[0] ? use_string(reader, line[0]) : NULL, NULL,
                                           line[1] ? use_string(reader, line[1]) : NULL,
                                           (int)MIN(line[2], INT_MAX)};
        lines->at[i] = frame_line_from(&place);
    }
    return lines;
}

static uint32_t add_frame(struct stream_reader *reader, struct stacks *stacks,
                          const Stream__Frame *message)
{
    enum code_kind kind = manifest_kind_named(reader->strings->pdata[message->kind]);
    const char *symbol = use_string(reader, message->symbol);
    if (kind == CODE_RUNTIME && message->n_lines && message->lines[1]) {
        struct runtime_function *function =
            runtime_function_new(symbol, use_string(reader, message->lines[1]),
                                 (int)MIN(message->first_line, INT_MAX), 0);
        uint32_t id =
            stacks_runtime_frame(stacks, function, (int)MIN(message->lines[2], INT_MAX), NULL);
        runtime_function_free(function);
        return id;
    }
    const struct named_frame frame = {
        .dso = use_string(reader, message->dso),
        .symbol = symbol,
        .kind = kind,
        .lines = lines_of(reader, message),
        .failure = manifest_failure_named(reader->strings->pdata[message->failure]),
        .is_machinery = message->is_machinery};
    uint32_t id = named_frame_add(stacks, &frame);
    stacks_frame(stacks, id)->naming.is_idle |= message->is_idle != 0;
    return id;
}

/* `tid` is 0 for the process. */
static uint64_t lasting_serial(struct stream_reader *reader, const Stream__Task *message,
                               int32_t tid, uint64_t sent)
{
    uint64_t key = hash_pair((uint64_t)(uint32_t)message->pid << 32 | (uint32_t)tid,
                             g_str_hash(use_string(reader, message->process)));
    uint32_t before = table_find(&reader->known_before, &key, sizeof key);
    uint64_t serial = before
                          ? ((struct known_task *)table_at(&reader->known_before, before))->serial
                          : sent ^ reader->serial_mask;
    ((struct known_task *)table_entry(&reader->known, &key, sizeof key))->serial = serial;
    return serial;
}

static uint32_t add_task(struct stream_reader *reader, struct profile *profile,
                         const Stream__Task *message)
{
    reader->cost += lineage_read(message->lineage, reader->identities, reader->origin.start,
                                 reader->serial_mask);
    uint64_t process_serial = message->process_serial ^ reader->serial_mask;
    struct identity *identity =
        g_hash_table_lookup(reader->identities, GSIZE_TO_POINTER(process_serial));
    const struct named_task task = {
        .thread_serial = lasting_serial(reader, message, message->tid, message->thread_serial),
        .process_serial = lasting_serial(reader, message, 0, message->process_serial),
        .pid = message->pid,
        .tid = message->tid,
        .name = use_string(reader, message->name),
        .process_name = use_string(reader, message->process),
        .cgroup = message->cgroup ? use_string(reader, message->cgroup) : NULL,
        .identity = identity,
        .user_changes = lineage_find_user(
            identity, message->user ? reader->strings->pdata[message->user] : NULL, &reader->cost),
        .host = host_states_at(profile->hosts, reader->origin.host)->name,
    };
    return tasks_intern_named(&profile->tasks, &task);
}

static const struct field *field_named(const struct source *source, const char *name)
{
    for (size_t i = 0; i < source->fields->len; i++)
        if (g_str_equal(((const struct field *)source->fields->pdata[i])->name, name))
            return source->fields->pdata[i];
    return NULL;
}

/* The same call has another number on another architecture, or none. Then it gets one to spare. */
static uint64_t translate_syscall(struct details *details, uint64_t value, const char *name)
{
    enum { MOST_CALLS = 1024, FIRST_SPARE = 10000 };
    for (uint64_t number = 0; number < MOST_CALLS; number++) {
        g_autofree char *known = syscall_name(details->source->machine, number);
        if (g_str_equal(known, name))
            return number;
    }
    void *spare = GSIZE_TO_POINTER(FIRST_SPARE + value % MOST_CALLS);
    g_hash_table_insert(details->texts, spare, text_new(name));
    return GPOINTER_TO_SIZE(spare);
}

static uint32_t add_detail(struct stream_reader *reader, struct profile *profile,
                           const Stream__Detail *message)
{
    struct detail detail = {0};
    bool is_of_wait = false;
    for (size_t i = 0; i < MIN(message->n_fields, MAX_TRACKED_FIELDS); i++) {
        const struct field *field =
            field_named(profile->source, reader->strings->pdata[message->fields[i]]);
        if (!field)
            continue;
        const char *text = use_string(reader, message->texts[i]);
        is_of_wait |= i == WAIT_REASON && field->is_text && g_str_has_suffix(field->name, "reason");
        detail.fields[i] = field->number;
        detail.values[i] =
            field->is_text ? details_keep_text(&profile->details, text) : message->numbers[i];
        if (field->is_syscall && !field->is_text &&
            reader->origin.machine != profile->source->machine)
            detail.values[i] = translate_syscall(&profile->details, detail.values[i], text);
    }
    return is_of_wait ? wait_details_add(&profile->details, detail)
                      : details_add(&profile->details, &detail);
}

static bool add_numbers(struct stream_reader *reader, struct profile *profile,
                        const Stream__Part *part)
{
    if (part->starts_afresh) {
        forget_numbers(reader);
        start_numbers(reader);
        table_clear(&reader->known);
    }
    for (size_t i = 0; i < part->n_strings; i++)
        g_ptr_array_add(reader->strings, g_string_chunk_insert(reader->chunk, part->strings[i]));
    for (size_t i = 0; i < part->n_frames && reader->cost <= MOST_COST; i++)
        add_id(reader->frames, add_frame(reader, &profile->stacks, part->frames[i]));
    for (size_t i = 0; i < part->n_tasks && reader->cost <= MOST_COST; i++)
        add_id(reader->tasks, add_task(reader, profile, part->tasks[i]));
    for (size_t i = 0; i < part->n_details && reader->cost <= MOST_COST; i++)
        add_id(reader->details, add_detail(reader, profile, part->details[i]));
    for (size_t i = 0; i < part->n_stacks && reader->cost <= MOST_COST; i += 2)
        add_id(reader->stacks,
               stacks_push(&profile->stacks, *id_at(reader->stacks, part->stacks[i]),
                           *id_at(reader->frames, part->stacks[i + 1])));
    return reader->cost <= MOST_COST;
}

/* What comes late goes to its own time, unless a report has been there already. */
static struct slice *slice_for(struct ingest *ingest, uint64_t time, bool is_held)
{
    struct store *store = &ingest->profile.store;
    uint64_t elapsed = clock_span(ingest->profile.cadence.start, time);
    if (store->holds_back || (ingest->retention.keeps_unreported && !is_held))
        return &store->open;
    return store_slice_or_open(
        store, PARTITION_POINT(i, store->slices->len, store_slice(store, i)->end <= elapsed));
}

static void add_cells(const struct stream_reader *reader, struct profile *profile,
                      const Stream__Cells *message, unsigned event, struct slice *slice)
{
    struct cell_sums late, *sums = slice == &profile->store.open ? &profile->store.cells : &late;
    cells_init(&late);
    for (size_t i = 0; i < message->n_tasks; i++) {
        struct stream_cell sent = stream_cells_at(message, i);
        struct callchain callchain = {*id_at(reader->frames, sent.frame),
                                      *id_at(reader->stacks, sent.callers)};
        struct cell cell =
            cell_make(*id_at(reader->tasks, sent.task), (unsigned)MIN(sent.cpu, CPU_UNKNOWN), event,
                      callchain, *id_at(reader->details, sent.detail));
        cells_add(sums, cell_with_facts(&profile->source->events[event], cell, sent.facts),
                  sent.samples, sent.weight);
    }
    size_t count;
    g_autofree struct cell *cells = cells_finish(&late, &count);
    if (count)
        store_add_cells(&profile->store, slice, cells, count);
    cells_destroy(&late);
}

static void drop_held(struct profile *profile, const struct text *host, unsigned event)
{
    struct store *store = &profile->store;
    g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof(struct cell));
    store_pause(store);
    for (size_t i = 0; i <= store->slices->len; i++) {
        struct slice *slice = store_slice_or_open(store, i);
        g_array_set_size(others, 0);
        for (size_t j = 0; j < slice->cell_count; j++)
            if (slice->cells[j].event == event &&
                tasks_at(&profile->tasks, slice->cells[j].task)->host != host)
                g_array_append_val(others, slice->cells[j]);
        store_replace_event(store, slice, event, (const void *)others->data, others->len);
    }
    store_resume(store);
}

static void take_slices(struct json_object *manifest, struct slice *slice, struct host_state *state)
{
    enum { MOST_NOTES = 64 };
    bool has_notes;
    struct slice sent = manifest_read_slice(manifest, &has_notes);
    for (size_t i = 0; i < TALLIES; i++)
        slice->tallies[i] = saturating_add(slice->tallies[i], sent.tallies[i]);
    if (sent.load_count) {
        state->machine = sent.machine;
        g_array_set_size(state->loads, 0);
        g_array_append_vals(state->loads, sent.loads, (unsigned)sent.load_count);
    }
    slice_clear(&sent);
    if (!has_notes)
        return;
    g_array_set_size(state->notes, 0);
    manifest_add_notes(manifest, state->notes);
    g_array_set_size(state->notes, MIN(state->notes->len, MOST_NOTES));
}

bool stream_read(struct stream_reader *reader, struct ingest *ingest,
                 const struct stream_part *part, const uint16_t *events, uint64_t time)
{
    struct profile *profile = &ingest->profile;
    const Stream__Part *message = part->message;
    struct host_state *state = host_states_at(profile->hosts, reader->origin.host);
    if (reader->cost > MOST_COST || !add_numbers(reader, profile, message))
        return false;
    bool is_dropped[MAX_EVENTS] = {0};
    for (size_t i = 0; i < message->n_held_events; i++) {
        unsigned event = events[message->held_events[i]];
        if (event != NO_EVENT && profile->source->events[event].holds && !is_dropped[event]) {
            is_dropped[event] = true;
            drop_held(profile, state->name, event);
        }
    }
    for (size_t i = 0; i < message->n_cells; i++) {
        const Stream__Cells *cells = message->cells[i];
        unsigned event = events[cells->event];
        if (event != NO_EVENT)
            add_cells(reader, profile, cells, event,
                      is_dropped[event] ? slice_for(ingest, clock_span(cells->age, time), true)
                                        : slice_for(ingest, time, false));
    }
    if (message->end) {
        take_slices(part->slices, slice_for(ingest, time, false), state);
        state->has_stacks = message->has_stacks;
    }
    return true;
}

void stream_reader_visit_ids(struct stream_reader *reader, cell_visitor *visit, void *context)
{
    const GArray *lists[] = {reader->tasks, reader->frames, reader->stacks, reader->details};
    enum { TASK, FRAME, CALLERS, DETAIL, LISTS };
    size_t longest = 0;
    for (size_t i = 0; i < LISTS; i++)
        longest = MAX(longest, lists[i]->len);
    for (size_t number = 0; number < longest; number++) {
        uint32_t none = 0, *ids[LISTS];
        for (size_t i = 0; i < LISTS; i++)
            ids[i] = number < lists[i]->len ? id_at(lists[i], number) : &none;
        struct cell cell = cell_make(*ids[TASK], 0, 0,
                                     (struct callchain){*ids[FRAME], *ids[CALLERS]}, *ids[DETAIL]);
        visit(context, &cell);
        *ids[TASK] = cell.task;
        *ids[FRAME] = cell.frame;
        *ids[CALLERS] = cell.callers;
    }
}
