/*
 * The panel beside a list, about the selected row. It asks through a client of its own, one query
 * at a time and only once the cursor rests, so no key waits for it.
 */
#pragma once

#include "engine/query/breakdown.h"
#include "tui/screen/screen.h"

/* The columns that it leaves to the pane: all of them when it is not shown. */
int side_panel_room(struct screen *screen);
/* Shows or hides it. Until then, it is shown where the screen is wide. */
void side_panel_toggle(struct screen *screen, int unused);

/* Asks about the selected row, if that is due. Returns when to call it again, or FOREVER. */
uint64_t side_panel_ask(struct screen *screen);
/* Readable while there is an answer to take. */
int side_panel_bell(const struct screen *screen);
/* Takes the answer, if one is awaited and comes by `deadline`. Returns whether it did. */
bool side_panel_take(struct screen *screen, uint64_t deadline);
/* Asks at once, and waits for an answer about the very snapshot that is shown, with all names. */
void side_panel_settle(struct screen *screen);

/* Sets the row that it is about, and returns the snapshot that has it; or NULL for none. */
const struct snapshot *side_panel_row(struct screen *screen, size_t *row);
/* The latest answer, if it is about the row with this id; or NULL. */
const struct breakdown *side_panel_breakdown(const struct screen *screen, uint64_t row_id);
