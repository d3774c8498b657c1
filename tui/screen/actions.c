#include "tui/screen/actions.h"

#include <curses.h>

#include "tui/screen/asked.h"
#include "tui/screen/callers_pane.h"
#include "tui/screen/code_pane.h"
#include "tui/screen/enter.h"
#include "tui/screen/hierarchy_pane.h"
#include "tui/screen/hosts_view.h"
#include "tui/screen/menu.h"
#include "tui/screen/overlays.h"
#include "tui/screen/places.h"
#include "tui/screen/questions.h"
#include "tui/screen/rewind.h"
#include "tui/screen/side_panel.h"
#include "tui/screen/table_pane.h"
#include "tui/screen/tree_pane.h"
#include "tui/screen/wait_chain.h"
#include "tui/screen/waits_pane.h"

enum { ALL_THE_WAY = INT_MAX };

void action_move(struct screen *screen, int lines)
{
    if (screen->overlay)
        overlay_scroll(screen, lines);
    else
        screen_place(screen)->view->pane->move(screen, lines);
}

static void move_pages(struct screen *screen, int pages)
{
    action_move(screen, pages * MAX(1, screen->body.height - 1));
}

static void enter(struct screen *screen, int unused G_GNUC_UNUSED)
{
    enter_selected(screen);
}

static void go_back(struct screen *screen, int unused G_GNUC_UNUSED)
{
    struct place *place = screen_place(screen);
    if (*place->search) {
        *place->search = '\0';
        screen_arrange(screen);
    } else if (screen->depth) {
        place_return(screen, screen->depth - 1);
    }
}

static void move_sideways(struct screen *screen, int step)
{
    const struct pane *pane = screen_place(screen)->view->pane;
    if (pane->move_sideways)
        pane->move_sideways(screen, step);
    else if (step < 0)
        go_back(screen, 0);
    else
        enter(screen, 0);
}

/* As in perf top, the same key zooms out again. A row that spans many values lists them first. */
static void zoom_to(struct screen *screen, int view)
{
    const struct key *key = views[view].keys[0];
    int index = query_key_index(&screen->query, key);
    size_t depth = place_zoomed_on(screen, key), row;
    if (depth)
        place_return(screen, depth - 1);
    else if (index < 0)
        table_zoom(screen, &views[view]);
    else if (table_selected_row(screen, &row))
        place_zoom(screen, &views[VIEW_SYMBOLS], &key,
                   &snapshot_values(screen->snapshot, row)[index], 1);
}

static void show_callers(struct screen *screen, int unused G_GNUC_UNUSED)
{
    if (screen_place(screen)->view->pane == &waits_pane)
        wait_chain_show_stacks(screen, 0);
    else
        callers_open(screen, 0);
}

/* A view that the run has nothing for starts the question that fills it. */
static void show_or_ask(struct screen *screen, int view)
{
    if (view_has_tab(&views[view], screen))
        place_show(screen, &views[view]);
    else
        question_ask_for_view(screen, (enum view_id)view);
}

static void merge_same_names(struct screen *screen, int unused G_GNUC_UNUSED)
{
    place_show(screen, &views[screen_place(screen)->view->twin ?: VIEW_PROGRAMS]);
}

static void start_search(struct screen *screen, int unused G_GNUC_UNUSED)
{
    screen->searching = true;
}

static void reverse_order(struct screen *screen, int unused G_GNUC_UNUSED)
{
    bool reversed = !screen_place(screen)->reversed;
    /* A call that was zoomed into is not in the other tree. */
    while (screen->depth && screen_place(screen)->root && screen_place(screen)->view->pane->inverts)
        place_return(screen, screen->depth - 1);
    struct place *place = screen_place(screen);
    place->reversed = reversed;
    if (place->view->pane->inverts)
        screen_ask(screen);
    else
        screen_arrange(screen);
}

static void fold(struct screen *screen, int folding)
{
    if (screen_place(screen)->view->pane == &hierarchy_pane)
        hierarchy_fold(screen, (enum folding)folding);
    else
        table_fold(screen, folding);
}

static void toggle_samples(struct screen *screen, int unused G_GNUC_UNUSED)
{
    screen->show_samples ^= true;
    screen_arrange(screen);
}

