/*
 * The event "off-cpu": follows each thread on and off the CPU, and charges the time to the stack
 * that it left with. The kernel writes the stack, then the switch out, and later the switch in.
 */
#include "engine/ingest/trace.h"
#include "engine/store/stack_view.h"

/* A thread's present stay in one state. */
struct stay {
    uint64_t since; /* it is charged up to here */
    struct callchain stack, next_stack;
    uint16_t cpu;
    enum thread_state state;
    bool is_presumed; /* the state is from a scan of /proc */
    bool has_met_gap; /* so time in no known state is time that is left out */
    bool is_counted;  /* as one sample */
};

struct off_cpu_state {
    uint64_t unfollowed; /* nanoseconds that are left out and not yet in TALLY_UNFOLLOWED */
    /* Where the switches are a topic's: the process that has them now or 0, and since when. */
    int32_t pid;
    uint64_t since;
};

static struct off_cpu_state *state_of(const struct tracker *tracker)
{
    return tracker->state;
}

static unsigned topic_of(const struct tracker *tracker)
{
    return tracker->ingest->profile.source->events[tracker->event].topic;
}

static bool declare_topic(struct kinds *kinds, unsigned topic)
{
    return kinds_at(kinds, topic)->has_own_switches;
}

static bool declare(struct kinds *kinds)
{
    return kinds->has_switches;
}

static struct stay *stay_of(const struct tracker *tracker, struct thread *thread)
{
    void **slot = tracker_slot(tracker, thread);
    if (!*slot)
        *slot = g_memdup2(&(struct stay){.since = state_of(tracker)->since}, sizeof(struct stay));
    return *slot;
}

/* Whether the thread left while stacks were off. A label has no callers either, but says so. */
static bool is_flat(const struct profile *profile, struct callchain stack)
{
    return stacks_is_flat(&profile->stacks, stack.callers) &&
           stacks_frame(&profile->stacks, stack.frame)->module != MODULE_NAMED;
}

static void charge(const struct tracker *tracker, struct thread *thread, uint64_t time)
{
    struct ingest *ingest = tracker->ingest;
    struct profile *profile = &ingest->profile;
    struct stay *stay = stay_of(tracker, thread);
    uint64_t from = MAX(stay->since, profile->cadence.start + profile_now(profile));
    uint64_t until = MIN(time, ingest->slice_end);
    stay->since = MAX(stay->since, time);
    if (thread->exited)
        return;
    uint64_t span =
        stay->state == STATE_UNKNOWN ? 0 : clock_span(MAX(from, ingest->gap_until), until);
    if (stay->has_met_gap)
        state_of(tracker)->unfollowed += clock_span(from, until) - span;
    if (!span)
        return;
    struct derived_sample sample = {.weight = span,
                                    .stack = stay->stack,
                                    .detail = stay->state,
                                    .cpu = stay->cpu,
                                    .continues = stay->is_counted};
    tracker_count(tracker, thread, sample);
    stay->is_counted = true;
    if (stay->state != STATE_RUNNING && !topic_of(tracker))
        profile->store.open.tallies[is_flat(profile, stay->stack) ? TALLY_FLAT : TALLY_STACKS]++;
}

static void enter(const struct tracker *tracker, struct thread *thread, uint64_t time,
                  enum thread_state state)
{
    charge(tracker, thread, time);
    struct stay *stay = stay_of(tracker, thread);
    stay->is_counted &= state == stay->state;
    stay->is_presumed = false;
    stay->state = state;
}

/* Had the thread switched earlier in this slice, a record would say so. */
static void presume(const struct tracker *tracker, struct stay *stay, enum thread_state state)
{
    struct ingest *ingest = tracker->ingest;
    if (stay->state != STATE_UNKNOWN)
        return;
    stay->state = state;
    stay->is_presumed = true;
    if (!stay->stack.frame && state == STATE_BLOCKED)
        stay->stack = trace_intern_label(&ingest->profile,
                                         ingest->gap_until ? LABEL_NO_STACK : LABEL_ALREADY_ASLEEP);
}

static void follow_switch(const struct tracker *tracker, struct thread *thread,
                          const struct count_record *change)
{
    struct stay *stay = stay_of(tracker, thread);
    if (change->switch_kind == SWITCH_FOUND_ASLEEP || change->switch_kind == SWITCH_FOUND_RUNNING) {
        presume(tracker, stay,
                change->switch_kind == SWITCH_FOUND_ASLEEP ? STATE_BLOCKED : STATE_RUNNING);
        return;
    }
    bool is_in = change->switch_kind == SWITCH_IN;
    /* The scan may have looked after this very switch, and seen the state that follows it. */
    if (stay->is_presumed && is_in == (stay->state == STATE_RUNNING)) {
        stay->state = is_in ? STATE_BLOCKED : STATE_RUNNING;
        stay->stack = (struct callchain){0};
    }
    enum thread_state off =
        change->switch_kind == SWITCH_PREEMPTED ? STATE_PREEMPTED : STATE_BLOCKED;
    enter(tracker, thread, change->head.time, is_in ? STATE_RUNNING : off);
    stay->cpu = change->head.cpu;
    stay->stack = stay->next_stack;
    stay->next_stack = (struct callchain){0};
}

