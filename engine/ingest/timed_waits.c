#include "engine/ingest/timed_waits.h"

#include "engine/ingest/ingest.h"
#include "engine/store/cell_detail.h"

static enum thread_state state_of(const struct timing_sum *sum)
{
    if (sum->key.timed == TIMED_RUNNING)
        return STATE_RUNNING;
    return sum->key.timed == TIMED_BLOCKED ? STATE_BLOCKED : STATE_PREEMPTED;
}

static struct wait wait_of(const struct tracker *tracker, const struct timing *timing)
{
    struct cause cause;
    uint32_t id = wait_fields_of(&stays_of(tracker)->namer, tracker, timing, &cause);
    return (struct wait){.stack = timing->stack,
                         .detail = detail_of_wait(state_of(timing->sum), cause.is_idle, id),
                         .cpu = timing->sum->key.cpu};
}

void timed_waits_start(const struct tracker *tracker, struct thread *thread, uint64_t time)
{
    struct stay *stay = stay_of(tracker, thread);
    uint64_t end = tracker->ingest->slice_end;
    stay_skip(tracker, stay, end - stays_chargeable(tracker, time, end));
    *stay = (struct stay){.since = stay->since, .state = STATE_RUNNING, .is_timed = true};
}

/* Counts `time` more of the present wait. */
static void count_wait(const struct tracker *tracker, struct thread *thread, uint64_t time,
                       bool goes_on)
{
    struct stay *stay = stay_of(tracker, thread);
    stay->waited += time;
    stay_count(tracker, thread, time, goes_on);
    if (!goes_on)
        stay->state = STATE_RUNNING;
}

/* Counts it as far as `time`, for want of word of its end. */
static void extend_wait(const struct tracker *tracker, struct thread *thread, uint64_t time,
                        bool goes_on)
{
    struct stay *stay = stay_of(tracker, thread);
    if (stay->state == STATE_RUNNING)
        return;
    stay->length = MAX(stay->length, clock_span(stay->began, time));
    count_wait(tracker, thread, clock_span(MAX(stay->began, stay->since), time), goes_on);
}

/*
 * Starts a wait of which nothing is charged yet. One that ended between the last slice and its
 * sweep was not found there, and was taken for time that the thread ran.
 */
static void begin_wait(const struct tracker *tracker, struct thread *thread,
                       const struct timing *timing)
{
    struct stay *stay = stay_of(tracker, thread);
    bool follows_another = stay->is_ongoing;
    if (follows_another)
        count_wait(tracker, thread, 0, false);
    stay->state = state_of(timing->sum);
    stay->wait = wait_of(tracker, timing);
    stay->length = timing->sum->time;
    stay->began = clock_span(stay->length, timing->time);
    stay->is_counted = false;
    uint64_t missed = MIN(clock_span(stay->began, stay->since), stay->ran);
    if (!missed || follows_another)
        return;
    stay->ran -= missed;
    stay->is_counted = true;
    stay->is_ongoing = timing->message == MESSAGE_ONGOING;
    struct cell cell = wait_cell(tracker, thread, stay->wait, stay->length, stay->is_ongoing);
    cell.weight = missed;
    cell.count = cell_count_of(1, cell_peak_bits(&cell));
    const struct profile *profile = &tracker->ingest->profile;
    revision_add_wait(stays_revision(tracker), profile, cell,
                      clock_span(profile->cadence.start, stay->began));
}

/* What is known now of a wait is better than before, but a stack is better than none. */
static void update_wait(const struct tracker *tracker, struct stay *stay,
                        const struct timing *timing)
{
    struct callchain known = stay->wait.stack;
    stay->wait = wait_of(tracker, timing);
    if (!stay->wait.stack.frame)
        stay->wait.stack = known;
}

static void hear_ongoing(const struct tracker *tracker, struct thread *thread,
                         const struct timing *timing)
{
    struct stay *stay = stay_of(tracker, thread);
    enum thread_state state = state_of(timing->sum);
    stays_of(tracker)->has_swept = stay->is_swept = true;
    if (state == STATE_RUNNING) {
        if (stay->state != STATE_RUNNING)
            count_wait(tracker, thread, 0, false);
        stay->wait.cpu = timing->sum->key.cpu;
    } else if (stay->is_ongoing && state == stay->state &&
               timing->time <= stay->since + timing->sum->time) {
        bool had_stack = stay->wait.stack.frame;
        update_wait(tracker, stay, timing);
        if (!had_stack && stay->wait.stack.frame)
            stay_revise(tracker, thread, true);
    } else {
        begin_wait(tracker, thread, timing);
    }
}

