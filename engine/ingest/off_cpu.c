/*
 * The event "off-cpu": follows each thread on and off the CPU, and charges the time to the stack
 * that it left with. Either the kernel times the waits, for which see timed_waits.h, or it writes
 * the stack, then the switch out, and later the switch in.
 */
#include "engine/ingest/timed_waits.h"
#include "engine/ingest/trace.h"
#include "engine/store/cell_detail.h"

extern const struct tracker_type off_cpu_tracker;

static unsigned topic_of(const struct tracker *tracker)
{
    return tracker->ingest->profile.source->events[tracker->event].topic;
}

static bool declare_topic(struct kinds *kinds, unsigned topic)
{
    return kinds_at(kinds, topic)->has_own_switches &&
           waits_declare(kinds, &off_cpu_tracker, topic, "waker");
}

static bool declare(struct kinds *kinds)
{
    return kinds->has_switches && waits_declare(kinds, &off_cpu_tracker, 0, "waker");
}

/* A switch tells only whether the thread could have run on. */
static uint32_t plain_detail(const struct tracker *tracker, enum thread_state state)
{
    struct stays *stays = stays_of(tracker);
    struct details *details = &tracker->ingest->profile.details;
    if (!stays->plain[state] && state != STATE_RUNNING) {
        enum reason reason = state == STATE_PREEMPTED ? REASON_CPU : REASON_OTHER;
        uint64_t none = details_keep_text(details, details->absent->chars);
        const uint64_t values[WAIT_FIELDS] = {[WAIT_REASON] =
                                                  details_keep_text(details, reason_name(reason)),
                                              [WAIT_OBJECT] = none,
                                              [WAIT_THREAD] = none};
        stays->plain[state] = wait_fields_add(&stays->namer, tracker, values);
    }
    return detail_of_wait(state, false, stays->plain[state]);
}

static void set_state(const struct tracker *tracker, struct stay *stay, enum thread_state state)
{
    stay->state = state;
    stay->wait.detail = state == STATE_UNKNOWN ? 0 : plain_detail(tracker, state);
}

static void charge(const struct tracker *tracker, struct thread *thread, uint64_t time,
                   bool goes_on)
{
    struct stay *stay = stay_of(tracker, thread);
    if (thread->exited) {
        stay->since = MAX(stay->since, time);
        return;
    }
    uint64_t span = stay->state == STATE_UNKNOWN ? 0 : stays_chargeable(tracker, stay->since, time);
    stay_skip(tracker, stay, MIN(time, tracker->ingest->slice_end) - span);
    stay->since = MAX(stay->since, time);
    stay->length += span;
    stay_count(tracker, thread, span, goes_on);
}

static void enter(const struct tracker *tracker, struct thread *thread, uint64_t time,
                  enum thread_state state)
{
    charge(tracker, thread, time, false);
    struct stay *stay = stay_of(tracker, thread);
    stay->is_counted &= state == stay->state;
    stay->is_presumed = false;
    stay->length = 0;
    set_state(tracker, stay, state);
}

/* Charges the thread up to `time`, after which its state is not known. */
static void stop(const struct tracker *tracker, struct thread *thread, uint64_t time, bool is_gap)
{
    struct stay *stay = stay_of(tracker, thread);
    if (stay->is_timed) {
        timed_waits_stop(tracker, thread, time, is_gap);
        return;
    }
    charge(tracker, thread, time, false);
    *stay =
        (struct stay){.since = stay->since,
                      .wait.cpu = stay->wait.cpu,
                      .has_met_gap = stay->has_met_gap || (is_gap && stay->state != STATE_UNKNOWN)};
}

/* Had the thread switched earlier in this slice, a record would say so. */
static void presume(const struct tracker *tracker, struct stay *stay, enum thread_state state)
{
    struct ingest *ingest = tracker->ingest;
    if (stay->state != STATE_UNKNOWN)
        return;
    set_state(tracker, stay, state);
    stay->is_presumed = true;
    if (!stay->wait.stack.frame && state == STATE_BLOCKED)
        stay->wait.stack = trace_intern_label(
            &ingest->profile, ingest->gap_until ? LABEL_NO_STACK : LABEL_ALREADY_ASLEEP);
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
        charge(tracker, thread, stay->since, false);
        set_state(tracker, stay, is_in ? STATE_BLOCKED : STATE_RUNNING);
        stay->wait.stack = (struct callchain){0};
    }
    enum thread_state off =
        change->switch_kind == SWITCH_PREEMPTED ? STATE_PREEMPTED : STATE_BLOCKED;
    enter(tracker, thread, change->head.time, is_in ? STATE_RUNNING : off);
    stay->wait.cpu = change->head.cpu;
    stay->wait.stack = stay->next_stack;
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
        stop(tracker, thread, change->head.time, false);
        g_clear_pointer(tracker_slot(tracker, thread), g_free);
    }
    stays_of(tracker)->is_on = change->starts;
    stays_of(tracker)->pid = change->starts ? change->head.pid : 0;
    stays_of(tracker)->since = change->head.time;
}

