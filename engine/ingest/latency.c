/* The event "latency": times each entry up to its exit, and counts that under the entry's key. */
#include "engine/ingest/ingest.h"
#include "engine/model/open_calls.h"
#include "engine/model/requests.h"

enum { MAX_OPEN_ENTRIES = 256 };

/* An entry whose exit has not come yet. */
struct open_entry {
    struct cell cell;
    uint64_t time;
};

/* Those of one thread, oldest first. */
struct open_entries {
    size_t count, capacity;
    struct open_entry at[];
};

/* A call to a function in user code can end on another thread, so those are in the tracker's state.
 */
struct timed_call {
    struct open_call call;
    struct open_entry entry;
};

/* A block request ends in any task. Its entry is its first issue. */
struct timed_request {
    struct open_request request;
    struct open_entry entry;
    uint64_t bytes; /* that have been moved so far */
    bool has_failed;
};

struct latency_state {
    struct open_requests requests;
    struct open_calls calls;
    uint64_t topic_starts[MAX_EVENTS]; /* an entry from before that may have had its exit unseen */
};

static struct open_calls *calls_of(const struct tracker *tracker)
{
    return &((struct latency_state *)tracker->state)->calls;
}

static struct open_requests *requests_of(const struct tracker *tracker)
{
    return &((struct latency_state *)tracker->state)->requests;
}

/* Static probes pair by the last words of their names. A topic's name may follow those. */
static bool ends_static_probe(const char *exit, const char *entry)
{
    static const char *const words[][2] = {{"start", "done"},   {"start", "end"},
                                           {"entry", "return"}, {"begin", "end"},
                                           {"entry", "exit"},   {"enter", "exit"}};
    const char *name = strrchr(entry, ':');
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        const char *word = g_strrstr(name, words[i][0]);
        if (!word)
            continue;
        g_autofree char *wanted = g_strdup_printf("%.*s%s%s", (int)(word - entry), entry,
                                                  words[i][1], word + strlen(words[i][0]));
        if (g_str_equal(wanted, exit))
            return true;
    }
    return false;
}

static bool ends(const struct event_kind *exit, const struct event_kind *entry)
{
    if (exit->period != 1 || entry->period != 1)
        return false;
    if (g_str_has_prefix(entry->name, "usdt:"))
        return ends_static_probe(exit->name, entry->name);
    static const char *const words[][2] = {{"sys_enter", "sys_exit"},
                                           {"probe:", "retprobe:"},
                                           {"_entry", "_exit"},
                                           {"_enter", "_exit"},
                                           {"_begin", "_end"}};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        g_autoptr(GString) name = g_string_new(entry->name);
        if (g_string_replace(name, words[i][0], words[i][1], 1) &&
            g_str_equal(name->str, exit->name))
            return true;
    }
    return false;
}

static bool declare_requests(struct kinds *kinds, unsigned topic)
{
    struct event_kind *steps[REQUEST_STEPS] = {0};
    for (size_t event = kinds->events->len; event-- > topic;) {
        struct event_kind *kind = kinds_at(kinds, event);
        if (kind->topic == topic && kind->period == 1)
            steps[kind->request_step] = kind;
    }
    if (!steps[REQUEST_ISSUED] || !steps[REQUEST_COMPLETED])
        return false;
    for (enum request_step step = REQUEST_CREATED; step < REQUEST_STEPS; step++)
        if (steps[step])
            steps[step]->role = step == REQUEST_ISSUED ? ROLE_ENTRY : ROLE_EXIT;
    tracker_add_figures(kinds, topic);
    return true;
}

static bool declare_topic(struct kinds *kinds, unsigned topic)
{
    bool any = declare_requests(kinds, topic);
    for (size_t entry = topic; entry < kinds->events->len; entry++) {
        for (size_t exit = topic; exit < kinds->events->len; exit++) {
            if (kinds_at(kinds, entry)->topic == topic && kinds_at(kinds, exit)->topic == topic &&
                ends(kinds_at(kinds, exit), kinds_at(kinds, entry))) {
                kinds_at(kinds, entry)->role = ROLE_ENTRY;
                kinds_at(kinds, exit)->role = ROLE_EXIT;
                kinds_at(kinds, exit)->entry = (uint16_t)entry;
                any = true;
            }
        }
    }
    return any;
}

static bool declare(struct kinds *kinds)
{
    return declare_topic(kinds, 0);
}

static void hear(struct tracker *tracker, const struct record *record)
{
    const struct count_record *change = (const void *)record;
    if (change->starts)
        ((struct latency_state *)tracker->state)->topic_starts[change->event] = record->time;
    else
        open_requests_clear_topic(requests_of(tracker), change->event);
}