static void toggle_stacks(struct screen *screen, int unused G_GNUC_UNUSED)
{
    const struct host_state *host = hosts_chosen(screen);
    bool is_compared = screen->query.baseline.is_other_hosts;
    if (host && !is_compared && source_is_running(screen->run->source) &&
        !screen->snapshot->ending) {
        engine_want_host_stacks(screen->run->engine, host->name->id, !host->has_stacks);
        screen_say(screen, "Stacks are %s from now, on %s alone.", host->has_stacks ? "off" : "on",
                   host->name->chars);
        return;
    }
    if (screen->snapshot->ending || !engine_want_stacks(screen->run->engine, !screen->has_stacks)) {
        screen_say(screen, "Nothing is being sampled any more.");
        return;
    }
    screen->has_stacks ^= true;
    screen_say(screen, screen->has_stacks ? "Stacks are on from now." : "Stacks are off from now.");
    screen_ask(screen);
}

static void next_event(struct screen *screen, int step)
{
    size_t count = screen->snapshot->source->event_count;
    size_t event = screen->query.event;
    for (size_t tries = 0; tries < count; tries++) {
        event = (event + count + (size_t)step) % count;
        if (asked_may_show(screen, event))
            break;
    }
    screen->query.event = event;
    screen->query.lets_event_change = false;
    screen_place(screen)->sort = NULL;
    /* No other event has waits to list. */
    if (screen_place(screen)->view->pane == &waits_pane)
        place_show(screen, &views[VIEW_SYMBOLS]);
    else
        screen_ask(screen);
}

static void toggle_hiding(struct screen *screen, int kind)
{
    struct query *query = &screen->query;
    query->hide_kernel = kind == CODE_KERNEL && !query->hide_kernel;
    query->hide_user = kind == CODE_USER && !query->hide_user;
    screen_ask(screen);
}

static void toggle_zero(struct screen *screen, int unused G_GNUC_UNUSED)
{
    const struct options *options = screen->run->options;
    struct options sliding = *options;
    sliding.last_refresh_only = false;
    uint64_t refresh = options_refresh(options);
    uint64_t window = options->last_refresh_only ? options_window(&sliding) : screen->window;
    screen->query.span = screen->query.span == refresh ? window : refresh;
    screen_ask(screen);
}

static void toggle_inlined(struct screen *screen, int unused G_GNUC_UNUSED)
{
    bool *inlines =
        screen->query.shape == SHAPE_TREE ? &screen->inlines_in_trees : &screen->inlines_in_tables;
    *inlines = !*inlines;
    screen_say(screen, *inlines ? "Inlined functions are shown under their own names."
                                : "Inlined functions count for the function that holds them.");
    screen_ask(screen);
}

/* The two views have different functions, so what was narrowed to some code is left. */
static void toggle_native(struct screen *screen, int unused G_GNUC_UNUSED)
{
    screen->query.is_native ^= true;
    screen_say(screen, screen->query.is_native
                           ? "The native view: interpreters and VMs as the machine runs them."
                           : "Interpreters and VMs are shown by the functions that they run.");
    place_leave_code(screen);
}

static void allow_downloads(struct screen *screen, int unused G_GNUC_UNUSED)
{
    screen->query.may_download = true;
    screen_say(screen, "Missing debug files are downloaded from DEBUGINFOD_URLS from now.");
    screen_ask(screen);
}

static void save_with_cmdlines(struct screen *screen, int unused G_GNUC_UNUSED)
{
    screen_say(screen, "Saving with command lines…");
    saver_start_with_cmdlines(&screen->saver, 0, ".");
}

static void repaint(struct screen *screen G_GNUC_UNUSED, int unused G_GNUC_UNUSED)
{
    clearok(curscr, TRUE);
}

static void quit(struct screen *screen, int unused G_GNUC_UNUSED)
{
    screen->quitting = true;
}

/* The views that list functions, those that list threads or processes, and all with columns. */
#define IN_FUNCTIONS (IN(VIEW_SYMBOLS) | IN(VIEW_FLAME) | IN(VIEW_TREE) | IN(VIEW_CALLERS))
#define IN_TASKS (IN(VIEW_THREADS) | IN(VIEW_POOLS) | IN(VIEW_PROCESSES) | IN(VIEW_PROGRAMS))
#define IN_WAITS (IN(VIEW_WAITS) | IN(VIEW_WAITERS))
#define IN_TABLES                                                                                  \
    (IN_TASKS | IN_WAITS | IN(VIEW_SYMBOLS) | IN(VIEW_CPUS) | IN(VIEW_LIBRARIES) |                 \
     IN(VIEW_CGROUPS) | IN(VIEW_LINES) | IN(VIEW_NODES) | IN(VIEW_HOSTS) | IN(VIEW_FIELDS) |       \
     IN(VIEW_CUSTOM) | IN(VIEW_HIERARCHY))