static void hear_ended(const struct tracker *tracker, struct thread *thread,
                       const struct timing *timing)
{
    struct stay *stay = stay_of(tracker, thread);
    const struct timing_sum *sum = timing->sum;
    bool is_the_present = sum->count == 1 && state_of(sum) == stay->state &&
                          (timing->is_alone || sum->time >= stay->length);
    if (is_the_present) {
        uint64_t ended = MIN(stay->began + sum->time, timing->time);
        update_wait(tracker, stay, timing);
        stay->length = sum->time;
        count_wait(tracker, thread, clock_span(MAX(stay->began, stay->since), ended), false);
    } else if (timing->is_alone && stay->state == STATE_RUNNING) {
        begin_wait(tracker, thread, timing);
        extend_wait(tracker, thread, timing->time, false);
    } else {
        struct cell cell =
            wait_cell(tracker, thread, wait_of(tracker, timing), sum->longest, false);
        wait_count(tracker, cell, sum->count, sum->time);
        stay->waited += sum->time;
    }
}

/* No record is needed to know of a wait that a sweep finds, so a gap takes nothing from it. */
static void resume_after_gap(const struct tracker *tracker, struct thread *thread,
                             const struct timing *timing)
{
    struct stay *stay = stay_of(tracker, thread);
    uint64_t began = clock_span(timing->sum->time, timing->time);
    uint64_t slice_start = stays_slice_start(tracker);
    bool is_counted = stay->has_met_gap && began < MAX(stay->since, slice_start);
    stay->has_met_gap = true;
    stay_skip(tracker, stay, MAX(began, slice_start));
    *stay = (struct stay){.since = stay->since, .state = STATE_RUNNING, .is_timed = true};
    hear_ongoing(tracker, thread, timing);
    stay->is_counted = is_counted;
}

void timed_waits_hear(const struct tracker *tracker, struct thread *thread,
                      const struct timing *timing)
{
    const struct timing_sum *sum = timing->sum;
    stays_of(tracker)->is_timed = true;
    uint64_t gap_until = tracker->ingest->gap_until;
    bool is_found_waiting = timing->message == MESSAGE_ONGOING && sum->key.timed != TIMED_RUNNING;
    if (is_found_waiting && !stay_of(tracker, thread)->is_timed &&
        timing->time < gap_until + sum->time) {
        resume_after_gap(tracker, thread, timing);
        return;
    }
    if (timing->time < gap_until)
        return;
    if (!stay_of(tracker, thread)->is_timed) {
        /* A thread that joined the target, or was lost in a gap, is known only from here on. */
        uint64_t began = clock_span(sum->time, timing->time);
        bool is_newborn = thread->born > stay_of(tracker, thread)->since &&
                          thread->born > tracker->ingest->gap_until &&
                          thread->born + tracker->ingest->profile.cadence.slice > timing->time;
        timed_waits_start(tracker, thread, is_newborn ? thread->born : began);
    }
    if (timing->message == MESSAGE_ONGOING)
        hear_ongoing(tracker, thread, timing);
    else if (sum->key.timed != TIMED_RUNNING)
        hear_ended(tracker, thread, timing);
}

/* Sums can come a little early or late, so what one slice has too much of goes to the next. */
static void count_running(const struct tracker *tracker, struct thread *thread, uint64_t time)
{
    struct stay *stay = stay_of(tracker, thread);
    uint64_t span = clock_span(stay->since, time);
    uint64_t ran = clock_span(stay->waited, span);
    stay->ran += ran;
    stay->waited = clock_span(span, stay->waited);
    stay->since = MAX(stay->since, time);
    struct wait running = {.detail = detail_of_wait(STATE_RUNNING, false, 0),
                           .cpu = stay->wait.cpu};
    if (ran)
        wait_count(tracker, wait_cell(tracker, thread, running, 0, false), 0, ran);
}

void timed_waits_end_slice(const struct tracker *tracker, struct thread *thread, uint64_t time)
{
    struct stay *stay = stay_of(tracker, thread);
    bool is_missed = stays_of(tracker)->has_swept && !stay->is_swept && !stay->waited;
    /* A sweep misses a thread whose state has just changed. Two miss one that left the target. */
    if (is_missed && stay->was_missed) {
        timed_waits_stop(tracker, thread, stay->since, false);
        return;
    }
    stay->was_missed = is_missed;
    stay->is_swept = false;
    /* Only sealed slices can be revised, so a wait that a gap ends here is not left ongoing. */
    bool is_in_gap = time < tracker->ingest->gap_until;
    extend_wait(tracker, thread, time, !is_in_gap);
    count_running(tracker, thread, time);
    if (is_in_gap)
        timed_waits_stop(tracker, thread, time, true);
}

void timed_waits_stop(const struct tracker *tracker, struct thread *thread, uint64_t time,
                      bool is_gap)
{
    struct stay *stay = stay_of(tracker, thread);
    time = MIN(time, tracker->ingest->slice_end);
    extend_wait(tracker, thread, time, false);
    if (!is_gap)
        count_running(tracker, thread, time);
    *stay = (struct stay){.since = stay->since + stay->waited, .has_met_gap = is_gap};
}