static void count_latency(const struct tracker *tracker, struct open_entry open, uint64_t end)
{
    struct cell entry = open.cell;
    unsigned topic = tracker->ingest->profile.source->events[entry.event].topic;
    if (open.time < ((const struct latency_state *)tracker->state)->topic_starts[topic])
        return;
    uint64_t span = clock_span(open.time, end);
    entry.event = tracker->events[topic] & LOW_BITS(CELL_EVENT_BITS);
    cells_add(&tracker->ingest->profile.store.cells, cell_with_latency(entry, span), 1, span);
}

/* A probe's latency has the arguments of its entry, and the result of its exit. */
static struct open_entry with_result(const struct tracker *tracker, struct open_entry entry,
                                     struct cell exit)
{
    uint32_t joined = details_join(&tracker->ingest->profile.details, detail_id(entry.cell.detail),
                                   detail_id(exit.detail));
    entry.cell.detail = joined & LOW_BITS(DETAIL_BITS);
    return entry;
}

static void count_untimed(const struct tracker *tracker, uint64_t calls)
{
    tracker->ingest->profile.store.open.tallies[TALLY_UNTIMED] += calls;
}

static void follow_call(struct tracker *tracker, const struct event_kind *kind,
                        const struct sample_record *sample, struct cell cell)
{
    struct open_calls *calls = calls_of(tracker);
    struct call_key key =
        call_key_of(sample, kind->role == ROLE_ENTRY ? sample->event : kind->entry);
    if (kind->role == ROLE_ENTRY) {
        struct timed_call *call = open_calls_add(calls, key, sizeof *call);
        call->entry = (struct open_entry){cell, sample->head.time};
        count_untimed(tracker, calls->dropped);
        calls->dropped = 0;
        return;
    }
    const struct timed_call *call = open_calls_find(calls, key);
    /* Two probes on one instruction come in either order, so those are not paired. */
    if (probe_hit_of(sample)->kind == HIT_INSTANT_EXIT)
        count_latency(tracker, (struct open_entry){cell, sample->head.time}, sample->head.time);
    else if (call)
        count_latency(tracker, with_result(tracker, call->entry, cell), sample->head.time);
    open_calls_remove(calls, key);
}

static bool tells_of_requeues(const struct source *source, unsigned topic)
{
    for (const struct event_kind *kind = source->events;
         kind < source->events + source->event_count; kind++)
        if (kind->request_step == REQUEST_REQUEUED && kind->role && kind->topic == topic)
            return true;
    return false;
}

static void issue_request(struct tracker *tracker, const struct request *request,
                          struct open_entry entry)
{
    const struct source *source = tracker->ingest->profile.source;
    struct open_requests *requests = requests_of(tracker);
    /* While events are being turned on, a completion can go unseen. */
    uint64_t topic_start =
        ((struct latency_state *)tracker->state)->topic_starts[request->key.topic];
    if (entry.time < MAX(source->start, topic_start))
        return;
    /* In such a file, a second issue may be all that shows that the first came to nothing. */
    bool starts_anew = !tells_of_requeues(source, request->key.topic);
    if (starts_anew)
        open_requests_requeue(requests, request);
    struct timed_request *timed = open_requests_issue(requests, request, sizeof *timed);
    if (starts_anew || !timed->entry.time)
        timed->entry = entry;
    count_untimed(tracker, requests->dropped);
    requests->dropped = 0;
}

static void complete_request(struct tracker *tracker, const struct request *request, uint64_t time)
{
    bool is_done;
    struct timed_request *timed = open_requests_complete(requests_of(tracker), request, &is_done);
    if (!timed)
        return;
    timed->has_failed |= request->has_failed;
    timed->bytes += request->has_failed ? 0 : (uint64_t)request->sectors * SECTOR_BYTES;
    if (!is_done)
        return;
    count_latency(tracker, timed->entry, time);
    tracker_count_figures(tracker, timed->entry.cell, 1, timed->bytes, timed->has_failed);
    g_free(timed);
}

static void follow_request(struct tracker *tracker, const struct event_kind *kind,
                           const struct sample_record *sample, struct cell cell)
{
    struct request request;
    if (!request_read(kind, sample, &request))
        return;
    if (kind->request_step == REQUEST_ISSUED) {
        issue_request(tracker, &request, (struct open_entry){cell, sample->head.time});
    } else if (kind->request_step == REQUEST_REQUEUED) {
        open_requests_requeue(requests_of(tracker), &request);
    } else if (kind->request_step == REQUEST_COMPLETED) {
        complete_request(tracker, &request, sample->head.time);
    }
}

