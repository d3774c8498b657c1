/* A view is the same samples grouped another way. A new one is an entry in views.c. */
#pragma once

#include "tui/screen/screen.h"

/* The part of the screen between header and footer, for one shape of snapshot. */
struct pane {
    enum shape shape;
    void (*arrange)(struct screen *screen);
    void (*draw)(struct screen *screen, struct area area);
    void (*move)(struct screen *screen, long lines);
    void (*enter)(struct screen *screen);
    void (*click)(struct screen *screen, int y, int x);
    /* Describes what is selected. NULL, or false, when that is no set of frames. */
    bool (*focus)(struct screen *screen, struct focus *focus);
};

enum view_id {
    VIEW_SYMBOLS,
    VIEW_THREADS,
    VIEW_CPUS,
    VIEW_PROCESSES,
    VIEW_LIBRARIES,
    VIEW_LINES,
    VIEW_CUSTOM,
    VIEW_CODE,
    VIEWS
};

struct view {
    const char *name;
    char hotkey;
    const struct pane *pane;
    const struct key *keys[2]; /* none: those of -s */
    enum view_id next;         /* where Enter leads */
};

extern const struct view views[VIEWS];

/* The view that shows what -s asks for. */
const struct view *view_for(const struct query *question);
bool view_has_tab(const struct view *view, const struct query *question);
void view_shape_query(const struct view *view, const struct query *question, bool inlined,
                      struct query *query);