/* Nothing is charged for the time between two runs of the topic. */
static void follow_topic(const struct tracker *tracker, const struct count_record *change)
{
    if (change->event != topic_of(tracker))
        return;
    FOR_EACH_THREAD (thread, &tracker->ingest->profile.tasks) {
        if (!tracker_block(tracker, thread))
            continue;
        charge(tracker, thread, change->head.time);
        g_clear_pointer(tracker_slot(tracker, thread), g_free);
    }
    state_of(tracker)->pid = change->starts ? change->head.pid : 0;
    state_of(tracker)->since = change->head.time;
}

static void hear(struct tracker *tracker, const struct record *record)
{
    struct ingest *ingest = tracker->ingest;
    if (record->type == RECORD_TOPIC) {
        follow_topic(tracker, (const void *)record);
        return;
    }
    if (topic_of(tracker) && record->pid != state_of(tracker)->pid)
        return;
    if (record->pid <= 0 || record->time < ingest->gap_until)
        return;
    struct thread *thread = tasks_thread(&ingest->profile.tasks, record);
    struct stay *stay = stay_of(tracker, thread);
    if (thread->exited)
        return;
    if (record->type == RECORD_SWITCH)
        follow_switch(tracker, thread, (const void *)record);
    else if (record->type == RECORD_SWITCH_STACK)
        stay->next_stack = trace_intern(ingest, thread, (const void *)record, NULL);
    else if (record->type == RECORD_SLEEPER && stay->state == STATE_UNKNOWN)
        stay->stack = trace_intern(ingest, thread, (const void *)record, NULL);
    else if (record->type == RECORD_EXEC)
        enter(tracker, thread, record->time, STATE_RUNNING);
}

static void end_thread(struct tracker *tracker, struct thread *thread, uint64_t time)
{
    if (tracker_block(tracker, thread))
        enter(tracker, thread, time, STATE_UNKNOWN);
}

/* A long sleep counts in each slice that it spans. */
static void end_slice(struct tracker *tracker, uint64_t time)
{
    struct profile *profile = &tracker->ingest->profile;
    FOR_EACH_THREAD (thread, &profile->tasks)
        if (tracker_block(tracker, thread))
            charge(tracker, thread, time);
    uint64_t *unfollowed = &state_of(tracker)->unfollowed;
    profile->store.open.tallies[TALLY_UNFOLLOWED] += *unfollowed / MILLISECOND;
    *unfollowed %= MILLISECOND;
}

/* A thread's state is unknown from here until a scan, or a switch after the gap, tells it. */
static void forget(struct tracker *tracker, uint64_t time)
{
    FOR_EACH_THREAD (thread, &tracker->ingest->profile.tasks) {
        struct stay *stay = tracker_block(tracker, thread);
        if (!stay)
            continue;
        charge(tracker, thread, time);
        *stay = (struct stay){.since = stay->since,
                              .cpu = stay->cpu,
                              .has_met_gap = stay->has_met_gap || stay->state != STATE_UNKNOWN};
    }
}

static void visit_stack(const struct tracker *tracker, struct callchain *stack, cell_visitor *visit,
                        void *context)
{
    struct cell cell = cell_make(0, 0, tracker->event, *stack, 0);
    visit(context, &cell);
    *stack = (struct callchain){cell.frame, cell.callers};
}

static void visit_cells(struct tracker *tracker, cell_visitor *visit, void *context)
{
    FOR_EACH_THREAD (thread, &tracker->ingest->profile.tasks) {
        struct stay *stay = tracker_block(tracker, thread);
        if (!stay)
            continue;
        visit_stack(tracker, &stay->stack, visit, context);
        visit_stack(tracker, &stay->next_stack, visit, context);
    }
}

const struct tracker_type off_cpu_tracker = {
    .name = "off-cpu",
    .detail = DETAIL_STATE,
    .weighs_time = true,
    .state_size = sizeof(struct off_cpu_state),
    .records = RECORD_BIT(RECORD_SWITCH) | RECORD_BIT(RECORD_SWITCH_STACK) |
               RECORD_BIT(RECORD_SLEEPER) | RECORD_BIT(RECORD_EXEC) | RECORD_BIT(RECORD_TOPIC),
    .declare = declare,
    .declare_topic = declare_topic,
    .hear = hear,
    .end_thread = end_thread,
    .end_slice = end_slice,
    .forget = forget,
    .visit_cells = visit_cells,
};