static void remove_entry(struct open_entries *entries, size_t index)
{
    assert(index < entries->count);
    entries->count--;
    memmove(entries->at + index, entries->at + index + 1,
            (entries->count - index) * sizeof *entries->at);
}

static void add_entry(const struct tracker *tracker, void **slot, struct open_entry entry)
{
    struct open_entries *entries = *slot;
    size_t count = entries ? entries->count : 0;
    if (count == MAX_OPEN_ENTRIES) {
        remove_entry(entries, 0);
        count_untimed(tracker, 1);
    } else if (!entries || count == entries->capacity) {
        size_t capacity = MAX(1, 2 * count);
        entries = *slot = g_realloc(entries, sizeof *entries + capacity * sizeof entry);
        *entries = (struct open_entries){.count = count, .capacity = capacity};
    }
    entries->at[entries->count++] = entry;
}

/* The latest open entry of the event, or NULL. */
static struct open_entry *find_entry(struct open_entries *entries, unsigned event)
{
    for (size_t i = entries ? entries->count : 0; i-- > 0;)
        if (entries->at[i].cell.event == event)
            return &entries->at[i];
    return NULL;
}

static void follow_thread(struct tracker *tracker, const struct event_kind *kind,
                          struct thread *thread, const struct sample_record *sample,
                          struct cell cell)
{
    void **slot = tracker_slot(tracker, thread);
    struct open_entries *entries = *slot;
    bool is_exit = kind->role == ROLE_EXIT;
    const struct open_entry *open = find_entry(entries, is_exit ? kind->entry : sample->event);
    if (open && is_exit)
        count_latency(tracker, kind->is_probe ? with_result(tracker, *open, cell) : *open,
                      sample->head.time);
    /* Functions recurse. A tracepoint that is entered again never had its exit. */
    if (open && (is_exit || (kind->tracepoint && !kind->is_probe)))
        remove_entry(entries, (size_t)(open - entries->at));
    if (!is_exit)
        add_entry(tracker, slot, (struct open_entry){cell, sample->head.time});
}

static void hear_sample(struct tracker *tracker, struct thread *thread,
                        const struct sample_record *sample, struct cell cell)
{
    const struct event_kind *kind = &tracker->ingest->profile.source->events[sample->event];
    if ((kind->role != ROLE_ENTRY && kind->role != ROLE_EXIT) ||
        sample->head.time < tracker->ingest->gap_until)
        return;
    if (kind->request_step)
        follow_request(tracker, kind, sample, cell);
    else if (kind->has_hits && probe_hit_of(sample))
        follow_call(tracker, kind, sample, cell);
    else
        follow_thread(tracker, kind, thread, sample, cell);
}

static void destroy(struct tracker *tracker)
{
    open_calls_clear(calls_of(tracker));
    open_requests_clear(requests_of(tracker));
}

/* After lost records, an exit could be taken for an earlier entry's. */
static void forget(struct tracker *tracker, uint64_t time G_GNUC_UNUSED)
{
    open_calls_clear(calls_of(tracker));
    open_requests_clear(requests_of(tracker));
    FOR_EACH_THREAD (thread, &tracker->ingest->profile.tasks) {
        struct open_entries *entries = tracker_block(tracker, thread);
        if (entries)
            entries->count = 0;
    }
}

static void visit_cells(struct tracker *tracker, cell_visitor *visit, void *context)
{
    FOR_EACH_THREAD (thread, &tracker->ingest->profile.tasks) {
        struct open_entries *entries = tracker_block(tracker, thread);
        for (size_t i = 0; entries && i < entries->count; i++)
            visit(context, &entries->at[i].cell);
    }
    g_autoptr(GPtrArray) requests = open_requests_list(requests_of(tracker));
    for (size_t i = 0; i < requests->len; i++)
        visit(context, &((struct timed_request *)requests->pdata[i])->entry.cell);
    const struct open_calls *calls = calls_of(tracker);
    if (!calls->table)
        return;
    GHashTableIter each;
    g_hash_table_iter_init(&each, calls->table);
    for (void *call; g_hash_table_iter_next(&each, &call, NULL);)
        visit(context, &((struct timed_call *)call)->entry.cell);
}

const struct tracker_type latency_tracker = {
    .name = "latency",
    .detail = DETAIL_LATENCY,
    .weighs_time = true,
    .state_size = sizeof(struct latency_state),
    .records = RECORD_BIT(RECORD_TOPIC),
    .declare = declare,
    .declare_topic = declare_topic,
    .hear = hear,
    .hear_sample = hear_sample,
    .forget = forget,
    .visit_cells = visit_cells,
    .destroy = destroy,
};
