#include "engine/capture/tuner.h"

#include <unistd.h>

#include "engine/capture/counters.h"
#include "engine/capture/plan.h"
#include "engine/capture/reopen.h"
#include "engine/host/hotplug.h"
#include "engine/model/batch.h"

void tuner_init(struct tuner *tuner)
{
    *tuner = (struct tuner){.hotplug = hotplug_listen()};
}

void tuner_destroy(struct tuner *tuner)
{
    if (tuner->hotplug >= 0)
        close(tuner->hotplug);
}

static bool change_to_clock(struct reader *reader)
{
    struct capture *capture = reader_capture(reader);
    struct capture_request changed = capture->request;
    changed.on_clock = true;
    bool runs = reopen_events(reader, &changed);
    if (runs && capture->request.on_clock) {
        /* The default event is the only one of the request, so it is the first of a new list. */
        const struct event *clock = event_list_at(capture->list, 0);
        kinds_renew(&capture->kinds);
        kinds_replace(&capture->kinds, clock->number, clock->name, &clock->attr);
        reader_announce_kinds(reader);
    }
    batch_note(capture->notes, "silent cycles",
               "on a virtual machine, the guest's PMU may lack interrupts",
               "cycles opens here but gives no samples; using cpu-clock");
    return runs;
}

/* Checks come further and further apart, since reading counters interrupts their CPUs. */
static bool check_counters(struct tuner *tuner, struct reader *reader)
{
    if (reader_reached(reader) < tuner->next_counter_check)
        return true;
    struct capture *capture = reader_capture(reader);
    bool has_heard_samples = reader_has_heard_samples(reader);
    uint64_t longest_wait = has_heard_samples ? 60 * SECOND : SECOND;
    tuner->next_counter_check = reader_reached(reader) + MIN(reader_elapsed(reader), longest_wait);
    bool runs = true;
    if (!has_heard_samples && counters_default_has_run(capture))
        runs = change_to_clock(reader);
    else if (!tuner->has_noted_multiplexing)
        tuner->has_noted_multiplexing = counters_note_multiplexing(capture, capture->notes);
    reader_send_notes(reader);
    return runs;
}

static bool keep_to_budget(struct tuner *tuner, struct reader *reader)
{
    const struct capture *capture = reader_capture(reader);
    unsigned before = MAX(1, capture->request.slowdown);
    unsigned slowdown = governor_review(&tuner->governor, reader_reached(reader),
                                        clock_read(CLOCK_PROCESS_CPUTIME_ID), before);
    if (slowdown == before || !plan_has_default_rate(capture))
        return true;
    struct capture_request changed = capture->request;
    changed.slowdown = slowdown;
    bool runs = reopen_events(reader, &changed);
    reader_send_count(reader, RECORD_SLOWED, MAX(1, capture->request.slowdown));
    return runs;
}

/* Events die with their CPU, and do not come back with it. */
static bool follow_hotplug(const struct tuner *tuner, struct reader *reader)
{
    struct hotplug news = hotplug_take(tuner->hotplug);
    if (news.of_modules)
        reader_send_count(reader, RECORD_KERNEL_CHANGED, 0);
    if (!news.of_cpus)
        return true;
    /* A CPU that has come has been running unheard since the last pass, at most. */
    uint64_t unheard_from = clock_span(PASS_INTERVAL, reader_reached(reader));
    if (!reopen_events(reader, NULL))
        return false;
    reader_send_gap(reader, unheard_from, clock_now());
    reader_request_scan(reader);
    return true;
}

bool tuner_review(struct tuner *tuner, struct reader *reader, bool has_hotplug_news)
{
    if (!check_counters(tuner, reader) || !keep_to_budget(tuner, reader))
        return false;
    return !has_hotplug_news || follow_hotplug(tuner, reader);
}
