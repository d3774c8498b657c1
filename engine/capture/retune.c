#include "engine/capture/retune.h"

#include <assert.h>

#include "engine/base/bell.h"
#include "engine/capture/counters.h"
#include "engine/capture/plan.h"
#include "engine/capture/reopen.h"
#include "engine/capture/strays.h"
#include "engine/host/hotplug.h"

static bool follow_request(struct live *live, const struct cadence *cadence)
{
    bell_silence(live->change_bell);
    struct capture_request changed = live->capture.request;
    changed.stacks.mode = (enum stack_mode)atomic_load(&live->wanted_stacks);
    return changed.stacks.mode == live->capture.request.stacks.mode ||
           reopen_events(live, cadence, &changed);
}

/* The engine and the front end may be reading the old description, so the new one is a copy. */
static void describe_on_clock(struct live *live)
{
    const struct event_list *list = live->capture.list;
    for (size_t i = 0; i < list->events->len; i++) {
        const struct event *event = event_list_at(list, i);
        if (event->number == live->clock_kinds.events->len)
            kinds_add(&live->clock_kinds, event->name, &event->attr, NULL);
    }
    /* The derived events stay as they are. */
    size_t own = live->clock_kinds.events->len;
    for (size_t i = own; i < live->source.event_count; i++) {
        struct event_kind derived = live->source.events[i];
        derived.name = g_strdup(derived.name);
        g_array_append_val(live->clock_kinds.events, derived);
    }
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
        if ((runs = reopen_events(live, cadence, &changed)) && live->capture.request.on_clock)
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
    bool runs = reopen_events(live, cadence, &changed);
    reader_send_count(live, RECORD_SLOWED, 0, MAX(1, live->capture.request.slowdown), NO_EVENT);
    return runs;
}

/* Events die with their CPU, and do not come back with it. */
static bool follow_hotplug(struct live *live, const struct cadence *cadence)
{
    struct hotplug news = hotplug_take(live->hotplug);
    if (news.of_modules)
        reader_send_count(live, RECORD_KERNEL_CHANGED, 0, 0, NO_EVENT);
    if (!news.of_cpus)
        return true;
    /* A CPU that has come has been running unheard since the last pass, at most. */
    uint64_t unheard_from = clock_span(PASS_INTERVAL, live->reached);
    if (!reopen_events(live, cadence, NULL))
        return false;
    reader_send_gap(live, unheard_from, clock_now());
    live->needs_scan = true;
    return true;
}

bool retune(struct live *live, const struct cadence *cadence, bool request_changed,
            bool was_plugged)
{
    return (!request_changed || follow_request(live, cadence)) &&
           (live->reached < live->next_counter_check || check_counters(live, cadence)) &&
           keep_to_budget(live, cadence) && (!was_plugged || follow_hotplug(live, cadence)) &&
           strays_take_in(live, cadence);
}