static void hear(struct tracker *tracker, const struct record *record)
{
    struct ingest *ingest = tracker->ingest;
    if (record->type == RECORD_TOPIC) {
        follow_topic(tracker, (const void *)record);
        return;
    }
    if (topic_of(tracker) && record->pid != stays_of(tracker)->pid)
        return;
    if (record->pid <= 0 || record->time < ingest->gap_until)
        return;
    struct thread *thread = tasks_thread(&ingest->profile.tasks, record);
    struct stay *stay = stay_of(tracker, thread);
    if (thread->exited || stay->is_timed)
        return;
    if (record->type == RECORD_EXEC && stays_of(tracker)->is_timed)
        timed_waits_start(tracker, thread, record->time);
    else if (record->type == RECORD_SWITCH)
        follow_switch(tracker, thread, (const void *)record);
    else if (record->type == RECORD_SWITCH_STACK)
        stay->next_stack = trace_intern(ingest, thread, (const void *)record, NULL);
    else if (record->type == RECORD_SLEEPER && stay->state == STATE_UNKNOWN)
        stay->wait.stack = trace_intern(ingest, thread, (const void *)record, NULL);
    else if (record->type == RECORD_EXEC)
        enter(tracker, thread, record->time, STATE_RUNNING);
}

/* Other processes join a topic by ending the waits of its threads. */
static void hear_timing(struct tracker *tracker, struct thread *thread, const struct timing *timing)
{
    if (timing->message == MESSAGE_WAKEUP || timing->sum->key.timed == TIMED_SYSCALL)
        return;
    if ((topic_of(tracker) && !stays_of(tracker)->is_on) || thread->exited)
        return;
    if (timing->time >= tracker->ingest->gap_until)
        timed_waits_hear(tracker, thread, timing);
}

static void end_thread(struct tracker *tracker, struct thread *thread, uint64_t time)
{
    if (tracker_block(tracker, thread))
        stop(tracker, thread, time, false);
}

/* Waits that have ended are rewritten first, since their threads may be in the next by now. */
static void end_slice(struct tracker *tracker, uint64_t time)
{
    struct profile *profile = &tracker->ingest->profile;
    struct stays *stays = stays_of(tracker);
    revision_apply(stays_revision(tracker), profile);
    FOR_EACH_THREAD (thread, &profile->tasks) {
        const struct stay *stay = tracker_block(tracker, thread);
        if (stay && stay->is_timed && !thread->exited)
            timed_waits_end_slice(tracker, thread, time);
        else if (stay)
            charge(tracker, thread, time, true);
    }
    revision_apply(stays_revision(tracker), profile);
    stays->has_swept = false;
    profile->store.open.tallies[TALLY_UNFOLLOWED] += stays->unfollowed / MILLISECOND;
    stays->unfollowed %= MILLISECOND;
}

/* A thread's state is unknown from here until a scan, or a record after the gap, tells it. */
static void forget(struct tracker *tracker, uint64_t time)
{
    FOR_EACH_THREAD (thread, &tracker->ingest->profile.tasks)
        if (tracker_block(tracker, thread))
            stop(tracker, thread, time, true);
}

static void visit_stack(const struct tracker *tracker, struct callchain *stack, uint32_t detail,
                        cell_visitor *visit, void *context)
{
    struct cell cell = cell_make(0, 0, tracker->event, *stack, detail);
    visit(context, &cell);
    *stack = (struct callchain){cell.frame, cell.callers};
}

static void visit_cells(struct tracker *tracker, cell_visitor *visit, void *context)
{
    FOR_EACH_THREAD (thread, &tracker->ingest->profile.tasks) {
        struct stay *stay = tracker_block(tracker, thread);
        if (!stay)
            continue;
        visit_stack(tracker, &stay->wait.stack, stay->wait.detail, visit, context);
        visit_stack(tracker, &stay->next_stack, 0, visit, context);
    }
    revision_visit_cells(stays_revision(tracker), visit, context);
    /* They may be swept away, and are quickly found again. */
    memset(stays_of(tracker)->plain, 0, sizeof stays_of(tracker)->plain);
}

static void destroy(struct tracker *tracker)
{
    revision_destroy(stays_revision(tracker));
    g_free(stays_of(tracker)->revision);
}

const struct tracker_type off_cpu_tracker = {
    .name = "off-cpu",
    .detail = DETAIL_STATE,
    .weighs_time = true,
    .state_size = sizeof(struct stays),
    .records = RECORD_BIT(RECORD_SWITCH) | RECORD_BIT(RECORD_SWITCH_STACK) |
               RECORD_BIT(RECORD_SLEEPER) | RECORD_BIT(RECORD_EXEC) | RECORD_BIT(RECORD_TOPIC),
    .declare = declare,
    .declare_topic = declare_topic,
    .hear = hear,
    .hear_timing = hear_timing,
    .end_thread = end_thread,
    .end_slice = end_slice,
    .forget = forget,
    .visit_cells = visit_cells,
    .destroy = destroy,
};
