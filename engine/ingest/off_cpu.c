/*
 * The event "off-cpu": follows each thread on and off the CPU, and charges the time to the stack
 * that it left with. Either the kernel times the waits, for which see timed_waits.h, or it writes
 * the stack, then the switch out, and later the switch in.
 */
#include "engine/ingest/blocked_calls.h"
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

/* Switches tell of no waker. `object` may be NULL. */
static uint32_t fields_without_waker(const struct tracker *tracker, enum reason reason,
                                     const char *object)
{
    struct details *details = &tracker->ingest->profile.details;
    const char *none = details->absent->chars;
    if (object && details_run_low(details))
        object = details->other->chars;
    const uint64_t values[WAIT_FIELDS] = {
        [WAIT_REASON] = details_keep_text(details, reason_name(reason)),
        [WAIT_OBJECT] = details_keep_text(details, object ?: none),
        [WAIT_THREAD] = details_keep_text(details, none)};
    return wait_fields_add(&stays_of(tracker)->namer, tracker, values);
}

/* A switch tells only whether the thread could have run on. */
static uint32_t plain_detail(const struct tracker *tracker, enum thread_state state)
{
    uint32_t *plain = &stays_of(tracker)->plain[state];
    if (!*plain && state != STATE_RUNNING)
        *plain = fields_without_waker(tracker, state == STATE_PREEMPTED ? REASON_CPU : REASON_OTHER,
                                      NULL);
    return detail_of_wait(state, false, *plain);
}

/* A blocked_call_listener. The records have yet to say which wait the reading is of. */
static void keep_reading(void *context, struct blocked_call *call)
{
    const struct tracker *tracker = context;
    struct thread *thread =
        g_hash_table_lookup(tracker->ingest->profile.tasks.threads, GINT_TO_POINTER(call->tid));
    struct stay *stay = thread ? tracker_block(tracker, thread) : NULL;
    if (!stay)
        return;
    stay->read_from = call->from;
    stay->read_until = call->until;
    stay->read_detail =
        detail_of_wait(STATE_BLOCKED, call->cause.is_idle,
                       fields_without_waker(tracker, call->cause.reason, call->object));
}

/* For a stay that is charged up to `since`, or is about to be. */
static void use_reading(const struct tracker *tracker, struct thread *thread)
{
    struct stay *stay = stay_of(tracker, thread);
    if (!stay->read_until || stay->read_until > stay->since)
        return;
    stay->read_until = 0;
    if (stay->state != STATE_BLOCKED || stay->read_from < stay->since - stay->length)
        return;
    stay->wait.detail = stay->read_detail;
    stay->is_read = true;
    stay_revise(tracker, thread, true);
}

/* The more threads there are, the longer each waits for its next turn. */
static void read_blocked_calls(struct tracker *tracker, uint64_t time)
{
    struct stays *stays = stays_of(tracker);
    struct profile *profile = &tracker->ingest->profile;
    if (!profile->source->is_live || stays->is_timed || (topic_of(tracker) && !stays->is_on))
        return;
    if (!stays->calls)
        stays->calls = blocked_calls_new(profile->source->machine, keep_reading, tracker);
    if (!blocked_calls_are_due(stays->calls, time))
        return;
    uint64_t turns = g_hash_table_size(profile->tasks.threads) / MOST_BLOCKED_CALLS;
    g_autoptr(GArray) batch = g_array_new(FALSE, FALSE, sizeof(struct blocked_call));
    FOR_EACH_THREAD (thread, &profile->tasks) {
        struct stay *stay = tracker_block(tracker, thread);
        if (!stay || stay->state != STATE_BLOCKED || stay->is_read || stay->read_until ||
            time < stay->read_again || batch->len == MOST_BLOCKED_CALLS)
            continue;
        stay->read_again = time + turns * 200 * MILLISECOND;
        struct blocked_call call = {.pid = thread->process->pid,
                                    .tid = thread->tid,
                                    .is_32_bit = thread->process->is_32_bit};
        g_array_append_val(batch, call);
    }
    if (batch->len)
        blocked_calls_send(stays->calls, g_steal_pointer(&batch));
}

static void set_state(const struct tracker *tracker, struct stay *stay, enum thread_state state)
{
    stay->state = state;
    stay->is_read = false;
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
    use_reading(tracker, thread);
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
    if (stays_of(tracker)->calls)
        blocked_calls_collect(stays_of(tracker)->calls, record->time);
    if (record->type == RECORD_TICK) {
        read_blocked_calls(tracker, record->time);
        return;
    }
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
    if (stays->calls)
        blocked_calls_collect(stays->calls, time);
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
        visit_stack(tracker, &stay->next_stack, stay->read_detail, visit, context);
    }
    revision_visit_cells(stays_revision(tracker), visit, context);
    /* They may be swept away, and are quickly found again. */
    memset(stays_of(tracker)->plain, 0, sizeof stays_of(tracker)->plain);
}

static void destroy(struct tracker *tracker)
{
    blocked_calls_free(stays_of(tracker)->calls);
    revision_destroy(stays_revision(tracker));
    g_free(stays_of(tracker)->revision);
}

const struct tracker_type off_cpu_tracker = {
    .name = "off-cpu",
    .detail = DETAIL_STATE,
    .weighs_time = true,
    .state_size = sizeof(struct stays),
    .records = RECORD_BIT(RECORD_SWITCH) | RECORD_BIT(RECORD_SWITCH_STACK) |
               RECORD_BIT(RECORD_SLEEPER) | RECORD_BIT(RECORD_EXEC) | RECORD_BIT(RECORD_TOPIC) |
               RECORD_BIT(RECORD_TICK),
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