/* clang-format off */
const struct action actions[] = {
    {.help = "Move and find"},
    {{KEY_UP, 'k'}, action_move, -1, "Arrows", .help = "move; so do h j k l, PgUp, PgDn, Home and End"},
    {{KEY_LEFT, 'h'}, move_sideways, -1, .help = ""},
    {{KEY_RIGHT, 'l'}, move_sideways, 1, .help = ""},
    {{KEY_DOWN, 'j'}, action_move, 1, .help = ""},
    {{KEY_PPAGE}, move_pages, -1, .help = ""},
    {{KEY_NPAGE}, move_pages, 1, .help = ""},
    {{KEY_HOME}, action_move, -ALL_THE_WAY, .help = ""},
    {{KEY_END}, action_move, ALL_THE_WAY, .help = ""},
    {{'\r', '\n', KEY_ENTER}, enter, 0, "Enter", "zoom into the row", "zoom", .hint_rank = 2},
    {{ESCAPE, KEY_BACKSPACE}, go_back, 0, "Esc", "go back", "back", .hint_rank = 3},
    {{KEY_UP}, action_move, -1, "Arrows", .help = "to a callee, the caller, or the box beside",
     .views = IN(VIEW_FLAME)},
    {{KEY_LEFT}, move_sideways, -1, "← →", .help = "fold, or go up a level; unfold",
     .views = IN(VIEW_TREE) | IN(VIEW_HIERARCHY)},
    {{'\r'}, enter, 0, "Enter", .help = "zoom into the box; Esc zooms out", .views = IN(VIEW_FLAME)},
    {{'\r'}, enter, 0, "Enter", .help = "walk on to that caller or callee", .views = IN(VIEW_CALLERS)},
    {{'\r'}, enter, 0, "Enter", .help = "follow the jump or call", .views = IN(VIEW_CODE)},
    {{'\r'}, enter, 0, "Enter", .help = "the event's fields and stack", .views = IN(VIEW_EVENTS)},
    {{'\r'}, enter, 0, "Enter", .help = "follow the waker, to what it does and waits for", .views = IN_WAITS},
    {{'/'}, start_search, 0, "/", "search as you type", "search", .hint_rank = 4},

    {.help = "Ask about a row"},
    {{'x'}, menu_open, 0, "x", "ask its process: stacks, waits, system calls, memory, more", "ask", .hint_rank = 3,
     .views = IN_FUNCTIONS | IN_TASKS},
    {{'a'}, code_open, 0, "a", "annotate: the function's instructions and source", "annotate", 8,
     .views = IN_FUNCTIONS | IN(VIEW_LINES)},
    {{'H'}, code_go_to_hottest, 0, "H", .help = "go to the hottest instruction, then the next",
     .views = IN(VIEW_CODE)},
    {{'c'}, show_callers, 0, "c", .help = "the function's callers and callees", .views = IN_FUNCTIONS},
    {{'c'}, show_callers, 0, "c", .help = "the stacks that wait", .views = IN_WAITS},
    {{'u'}, wait_chain_show_wakers_stacks, 0, "u", .help = "the stacks that woke a wait up", .views = IN_WAITS},
    {{'o'}, wait_chain_show_code, 0, "o", .help = "what a waiting thread runs when on a CPU", .views = IN_WAITS},
    {{'W'}, waits_show, 0, "W", .help = "why threads wait, on what and on whom"},
    {{'O'}, show_or_ask, VIEW_IO, "O", .help = "who uses which file, and how slowly"},
    {{'R'}, show_or_ask, VIEW_DISKS, "R", .help = "the disks' requests, and their latency"},
    {{'g'}, toggle_stacks, 0, "g", "turn stacks on or off", "stacks", 9, .views = IN_FUNCTIONS | IN(VIEW_HOSTS)},
    {{'d'}, zoom_to, VIEW_LIBRARIES, "d", .help = "zoom to the row's library, and out again",
     .views = IN(VIEW_SYMBOLS) | IN(VIEW_LIBRARIES)},
    {{'t'}, zoom_to, VIEW_THREADS, "t", .help = "zoom to the row's thread, and out again",
     .views = IN(VIEW_SYMBOLS) | IN_TASKS | IN(VIEW_CPUS)},
    {{'p'}, side_panel_toggle, 0, "p", "show or hide the side panel about the row", "panel", .hint_rank = 11},
    {{'w'}, overlay_open, OVERLAY_ROW, "w", .help = "the row's whole names, and its latencies"},

    {.help = "Arrange the rows"},
    {{'>'}, table_step_sort, 1, "< >", "sort by another column", "sort", 5, .views = IN_TABLES},
    {{'<'}, table_step_sort, -1, .help = ""},
    {{'r'}, reverse_order, 0, "r", .help = "reverse the order; invert a flame graph or tree",
     .views = IN_TABLES | IN(VIEW_FLAME) | IN(VIEW_TREE)},
    {{'T'}, table_toggle_process_tree, 0, "T", "processes as a tree, or as a list", "tree", 10,
     .views = IN_TASKS},
    {{'y'}, hierarchy_toggle, 0, "y", .help = "hierarchy: nest the rows by the keys of -s, or not",
     .views = IN(VIEW_SYMBOLS) | IN(VIEW_CUSTOM) | IN(VIEW_HIERARCHY)},
    {{'+'}, fold, FOLD_TOGGLE, "+ E C", .help = "fold or unfold; expand or collapse all",
     .views = IN(VIEW_TREE) | IN(VIEW_HIERARCHY) | IN(VIEW_PROCESSES)},
    {{'E'}, fold, FOLD_NONE, .help = ""},
    {{'C'}, fold, FOLD_ALL, .help = ""},
    {{'m'}, merge_same_names, 0, "m", "merge threads or processes of the same name, or not", "merge", 10,
     .views = IN_TASKS | IN_WAITS},
    {{'n'}, toggle_samples, 0, "n", .help = "show or hide sample counts"},

    {.help = "Choose what counts"},
    {{'\t'}, next_event, 1, "Tab", .help = "weigh by the next event"},
    {{KEY_BTAB}, next_event, -1, .help = ""},
    {{'K'}, toggle_hiding, CODE_KERNEL, "K", "hide or show kernel code", "kernel", .hint_rank = 10},
    {{'U'}, toggle_hiding, CODE_USER, "U", "hide or show user code", "user", .hint_rank = 10},
    {{'I'}, waits_toggle_idle, 0, "I", .help = "show or hide idle waiting, in Waits", .views = IN_WAITS},
    {{'i'}, toggle_inlined, 0, "i", .help = "inlined functions under their own names, or not"},
    {{'v'}, toggle_native, 0, "v", .help = "the native view of interpreters and VMs, or not"},
    {{'D'}, allow_downloads, 0, "D", .help = "download missing debug files from DEBUGINFOD_URLS"},

    {.help = "Go back in time, and compare"},
    {{' '}, rewind_toggle, 0, "Space", "pause, or return to now; sampling goes on", "pause", .hint_rank = 6},
    {{'['}, rewind_step, -1, "[ ]", "step through time; { } leap by the whole range", "time", .hint_rank = 8},
    {{']'}, rewind_step, 1, .help = ""},
    {{'{'}, rewind_leap, -1, .help = ""},
    {{'}'}, rewind_leap, 1, .help = ""},
    {{'('}, rewind_resize, -1, "( )", .help = "halve or double the range"},
    {{')'}, rewind_resize, 1, .help = ""},
    {{'z'}, toggle_zero, 0, "z", "only the last refresh, or the whole window", "zero", .hint_rank = 11},
    {{'b'}, rewind_toggle_baseline, 0, "b", "make this range the baseline, or drop it", "baseline", .hint_rank = 9},
    {{'B'}, rewind_compare_with_past, 0, "B", "what changed since a minute ago; again for longer", "changes", .hint_rank = 9},
    {{'='}, hosts_compare, 0, "=", "what this host does more of than the others", "compare", .hint_rank = 3,
     .views = IN(VIEW_HOSTS)},

    {.help = "Save and leave"},
    {{'s'}, screen_save, 0, "s", "save the profile and its history in a new file", "save", .hint_rank = 9},
    {{'S'}, save_with_cmdlines, 0, "S", .help = "the same with command lines, which can hold secrets"},
    {{'!'}, overlay_open, OVERLAY_NOTES, "!", "explain the notes in the header", "notes", .hint_rank = 11},
    {{'?', KEY_F(1)}, overlay_open, OVERLAY_HELP, "?", "this help", "help", .hint_rank = 1},
    {{CONTROL('L')}, repaint, 0, "Ctrl-L", .help = "repaint"},
    {{'q', KEY_F(10)}, quit, 0, "q", "quit", "quit", .hint_rank = 7},
    {.help = NULL},
};
/* clang-format on */

const struct action *action_for(int key)
{
    for (const struct action *action = actions; action->help; action++)
        for (size_t i = 0; i < G_N_ELEMENTS(action->keys); i++)
            if (key && action->keys[i] == key)
                return action;
    return NULL;
}

/* An overlay scrolls, and any other key closes it. */
void action_perform(struct screen *screen, const struct action *action)
{
    if (screen->overlay && !action_moves(action))
        screen->overlay = NULL;
    else if (action)
        action->run(screen, action->argument);
}

bool action_moves(const struct action *action)
{
    return action && (action->run == action_move || action->run == move_pages);
}
