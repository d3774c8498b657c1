#include "tui/screen/rewind.h"

#include "engine/model/waits.h"
#include "tui/screen/asked.h"
#include "tui/screen/views.h"

/* The slice that holds a time, or the last. */
static const struct timeline_slice *slice_at(const struct snapshot *snapshot, uint64_t time)
{
    const struct timeline_slice *slice = snapshot->timeline;
    while (slice + 1 < snapshot->timeline + snapshot->timeline_count && slice->end <= time)
        slice++;
    return slice;
}

void rewind_to(struct screen *screen, uint64_t from, uint64_t to)
{
    screen->query.end = slice_at(screen->snapshot, MAX(to, 1) - 1)->end;
    screen->query.span =
        screen->query.end - slice_at(screen->snapshot, MIN(from, screen->query.end - 1))->start;
    screen_ask(screen);
}

/* The length that was asked for is kept, so that passing over long slices does not stretch it. */
static void end_at(struct screen *screen, uint64_t to)
{
    const struct snapshot *snapshot = screen->snapshot;
    screen->query.end = slice_at(snapshot, MAX(to, 1) - 1)->end;
    if (screen->query.span >= snapshot->now)
        screen->query.span = options_refresh(screen->run->options);
    screen_ask(screen);
}

void rewind_step(struct screen *screen, int direction)
{
    uint64_t to = screen->snapshot->to;
    end_at(screen, direction > 0 ? to + 1 : slice_at(screen->snapshot, to - 1)->start);
}

void rewind_leap(struct screen *screen, int direction)
{
    const struct snapshot *snapshot = screen->snapshot;
    if (direction > 0)
        end_at(screen, snapshot->to + (snapshot->to - snapshot->from));
    else
        end_at(screen, snapshot->from ?: snapshot->to);
}

void rewind_resize(struct screen *screen, int direction)
{
    uint64_t refresh = options_refresh(screen->run->options),
             span = MIN(screen->query.span, screen->snapshot->now);
    span = direction > 0 ? 2 * span : span / 2;
    screen->query.span = MAX(span - span % refresh, refresh);
    screen_ask(screen);
}

/* NULL when the profile has none, or the command line says what to look at. */
static const struct spike *spike_to_show(const struct screen *screen)
{
    const struct first_query *first = &screen->run->first_query;
    bool has_chosen = first->query.end || first->query.baseline.to || screen->run->options->window;
    return first->spike && !has_chosen ? first->spike : NULL;
}

/* The spike may have begun late in the refresh before the trigger's, so that one is left out. */
static struct baseline calm_before(const struct screen *screen, const struct spike *spike)
{
    uint64_t margin = options_refresh(screen->run->options), calm = spike->from - spike->calm_from;
    if (!calm)
        return (struct baseline){0};
    return (struct baseline){spike->calm_from, spike->from - (calm > 2 * margin ? margin : 0),
                             .is_a_range = true};
}

/* A run can have both latency and waits, and its file opens on those that fired. */
static void show_cause(struct screen *screen, const struct spike *spike)
{
    const struct source *source = screen->run->source;
    struct trigger trigger;
    if (!trigger_parse(spike->condition, &trigger) || !trigger_is_of_delay(&trigger) ||
        !trigger_find_event(&trigger, source, &screen->query.event, &(struct error){0}))
        return;
    struct place *place = screen_place(screen);
    bool has_waits = source_has_reasons(source, screen->query.event);
    if (has_waits && !screen->run->options->sort)
        place->view = &views[VIEW_WAITS];
    else if (place->view == &views[VIEW_WAITS])
        place->view = view_for(&screen->run->first_query.query);
}

void rewind_choose_spike(struct screen *screen)
{
    const struct spike *spike = spike_to_show(screen);
    if (!spike)
        return;
    if (!screen->snapshot)
        show_cause(screen, spike);
    struct baseline calm = calm_before(screen, spike);
    screen->query.end = spike->to;
    screen->query.span = spike->to - spike->from;
    screen->query.baseline = calm;
    if (calm.to)
        screen_say(screen, "The spike (%s), against the %s of calm before it. Space shows all.",
                   spike->condition, show_span((double)(calm.to - calm.from)).chars);
    else
        screen_say(screen, "The spike (%s); the file has no calm before it. Space shows all.",
                   spike->condition);
}

bool rewind_is_on_spike(const struct screen *screen)
{
    const struct spike *spike = spike_to_show(screen);
    return spike && screen->query.end == spike->to && screen->query.span == spike->to - spike->from;
}

static void toggle_spike(struct screen *screen, const struct spike *spike)
{
    struct query *query = &screen->query;
    struct baseline calm = calm_before(screen, spike);
    if (query->end) {
        query->end = 0;
        query->span = screen->window;
        if (query->baseline.from == calm.from && query->baseline.to == calm.to)
            query->baseline = (struct baseline){0};
        screen_say(screen, "The whole file. Space returns to the spike.");
    } else {
        rewind_choose_spike(screen);
    }
    screen_place(screen)->sort = NULL;
    screen_ask(screen);
}

void rewind_toggle(struct screen *screen, int unused G_GNUC_UNUSED)
{
    const struct spike *spike = spike_to_show(screen);
    if (spike) {
        toggle_spike(screen, spike);
        return;
    }
    if (screen->query.end)
        screen->query.span = screen->window;
    screen_pause(screen, !screen->query.end);
}

static void set_baseline(struct screen *screen, struct baseline baseline)
{
    screen->query.baseline = baseline;
    screen_place(screen)->sort = NULL;
    screen_ask(screen);
}

void rewind_toggle_baseline(struct screen *screen, int unused G_GNUC_UNUSED)
{
    bool drops = screen->query.baseline.to;
    set_baseline(screen, drops ? (struct baseline){0}
                               : (struct baseline){screen->snapshot->from, screen->snapshot->to,
                                                   .is_a_range = true});
    screen_say(screen, drops
                           ? "No baseline."
                           : "This range is the baseline. Go to another, or press Space for now.");
}

/* Where the history is shorter than that, its start has to do. */
void rewind_compare_with_past(struct screen *screen, int unused G_GNUC_UNUSED)
{
    const struct snapshot *snapshot = screen->snapshot;
    uint64_t ago = 60 * SECOND, span = snapshot->to - snapshot->from;
    if (screen->previous_key == 'B' && screen->query.baseline.to)
        ago = 5 * (snapshot->to - MIN(screen->query.baseline.to, snapshot->to));
    /* A question's events have nothing from before it was asked. */
    uint64_t earliest = asked_since(screen);
    if (snapshot->from <= (earliest ? earliest + SECOND : 0)) {
        screen_say(screen, "There is nothing earlier than this range yet.");
        return;
    }
    uint64_t to =
        CLAMP(clock_span(ago, snapshot->to), MIN(earliest + span, snapshot->from), snapshot->from);
    to = slice_at(snapshot, to - 1)->end;
    set_baseline(screen,
                 (struct baseline){MAX(slice_at(snapshot, clock_span(span, to))->start, earliest),
                                   to, .is_a_range = true});
    screen_say(screen, "Compared with %s earlier. B again goes further back; b stops.",
               show_span((double)(snapshot->to - to)).chars);
}
