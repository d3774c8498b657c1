/* The event "memory": keeps sampled page faults, and has a worker look at their pages. */
#include <unistd.h>

#include "engine/base/worker.h"
#include "engine/ingest/growth.h"
#include "engine/ingest/sample.h"
#include "engine/ingest/trace.h"

#define LOOK_INTERVAL (240 * MILLISECOND)
#define SHORTEST_LOOK_INTERVAL (10 * MILLISECOND)
#define LAST_LOOK_PATIENCE (5 * SECOND)

enum {
    REST_FOR_A_LOOK = 40,   /* times as long as the last one took */
    FAULTS_WORTH_A_LOOK = 8 /* before it is due */
};

/* It outlives the tracker if the worker is stuck. */
struct looker {
    struct job job;
    struct worker *worker;
    struct mailbox done;
    struct tracker *tracker;
    GArray *looks; /* struct residence; NULL unless the worker has them */
    uint64_t planned_at, took;
};

struct page_watch {
    struct holdings holdings;
    struct looker *looker; /* or NULL */
    uint64_t looked_at_all;
    int32_t only_pid; /* of its topic, or 0 */
    bool has_noted_refusal;
};

/* A thread's latest faults without a stack. */
struct recent_faults {
    uint64_t page, time, time_before;
};

extern const struct tracker_type memory_tracker;

static bool declare(struct kinds *kinds)
{
    int event = tracker_take_over(&memory_tracker, kinds, HOLDS_PAGES);
    if (event >= 0)
        kinds_derive_field(kinds, (size_t)event, PAGE_KIND_FIELD, true);
    return false;
}

static struct holder *holder_of(struct tracker *tracker, struct thread *thread, unsigned event,
                                bool is_new)
{
    struct ingest *ingest = tracker->ingest;
    struct holdings *holdings = &((struct page_watch *)tracker->state)->holdings;
    holdings_follow(holdings, &growth_rules, ingest, event);
    struct holder *holder = holdings_holder(holdings, thread->process);
    if (!holder->own) {
        struct callchain nowhere = trace_intern_label(&ingest->profile, LABEL_NO_FAULT);
        uint32_t task = sample_task(ingest, thread, ingest->slice_end);
        growth_start(holder, cell_make(task, CPU_UNKNOWN, event, nowhere, 0), is_new);
    }
    return holder;
}

/* False unless the sample is of a fault in a process. The address is rounded to its page. */
static bool read_fault(const struct tracker *tracker, const struct sample_record *sample,
                       struct page_fault *fault)
{
    if (tracker->ingest->profile.source->events[sample->event].holds != HOLDS_PAGES ||
        sample->raw_size < sizeof *fault || sample->head.pid <= 0)
        return false;
    memcpy(fault, sample + 1, sizeof *fault);
    fault->page_size = fault->page_size ?: (uint64_t)getpagesize();
    fault->address -= fault->address % fault->page_size;
    return true;
}

static void hear_sample(struct tracker *tracker, struct thread *thread,
                        const struct sample_record *sample, struct cell cell)
{
    struct page_fault fault;
    if (!read_fault(tracker, sample, &fault))
        return;
    cell.count = 1;
    cell.weight = sample->period * fault.page_size;
    growth_add_fault(
        &((struct page_watch *)tracker->state)->holdings,
        holder_of(tracker, thread, sample->event, false),
        (struct piece){.address = fault.address, .cell = cell, .born = sample->head.time});
}

/*
 * Two faults that are as many pages apart as faults show a sweep over all those pages, and over
 * half as many again on either side, on average.
 */
static void hear_brief_fault(struct tracker *tracker, const struct sample_record *sample)
{
    enum { LONGEST_PERIOD = 1024 };
    struct holdings *holdings = &((struct page_watch *)tracker->state)->holdings;
    struct holder *holder = holdings_find_holder(holdings, sample->head.pid);
    struct page_fault fault;
    if (!holder || !read_fault(tracker, sample, &fault) || sample->period > LONGEST_PERIOD)
        return;
    void **slot =
        tracker_slot(tracker, tasks_thread(&tracker->ingest->profile.tasks, &sample->head));
    struct recent_faults *recent = *slot ?: (*slot = g_new0(struct recent_faults, 1));
    uint64_t low = MIN(recent->page, fault.address), high = MAX(recent->page, fault.address);
    if (high - low == sample->period * fault.page_size) {
        uint64_t margin = sample->period / 2 * fault.page_size;
        for (uint64_t page = low - margin; page <= high + margin; page += fault.page_size)
            growth_touch_anew(holdings, holder, page, recent->time_before);
    }
    *recent = (struct recent_faults){
        .page = fault.address, .time = sample->head.time, .time_before = recent->time};
}

