#include "engine/capture/change.h"

#include <assert.h>
#include <sys/resource.h>

#include "engine/capture/counter_clock.h"
#include "engine/capture/plan.h"
#include "engine/capture/reopen.h"
#include "engine/model/batch.h"

/* More descriptors than this would take seconds to redirect to other rings. */
enum { MOST_REDIRECTED = 128 };

static bool can_redirect(const struct event_list *list)
{
    return event_list_open_count_in(list, EVENT_STEADY) <= MOST_REDIRECTED;
}

/* Maps rings for the events that are wanted now, if better ones can be had beside those in use. */
static void map_planned_rings(struct capture *capture)
{
    struct event_list *list = capture->list;
    assert(!list->old_rings && !capture->old_list);
    size_t planned = plan_ring_size(capture);
    if (planned == list->rings->size || !can_redirect(list))
        return;
    struct cpu_rings *rings = cpu_rings_map(list->cpus, planned, &(struct error){0});
    if (rings && (rings->size == planned || rings->size > list->rings->size)) {
        list->old_rings = list->rings;
        list->rings = rings;
    } else {
        cpu_rings_free(rings);
    }
}

static void remove_events(struct capture *capture, enum event_phase phase)
{
    closing_add_descriptors(&capture->closing, event_list_remove(capture->list, phase));
}

/* Its events must be off the list. */
static void drop_addition(struct capture *capture, struct addition *addition)
{
    closing_add_specs(&capture->closing, &addition->specs);
    g_ptr_array_remove(capture->additions, addition);
}

/* Nothing that runs has been touched yet. */
static void abandon(struct capture *capture)
{
    struct event_list *list = capture->list;
    remove_events(capture, EVENT_INCOMING);
    event_list_settle(list);
    if (list->old_rings) {
        cpu_rings_free(list->rings);
        list->rings = g_steal_pointer(&list->old_rings);
    }
    g_byte_array_set_size(capture->notes, 0);
}

static void catch_up(void *reader)
{
    reader_catch_up(reader);
}

/* Starts the incoming events, which are open, and ends the outgoing ones. */
static void carry_out(struct reader *reader)
{
    struct capture *capture = reader_capture(reader);
    struct event_list *list = capture->list;
    if (list->old_rings)
        event_list_redirect(list, catch_up, reader);
    reader_catch_up(reader); /* so that the rings have room while both write */
    reader_hand_over(reader);
    remove_events(capture, EVENT_OUTGOING);
    event_list_settle(list);
    g_clear_pointer(&list->old_rings, cpu_rings_free);
    if (event_list_follows_threads(list))
        scope_find_strays(reader_scope(reader));
    reader_send_notes(reader);
}

/*
 * Without privileges, the memory that may be locked holds the largest rings only beside smaller
 * ones than a run starts with. Half as large a ring would mean half as large a copy of each stack.
 */
static void make_way_for_rings(struct reader *reader)
{
    struct capture *capture = reader_capture(reader);
    struct event_list *list = capture->list;
    struct rlimit lockable;
    getrlimit(RLIMIT_MEMLOCK, &lockable);
    if (capture->target.cpu_wide || list->rings->size != SMALLEST_RING || !can_redirect(list) ||
        plan_ring_size(capture) <= SMALLEST_RING ||
        lockable.rlim_cur < 2 * list->rings->size * list->rings->count)
        return;
    struct cpu_rings *rings = cpu_rings_map(list->cpus, SMALLEST_RING / 2, &(struct error){0});
    if (!rings)
        return;
    list->old_rings = list->rings;
    list->rings = rings;
    carry_out(reader);
}

/* A rate over a range that the events did not run through would be misread without this. */
static void note_change(struct reader *reader, struct event_range numbers, bool are_added)
{
    const struct capture *capture = reader_capture(reader);
    if (kinds_at(&capture->kinds, numbers.first)->topic)
        return; /* it is shown apart, and only for as long as it has run */
    g_autofree char *others =
        numbers.count > 1 ? g_strdup_printf(" and %zu more", numbers.count - 1) : g_strdup("");
    batch_note(capture->notes, are_added ? "event added" : "event removed", "",
               "%s%s: counted only %s %.1f s into the run",
               kinds_at(&capture->kinds, numbers.first)->name, others, are_added ? "from" : "until",
               clock_seconds(reader_elapsed(reader)));
    reader_send_notes(reader);
}

static bool check_process(struct target *target, int32_t pid, struct error *error)
{
    if (!pid)
        return true;
    target_find_children(target);
    return target_has_process(target, pid) ||
           error_set(error, "%d is not a running process of %s", pid, target->description);
}

bool change_add_events(struct reader *reader, struct addition *addition,
                       struct event_range *numbers, struct error *error)
{
    struct capture *capture = reader_capture(reader);
    reader_update_family(reader);
    g_ptr_array_add(capture->additions, addition);
    make_way_for_rings(reader);
    map_planned_rings(capture);
    if (!check_process(&capture->target, addition->pid, error) ||
        !capture_open_addition(capture, addition, error)) {
        abandon(capture);
        drop_addition(capture, addition);
        return false;
    }
    if (addition->numbers.first == capture->kinds.events->len) {
        kinds_renew(&capture->kinds);
        capture_add_kinds(capture, addition);
        assert(capture->kinds.events->len == addition->numbers.first + addition->numbers.count);
        reader_announce_kinds(reader);
    }
    reader_send_topic(reader, addition, true);
    reader_send_batch(reader, addition->notes);
    carry_out(reader);
    if (specs_hold(&addition->specs, HOLDS_BLOCKS))
        reader_send_watch(reader, WATCH_ALL);
    if (addition->timer && !timer_start(addition->timer, &capture->target, false, error)) {
        change_remove_events(reader, addition->numbers.first, error);
        return false;
    }
    if (addition->timer)
        reader_sweep(reader, addition);
    else if (addition->has_switches)
        reader_find_sleepers(reader);
    note_change(reader, addition->numbers, true);
    *numbers = addition->numbers;
    return true;
}

