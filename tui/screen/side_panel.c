#include "tui/screen/side_panel.h"

#include "tui/screen/calls.h"
#include "tui/screen/places.h"

enum { WIDE_SCREEN = 140, LEAST_SCREEN = 80, LEAST_WIDTH = 36, MOST_WIDTH = 80 };

/* Longer than a held key takes to repeat. */
#define REST (60 * MILLISECOND)

/* Each answer takes a pass over the window's cells, so a sliding window gets only so many. */
enum { ANSWERS_PER_WINDOW = 3 };

/* What a query is about. */
struct subject {
    uint64_t serial; /* of the screen's query */
    uint64_t row_id;
    bool is_chosen; /* the user has moved there, so source lines are worth reading */
};

struct side_panel {
    struct client *client;
    enum { SHOWN_IF_WIDE, SHOWN, HIDDEN } choice;
    struct subject selected, asked;
    uint64_t rested_at;      /* when `selected` may be asked about */
    uint64_t asked_revision; /* of the screen's snapshot */
    bool is_awaiting;
    struct snapshot *answer; /* or NULL */
    uint64_t answered_row_id;
};

static void destroy_state(void *memory)
{
    struct side_panel *panel = memory;
    snapshot_free(panel->answer);
}

/* The screen keeps the panel's state as it keeps a pane's. */
static const struct pane side_pane = {.state_size = sizeof(struct side_panel),
                                      .destroy_state = destroy_state};

static struct side_panel *state_of(const struct screen *screen)
{
    struct side_panel *panel = screen_pane_state(screen, &side_pane);
    if (!panel->client)
        panel->client = engine_connect(screen->run->engine);
    return panel;
}

static bool has_room(struct screen *screen, int least_screen)
{
    return screen_place(screen)->view->pane->selected_row && canvas_area().width >= least_screen;
}

static bool is_shown(struct screen *screen)
{
    const struct side_panel *panel = state_of(screen);
    return panel->choice != HIDDEN &&
           has_room(screen, panel->choice == SHOWN ? LEAST_SCREEN : WIDE_SCREEN);
}

int side_panel_room(struct screen *screen)
{
    int width = canvas_area().width;
    return is_shown(screen) ? width - CLAMP(width * 3 / 10, LEAST_WIDTH, MOST_WIDTH) : width;
}

void side_panel_toggle(struct screen *screen, int unused G_GNUC_UNUSED)
{
    if (!has_room(screen, LEAST_SCREEN)) {
        screen_say(screen, "The side panel is for tables and trees, in %d columns or more.",
                   LEAST_SCREEN);
        return;
    }
    state_of(screen)->choice = is_shown(screen) ? HIDDEN : SHOWN;
    screen_arrange(screen);
}

static bool is_same(struct subject a, struct subject b)
{
    return a.serial == b.serial && a.row_id == b.row_id && a.is_chosen == b.is_chosen;
}

const struct snapshot *side_panel_row(struct screen *screen, size_t *row)
{
    const struct pane *pane = screen_place(screen)->view->pane;
    if (screen->awaiting || !(is_shown(screen) || pane->shows_breakdown))
        return NULL;
    if (pane->selected_row(screen, row))
        return screen->snapshot;
    return pane->selected_group ? pane->selected_group(screen, row) : NULL;
}

static struct subject subject_of(struct screen *screen, const struct snapshot *snapshot, size_t row)
{
    return (struct subject){.serial = screen->query.serial,
                            .row_id = snapshot->rows[row].id,
                            .is_chosen = screen_place(screen)->selected != 0};
}

static void ask(struct screen *screen, const struct snapshot *snapshot, size_t row)
{
    struct side_panel *panel = state_of(screen);
    panel->asked = subject_of(screen, snapshot, row);
    panel->asked_revision = screen->snapshot->revision;
    panel->is_awaiting = true;
    struct query query = screen->snapshot->query;
    focus_on_row(snapshot, row, &query.focus);
    if (calls_row_is_process(snapshot, row))
        query.focus = (struct focus){
            .filters = {{&fixed_keys[KEY_PROCESS], .id = query.focus.name->id}}, .count = 1};
    query.shape = SHAPE_BREAKDOWN;
    query.key_count = 0;
    query.baseline = (struct baseline){0};
    query.lets_event_change = false;
    query.no_lines = !panel->asked.is_chosen;
    query.seen = query.patience = 0;
    client_ask(panel->client, &query);
}

/*
 * Whether the answer about the selected row has fallen behind the screen's snapshot. A new snapshot
 * of the same time has new names.
 */
static bool is_stale(const struct screen *screen)
{
    const struct side_panel *panel = state_of(screen);
    const struct snapshot *shown = screen->snapshot, *answer = panel->answer;
    /* Lines that needed no loader will bring no new snapshot. */
    if (answer->breakdown->awaits_lines && !answer->names_pending)
        return true;
    if (shown->revision == panel->asked_revision)
        return false;
    uint64_t patience = MIN(shown->to - shown->from, 10 * SECOND) / ANSWERS_PER_WINDOW;
    /* A busy machine always has names pending, so they count only where lines may be among them. */
    bool awaits_lines = answer->names_pending && panel->asked.is_chosen;
    bool awaits_stacks = shown->tallies[TALLY_STACKS] && !answer->tallies[TALLY_STACKS];
    return awaits_lines || awaits_stacks || shown->to == answer->to || shown->ending ||
           shown->to >= answer->to + patience;
}

uint64_t side_panel_ask(struct screen *screen)
{
    struct side_panel *panel = state_of(screen);
    size_t row;
    const struct snapshot *snapshot = side_panel_row(screen, &row);
    if (!snapshot)
        return FOREVER;
    struct subject subject = subject_of(screen, snapshot, row);
    if (!is_same(subject, panel->selected)) {
        bool is_by_key = subject.is_chosen || subject.serial != panel->selected.serial;
        panel->rested_at = is_by_key ? clock_now() + REST : 0;
        panel->selected = subject;
    }
    if (panel->is_awaiting || (is_same(subject, panel->asked) && !is_stale(screen)))
        return FOREVER;
    if (clock_now() < panel->rested_at)
        return panel->rested_at;
    ask(screen, snapshot, row);
    return FOREVER;
}

int side_panel_bell(const struct screen *screen)
{
    return client_bell(state_of(screen)->client);
}

bool side_panel_take(struct screen *screen, uint64_t deadline)
{
    struct side_panel *panel = state_of(screen);
    struct snapshot *answer = client_answer(panel->client, panel->is_awaiting ? deadline : 0);
    if (!answer)
        return false;
    snapshot_free(panel->answer);
    panel->answer = answer;
    panel->answered_row_id = panel->asked.row_id;
    panel->is_awaiting = false;
    return true;
}

void side_panel_settle(struct screen *screen)
{
    size_t row;
    const struct snapshot *snapshot = side_panel_row(screen, &row);
    if (!snapshot)
        return;
    side_panel_take(screen, FOREVER);
    do {
        ask(screen, snapshot, row);
        side_panel_take(screen, FOREVER);
    } while (state_of(screen)->answer->names_pending ||
             state_of(screen)->answer->breakdown->awaits_lines);
}

const struct breakdown *side_panel_breakdown(const struct screen *screen, uint64_t row_id)
{
    const struct side_panel *panel = state_of(screen);
    bool is_about_row = panel->answer && panel->answered_row_id == row_id;
    return is_about_row ? panel->answer->breakdown : NULL;
}