static void look(struct job *job)
{
    struct looker *looker = (struct looker *)job;
    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    for (size_t i = 0; i < looker->looks->len; i++)
        residence_look(&g_array_index(looker->looks, struct residence, i));
    looker->took = clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
}

static void intern_kinds(struct profile *profile, unsigned event, uint32_t details[PAGE_KINDS])
{
    const GPtrArray *fields = profile->source->fields;
    struct detail detail = {0};
    for (size_t i = 0; i < fields->len; i++)
        if (((const struct field *)fields->pdata[i])->places[event].is_derived)
            detail.fields[0] = ((const struct field *)fields->pdata[i])->number;
    for (enum page_kind kind = 0; kind < PAGE_KINDS; kind++) {
        detail.values[0] = details_keep_text(&profile->details, page_kind_name(kind));
        details[kind] = details_add(&profile->details, &detail);
    }
}

static void note_refusal(struct page_watch *state, struct profile *profile)
{
    if (!state->has_noted_refusal)
        notes_add(profile->notes, text_new("pages unseen"),
                  text_new("the pages of some process may not be looked at, so its stacks include "
                           "those that it has given back"),
                  "run viewer as root");
    state->has_noted_refusal = true;
}

static void take_looks(struct job *job)
{
    struct looker *looker = (struct looker *)job;
    struct page_watch *state = looker->tracker->state;
    struct profile *profile = &looker->tracker->ingest->profile;
    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    uint32_t details[PAGE_KINDS];
    intern_kinds(profile, state->holdings.event, details);
    for (size_t i = 0; i < looker->looks->len; i++) {
        const struct residence *seen = &g_array_index(looker->looks, struct residence, i);
        struct holder *holder = holdings_find_holder(&state->holdings, seen->pid);
        if (!holder || holder->serial != seen->serial || seen->is_gone)
            continue;
        growth_take_look(&state->holdings, holder, seen, looker->planned_at, details);
        if (seen->is_refused)
            note_refusal(state, profile);
    }
    g_clear_pointer(&looker->looks, g_array_unref);
    looker->took += clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
}

static void clear_look(void *look)
{
    g_array_unref(((struct residence *)look)->pages);
}

static struct looker *looker_of(struct tracker *tracker)
{
    struct page_watch *state = tracker->state;
    if (!state->looker) {
        struct looker *looker = state->looker = g_new(struct looker, 1);
        *looker = (struct looker){.job = {.run = look, .finish = take_looks}, .tracker = tracker};
        mailbox_init(&looker->done);
        looker->worker = worker_new("viewer-pages", &looker->done);
    }
    return state->looker;
}

/* Memory can grow without a fault, so the processes of a target are followed before their first. */
static void follow_target(struct tracker *tracker)
{
    struct page_watch *state = tracker->state;
    struct profile *profile = &tracker->ingest->profile;
    bool is_the_runs = !profile->source->events[state->holdings.event].topic;
    if (!state->only_pid && (!is_the_runs || profile->source->is_whole_machine))
        return;
    FOR_EACH_THREAD (thread, &profile->tasks) {
        int32_t pid = thread->process->pid;
        if (pid > 0 && thread->tid == pid && !thread->exited &&
            (is_the_runs || pid == state->only_pid))
            holder_of(tracker, thread, state->holdings.event, false);
    }
}

static void start_look(struct tracker *tracker, uint64_t time, bool is_last)
{
    struct page_watch *state = tracker->state;
    struct looker *looker = looker_of(tracker);
    bool is_due = is_last || time >= state->looked_at_all + LOOK_INTERVAL;
    if (is_due) {
        state->looked_at_all = time;
        follow_target(tracker);
    }
    g_autoptr(GArray) looks = g_array_new(FALSE, FALSE, sizeof(struct residence));
    g_array_set_clear_func(looks, clear_look);
    FOR_EACH_IN (struct holder, holder, state->holdings.holders) {
        if (holder->exited || (!is_due && growth_unseen(holder) < FAULTS_WORTH_A_LOOK))
            continue;
        struct residence planned = growth_plan_look(holder, is_last);
        g_array_append_val(looks, planned);
    }
    if (!looks->len)
        return;
    looker->looks = g_steal_pointer(&looks);
    looker->planned_at = time;
    worker_submit(looker->worker, &looker->job);
}

