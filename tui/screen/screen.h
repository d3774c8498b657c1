/* The state of the screen: where the user has gone, and the snapshot that is shown there. */
#pragma once

#include "tui/run/run.h"
#include "tui/run/saving.h"
#include "tui/screen/canvas.h"
#include "tui/table/listing.h"

enum { MAX_PLACES = 16, MAX_HOTSPOTS = 96 };

/* One step of the breadcrumb. Esc returns to the place before, as it was left. */
struct place {
    const struct view *view;
    struct text *crumb;  /* what was zoomed into */
    size_t filter_count; /* how many of the query's filters hold here */
    struct focus focus;
    struct code_ref function;
    int64_t waiter; /* the one thread whose waker was followed to here, or 0 */
    uint64_t root;  /* the call that a flame graph is zoomed to */
    size_t cursor, top;
    uint64_t selected; /* the id under the cursor; 0 until the user moves it off the first row */
    const char *sort;  /* a column's title, or NULL for the view's own order */
    bool reversed;
    char search[MAX_SEARCH];
};

struct asked;
struct menu;
struct pane;
struct screen;

/* A stretch of one line that answers a click. */
struct hotspot {
    int y, x, end;
    void (*click)(struct screen *screen, const void *target);
    const void *target;
};

struct screen {
    struct run *run;
    struct query query; /* its keys are the view's; its filters are those of all places */
    struct snapshot *snapshot;
    bool awaiting; /* the snapshot is not for `query` yet, so keys must wait */
    bool quitting;
    bool has_failed; /* the latest save, or the run; `error` says why */
    struct error error;
    uint64_t window; /* the span that following the present returns to */
    struct saver saver;
    struct timeline_scale {
        int y, x, height, width;
        uint64_t step; /* the time of a column, */
        int repeat;    /* or of this many alike */
    } timeline;
    int dragged_from; /* a column of the timeline + 1, or 0 */

    struct place places[MAX_PLACES];
    const struct view *first_view;
    const struct key *field;  /* of the Fields view */
    uint64_t field_since;     /* when its values began to be kept */
    const struct key *object; /* of the view of call sites, or NULL */
    size_t depth;             /* the index of the current place */
    bool searching, show_samples, has_stacks;
    bool inlines_in_tables, inlines_in_trees; /* inlined functions are rows of their own */
    int previous_key;
    const struct overlay *overlay;
    int overlay_top;
    struct menu *menu; /* NULL unless it is open */
    struct asked *asked;
    const struct source *latest_source; /* that a question has added events to; or NULL */
    struct text *message;               /* in the footer, until the next key */

    GHashTable *pane_states; /* by struct pane; see screen_pane_state() */
    struct area body;        /* where the list was last drawn */
    struct hotspot hotspots[MAX_HOTSPOTS];
    size_t hotspot_count;
};

/*
 * Opens the view that the command line implies, and asks the first query. It borrows `run`, and
 * draws nothing.
 */
void screen_init(struct screen *screen, struct run *run);
/* Frees all that the screen holds. Every save must have been taken. */
void screen_destroy(struct screen *screen);

/* Asks the engine anew, after a change to the view or the query. */
void screen_ask(struct screen *screen);
/* Takes over an answer, and asks for the next. */
void screen_accept(struct screen *screen, struct snapshot *snapshot);
/* Rebuilds the list from the same snapshot, after a change of order or search. */
void screen_arrange(struct screen *screen);
/* Starts to save the whole history in a new file in the current folder. */
void screen_save(struct screen *screen, int unused);
/* Takes one save that ends by `deadline`, and says in the footer how. False if there is none. */
bool screen_take_saved(struct screen *screen, uint64_t deadline);
/* Holds the range that is shown, or follows the present again. Sampling goes on either way. */
void screen_pause(struct screen *screen, bool paused);
/*
 * What the pane keeps for itself: `state_size` bytes, which start as zeroes, never move, and last
 * as long as the screen does.
 */
void *screen_pane_state(const struct screen *screen, const struct pane *pane);
/* Lays everything out, and sends nothing to the terminal. */
void screen_compose(struct screen *screen);
/* Lays everything out and updates the terminal. No answer may be awaited. */
void screen_draw(struct screen *screen);

/* Shows a message in the footer, until the next key or click. */
void screen_say(struct screen *screen, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Makes what `pen` has drawn since `x` answer a click. */
void screen_add_hotspot(struct screen *screen, const struct pen *pen, int x,
                        void (*click)(struct screen *, const void *), const void *target);

/* The source with all events so far, which those just added are in before any snapshot. */
static inline const struct source *screen_source(const struct screen *screen)
{
    const struct source *shown = screen->snapshot->source, *latest = screen->latest_source;
    return latest && latest->event_count > shown->event_count ? latest : shown;
}

/* The place that the user is at. */
static inline struct place *screen_place(struct screen *screen)
{
    return &screen->places[screen->depth];
}
