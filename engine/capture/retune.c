#include "engine/capture/retune.h"

#include "engine/base/bell.h"
#include "engine/capture/counters.h"
#include "engine/capture/hotplug.h"
#include "engine/capture/plan.h"

enum { MOST_TRIES = 30 };

static bool open_on_present_cpus(struct live *live, struct error *error)
{
    struct capture *capture = &live->capture;
    if (!target_renew_cpus(&capture->target, capture->request.target.cpus, error))
        return false;
    gauges_follow(live->gauges, capture->target.cpus);
    return capture_restart(capture, error);
}

/* If it is refused, a note says why and the old request stays. */
static bool try_request(struct live *live, const struct capture_request *changed)
{
    struct capture *capture = &live->capture;
    struct capture_request before = capture->request;
    struct error error;
    capture->request = *changed;
    if (open_on_present_cpus(live, &error))
        return true;
    batch_note(capture->notes, "unchanged", error.remedy, "%s", error.message);
    capture->request = before;
    return false;
}

/* A CPU that is coming or going is listed as online, and refuses events. */
static bool open_patiently(struct live *live)
{
    struct error error;
    for (int tries = 1; !open_on_present_cpus(live, &error); tries++) {
        if (target_has_exited(&live->capture.target))
            return false;
        if (tries == MOST_TRIES) {
            batch_note(live->capture.notes, "stopped", error.remedy, "%s", error.message);
            return false;
        }
        sleep_on(-1, clock_now() + 100 * MILLISECOND);
    }
    return true;
}

/* Opens the events again, as `changed` unless that is NULL. False if they do not run any more. */
static bool restart(struct live *live, const struct cadence *cadence,
                    const struct capture_request *changed)
{
    struct capture *capture = &live->capture;
    event_list_disable(capture->list);
    reader_advance(live, cadence, MIN(clock_now(), live->end - 1));
    reader_send_losses(live);
    g_clear_pointer(&capture->target.family, g_array_unref);
    capture->target.family = scope_processes(live->scope);
    g_byte_array_set_size(capture->notes, 0);
    bool runs = (changed && try_request(live, changed)) || open_patiently(live);
    reader_send_batch(live, capture->notes);
    scope_free(live->scope);
    live->scope = scope_new(&capture->target, capture->may_repeat);
    live->needs_scan = true; /* for what happened in between */
    return runs;
}

static bool follow_wishes(struct live *live, const struct cadence *cadence)
{
    bell_silence(live->change_bell);
    struct capture_request changed = live->capture.request;
    changed.stacks.mode = (enum stack_mode)atomic_load(&live->wanted_stacks);
    return changed.stacks.mode == live->capture.request.stacks.mode ||
           restart(live, cadence, &changed);
}

/* The engine and the front end may be reading the old description, so the new one is a copy. */
static void describe_on_clock(struct live *live)
{
    const struct event_list *list = live->capture.list;
    for (size_t i = 0; i < live->source.event_count; i++)
        kinds_add(&live->clock_kinds, event_list_at(list, i)->name, &event_list_at(list, i)->attr,
                  NULL)
            ->is_off_cpu = live->source.events[i].is_off_cpu;
    live->on_clock = live->source;
    live->on_clock.events = kinds_at(&live->clock_kinds, 0);
    reader_send_count(live, RECORD_ON_CLOCK, 0, 0, NO_EVENT);
}

/* Checks come further and further apart, since reading counters interrupts their CPUs. */
static bool check_counters(struct live *live, const struct cadence *cadence)
{
    g_autoptr(GByteArray) notes = g_byte_array_new();
    bool runs = true;
    live->next_counter_check = live->reached + MIN(live->reached - cadence->start,
                                                   live->heard_samples ? 60 * SECOND : SECOND);
    if (!live->heard_samples && counters_default_has_run(&live->capture)) {
        struct capture_request changed = live->capture.request;
        changed.on_clock = true;
        batch_note(notes, "silent cycles",
                   "on a virtual machine, the guest's PMU may lack interrupts",
                   "cycles opens here but gives no samples; using cpu-clock");
        if ((runs = restart(live, cadence, &changed)) && live->capture.request.on_clock)
            describe_on_clock(live);
    } else if (!live->noted_multiplexing) {
        live->noted_multiplexing = counters_note_multiplexing(&live->capture, notes);
    }
    reader_send_batch(live, notes);
    return runs;
}

static bool keep_to_budget(struct live *live, const struct cadence *cadence)
{
    struct capture_request changed = live->capture.request;
    unsigned before = MAX(1, changed.slowdown);
    changed.slowdown = governor_review(&live->governor, live->reached,
                                       clock_read(CLOCK_PROCESS_CPUTIME_ID), before);
    if (changed.slowdown == before || !plan_has_default_rate(&live->capture))
        return true;
    bool runs = restart(live, cadence, &changed);
    reader_send_count(live, RECORD_SLOWED, 0, MAX(1, live->capture.request.slowdown), NO_EVENT);
    return runs;
}

/* Events die with their CPU, and do not come back with it. */
static bool follow_hotplug(struct live *live, const struct cadence *cadence)
{
    struct hotplug news = hotplug_take(live->hotplug);
    if (news.of_modules)
        reader_send_count(live, RECORD_KERNEL_CHANGED, 0, 0, NO_EVENT);
    return !news.of_cpus || restart(live, cadence, NULL);
}

bool retune(struct live *live, const struct cadence *cadence, bool wishes_changed, bool was_plugged)
{
    return (!wishes_changed || follow_wishes(live, cadence)) &&
           (live->reached < live->next_counter_check || check_counters(live, cadence)) &&
           keep_to_budget(live, cadence) && (!was_plugged || follow_hotplug(live, cadence));
}