static bool is_following(const struct tracker *tracker)
{
    const struct holdings *holdings = &((const struct page_watch *)tracker->state)->holdings;
    return holdings->holders && !holdings->has_stopped && tracker->ingest->profile.source->is_live;
}

static void look_if_rested(struct tracker *tracker, uint64_t time)
{
    struct looker *looker = looker_of(tracker);
    jobs_finish(&looker->done);
    if (!looker->looks && is_following(tracker) &&
        time >= looker->planned_at + MAX(SHORTEST_LOOK_INTERVAL, REST_FOR_A_LOOK * looker->took))
        start_look(tracker, time, false);
}

static void hear_of_process(struct tracker *tracker, const struct record *record)
{
    struct page_watch *state = tracker->state;
    struct holdings *holdings = &state->holdings;
    const struct profile *profile = &tracker->ingest->profile;
    if (record->type == RECORD_EXEC) {
        if (holdings->holders && !profile->source->events[holdings->event].topic && record->pid > 0)
            holder_of(tracker, tasks_thread(&tracker->ingest->profile.tasks, record),
                      holdings->event, true);
        return;
    }
    holdings_hear(holdings, record);
    struct holder *holder = holdings_find_holder(holdings, record->pid);
    if (!holder || holder->exited != record->time)
        return;
    if (state->looker && !profile->source->is_whole_machine)
        jobs_finish(&state->looker->done);
    growth_end(holdings, holder);
}

static void hear(struct tracker *tracker, const struct record *record)
{
    struct page_watch *state = tracker->state;
    const struct count_record *change = (const void *)record;
    if (!tracker->ingest->profile.source->events[tracker->event].topic)
        holdings_follow(&state->holdings, &growth_rules, tracker->ingest, tracker->event);
    if (record->type == RECORD_BRIEF) {
        hear_brief_fault(tracker, (const void *)record);
    } else if (record->type == RECORD_TICK) {
        look_if_rested(tracker, record->time);
    } else if (record->type != RECORD_TOPIC) {
        hear_of_process(tracker, record);
    } else if (change->starts && tracker->events[change->event]) {
        holdings_follow(&state->holdings, &growth_rules, tracker->ingest,
                        tracker->events[change->event]);
        state->only_pid = record->pid;
        state->looked_at_all = 0;
    } else {
        holdings_hear(&state->holdings, record);
    }
}

static void end_run(struct tracker *tracker, uint64_t time)
{
    struct looker *looker = looker_of(tracker);
    uint64_t deadline = clock_now() + LAST_LOOK_PATIENCE;
    if (looker->looks && !jobs_finish_next(&looker->done, deadline))
        return;
    if (is_following(tracker))
        start_look(tracker, time, true);
    if (looker->looks)
        jobs_finish_next(&looker->done, deadline);
}

static void end_slice(struct tracker *tracker, uint64_t time)
{
    struct page_watch *state = tracker->state;
    if (state->looker)
        jobs_finish(&state->looker->done);
    holdings_publish(&state->holdings, time);
}

/* The looks make up for what is missing. */
static void forget(struct tracker *tracker G_GNUC_UNUSED, uint64_t time G_GNUC_UNUSED)
{
}

static void visit_cells(struct tracker *tracker, cell_visitor *visit, void *context)
{
    struct holdings *holdings = &((struct page_watch *)tracker->state)->holdings;
    holdings_visit_cells(holdings, visit, context);
    if (!holdings->holders)
        return;
    FOR_EACH_IN (struct holder, holder, holdings->holders)
        growth_visit_cells(holder, visit, context);
}

static void destroy(struct tracker *tracker)
{
    struct page_watch *state = tracker->state;
    struct looker *looker = state->looker;
    holdings_destroy(&state->holdings);
    if (!looker || !worker_stop(looker->worker))
        return;
    mailbox_destroy(&looker->done, NULL);
    g_clear_pointer(&looker->looks, g_array_unref);
    g_free(looker);
}

const struct tracker_type memory_tracker = {
    .state_size = sizeof(struct page_watch),
    .records = RECORD_BIT(RECORD_BRIEF) | RECORD_BIT(RECORD_TICK) | RECORD_BIT(RECORD_EXEC) |
               RECORD_BIT(RECORD_EXIT) | RECORD_BIT(RECORD_TOPIC),
    .declare = declare,
    .hear = hear,
    .hear_sample = hear_sample,
    .end_run = end_run,
    .end_slice = end_slice,
    .forget = forget,
    .visit_cells = visit_cells,
    .destroy = destroy,
};