static bool is_among(size_t number, struct event_range numbers)
{
    return number >= numbers.first && number < numbers.first + numbers.count;
}

static struct addition *find_addition(const struct capture *capture, size_t number)
{
    for (size_t i = 0; i < capture->additions->len; i++) {
        struct addition *addition = capture->additions->pdata[i];
        if (is_among(number, addition->numbers))
            return addition;
    }
    return NULL;
}

bool change_remove_events(struct reader *reader, size_t number, struct error *error)
{
    struct capture *capture = reader_capture(reader);
    struct addition *addition = find_addition(capture, number);
    if (!addition)
        return error_usage(error, "event %zu was not added to this run, or is removed already",
                           number);
    if (addition->timer)
        reader_sweep(reader, addition);
    for (size_t i = 0; i < capture->list->events->len; i++) {
        struct event *event = event_list_at(capture->list, i);
        if (is_among(event->number, addition->numbers) ||
            (event->number == SWITCH_EVENT && addition->has_switches) ||
            (event->timer && event->timer == addition->timer))
            event->phase = EVENT_OUTGOING;
    }
    /* The rings are made smaller only once these events have stopped filling them. */
    carry_out(reader);
    reader_send_topic(reader, addition, false);
    note_change(reader, addition->numbers, false);
    drop_addition(capture, addition);
    map_planned_rings(capture);
    if (capture->list->old_rings)
        carry_out(reader);
    return true;
}

bool change_watch(struct reader *reader, enum watch_level watch)
{
    struct capture *capture = reader_capture(reader);
    assert(watch == WATCH_ALL || watch < capture->watch);
    if (watch == WATCH_ALL) {
        reader_update_family(reader);
        if (!capture_open_watch(capture, &(struct error){0}) || capture->list->lacks_threads) {
            abandon(capture);
            return false;
        }
    } else {
        /* Before the probes go, so that no block outlives them unnoticed. */
        reader_catch_up(reader);
        reader_send_watch(reader, watch);
    }
    for (size_t i = 0; i < capture->list->events->len; i++)
        if (event_list_at(capture->list, i)->watch > watch)
            event_list_at(capture->list, i)->phase = EVENT_OUTGOING;
    capture->watch = watch;
    carry_out(reader);
    if (watch == WATCH_ALL)
        reader_send_watch(reader, watch);
    return true;
}

/* False, with nothing changed but the request, where the new events do not fit beside the old. */
static bool replace_in_place(struct reader *reader)
{
    struct capture *capture = reader_capture(reader);
    struct event_list *list = capture->list;
    make_way_for_rings(reader);
    for (size_t i = 0; i < list->events->len; i++)
        if (event_list_at(list, i)->changes_with_stacks)
            event_list_at(list, i)->phase = EVENT_OUTGOING;
    bool can_have_rings = plan_ring_size(capture) <= list->rings->size || can_redirect(list);
    reader_update_family(reader);
    map_planned_rings(capture);
    if (!can_have_rings || !capture_open_replacements(capture, &(struct error){0}) ||
        list->lacks_threads) {
        abandon(capture);
        return false;
    }
    carry_out(reader);
    return true;
}

void change_fault_period(struct reader *reader, uint64_t period)
{
    struct capture *capture = reader_capture(reader);
    uint64_t before = capture->fault_period;
    capture->fault_period = period;
    if (!replace_in_place(reader))
        capture->fault_period = before;
}

/* Runtimes need more of such an event too, but it is not among those that are replaced in place. */
static bool has_sampled_event_without_stacks(const struct event_list *list)
{
    for (size_t i = 0; i < list->events->len; i++) {
        const struct event *event = event_list_at(list, i);
        if (!event->changes_with_stacks && !event->is_brief && !is_side_band_event(event->number) &&
            !is_counter_clock(list, event) && event->attr.type != PERF_TYPE_TRACEPOINT)
            return true;
    }
    return false;
}

bool change_stacks(struct reader *reader, const struct stack_request *stacks)
{
    struct capture *capture = reader_capture(reader);
    const struct capture_request before = capture->request;
    bool is_for_runtimes =
        stacks->walkers != before.stacks.walkers || stacks->has_tops != before.stacks.has_tops;
    if (stacks->mode == before.stacks.mode && !is_for_runtimes)
        return true;
    capture->request.stacks = *stacks;
    if (!is_for_runtimes || !has_sampled_event_without_stacks(capture->list)) {
        bool has_tops_already = before.stacks.mode == STACKS_WHOLE && stacks->mode == STACKS_WHOLE;
        if (has_tops_already && stacks->walkers == before.stacks.walkers)
            return true;
        if (replace_in_place(reader))
            return true;
    }
    const struct capture_request wanted = capture->request;
    capture->request = before;
    return reopen_events(reader, &wanted);
}
