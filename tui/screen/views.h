/* A view is the same samples grouped another way. A new one is an entry in views.c. */
#pragma once

#include "tui/screen/screen.h"

/* The part of the screen between header and footer, for one shape of snapshot. */
struct pane {
    enum shape shape;
    /* Rebuilds what it shows, after a new snapshot or a change of order or search. */
    void (*arrange)(struct screen *screen);
    /* Draws in `area`, and sets the screen's `body` to the part that answers clicks. */
    void (*draw)(struct screen *screen, struct area area);
    /* Moves the selection down, or up if `lines` is negative. */
    void (*move)(struct screen *screen, long lines);
    /* Opens what is selected. */
    void (*enter)(struct screen *screen);
    /* Whether `enter` would only fold or unfold it. May be NULL. */
    bool (*folds)(struct screen *screen);
    /* Acts on a click within the body. `y` and `x` count from the terminal's corner. */
    void (*click)(struct screen *screen, int y, int x);
    /* Describes what is selected. NULL, or false, when that is no set of frames. */
    bool (*focus)(struct screen *screen, struct focus *focus);
    /* Sets the snapshot's row that is selected, if any. NULL for a pane without a side panel. */
    bool (*selected_row)(struct screen *screen, size_t *row);
    /* The same for a line of subtotals: returns the snapshot that has its row. May be NULL. */
    const struct snapshot *(*selected_group)(struct screen *screen, size_t *row);
    /* For Left and Right, which otherwise go back and enter. May be NULL. */
    void (*move_sideways)(struct screen *screen, int step);
    /* The weight that the search matches. May be NULL. */
    uint64_t (*matched)(struct screen *screen);
    bool shows_breakdown; /* it needs the side panel's answer even without the panel */
    bool inverts;         /* reversing it turns the tree around */

    /* What the pane keeps for itself; see screen_pane_state(). */
    size_t state_size;
    void (*destroy_state)(void *state); /* frees what the state points to */
};

enum view_id {
    VIEW_SYMBOLS,
    VIEW_THREADS,
    VIEW_CPUS,
    VIEW_PROCESSES,
    VIEW_LIBRARIES,
    VIEW_CGROUPS,
    VIEW_FLAME,
    VIEW_LINES,
    VIEW_TREE,
    VIEW_WAITS,
    VIEW_NODES,
    VIEW_HOSTS,
    VIEW_FIELDS,
    VIEW_EVENTS,
    VIEW_CUSTOM,
    VIEW_HIERARCHY,
    VIEW_POOLS,
    VIEW_PROGRAMS,
    VIEW_WAITERS,
    VIEW_CODE,
    VIEW_CALLERS,
    VIEW_SYSCALLS,
    VIEW_CALL_SITES,
    VIEW_DISKS,
    VIEW_IO,
    VIEWS
};

struct view {
    const char *name;
    char hotkey;
    const struct pane *pane;
    const struct key *keys[2];                    /* none: those of -s */
    enum view_id next;                            /* where Enter leads */
    const char *brief;                            /* for a narrow screen; may be NULL */
    bool (*applies)(const struct screen *screen); /* NULL means always */
    enum view_id twin; /* the same tab with namesakes merged, or apart again; may be 0 */
};

extern const struct view views[VIEWS];

/* The view that shows what -s asks for. */
const struct view *view_for(const struct query *first_query);
/* Whether the header offers the view: it has a key, and this run has something to show in it. */
bool view_has_tab(const struct view *view, const struct screen *screen);
/*
 * Sets the shape and keys of `query` to the view's. A view without keys has those of `first_query`.
 * With `inlined`, inlined functions are rows of their own.
 */
void view_shape_query(const struct view *view, const struct query *first_query, bool inlined,
                      struct query *query);
