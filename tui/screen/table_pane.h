/* The pane that lists rows under sortable columns. */
#pragma once

#include "tui/screen/views.h"

extern const struct pane table_pane;

/* The table's rows in the order that it shows them, as of when it was last arranged. */
struct listing *table_listing(const struct screen *screen);
/*
 * Chooses the columns for the screen's snapshot, and returns how its rows are to be listed. This
 * and the next three also serve the hierarchy.
 */
struct listing_request table_lay_out(struct screen *screen);
/* The columns that were chosen last. */
const struct columns *table_columns(const struct screen *screen);
/* Draws their titles, which sort when clicked. Returns where their words end. */
int table_draw_titles(struct screen *screen, struct pen pen, const int widths[], int gap);
/* Says in `area` why there are no rows. */
void table_draw_why_empty(struct screen *screen, struct area area);
/* Sets `row` to the snapshot's row under the cursor, if the current pane has one. */
bool table_selected_row(struct screen *screen, size_t *row);
/* Sorts by the column `steps` to the right of the present one. */
void table_step_sort(struct screen *screen, int steps);
/* Narrows to the selected row and shows it in `view`. */
void table_zoom(struct screen *screen, const struct view *view);

/* The table's own parts of a struct pane, for one that draws the same rows in its own way. */
void table_arrange(struct screen *screen);
void table_move(struct screen *screen, long lines);
bool table_focus(struct screen *screen, struct focus *focus);
bool table_row_at_cursor(struct screen *screen, size_t *row);
uint64_t table_matched(struct screen *screen);

/* Shows the Processes view as a tree, or as a list again. */
void table_toggle_process_tree(struct screen *screen, int unused);
/* Whether the present place is that tree. */
bool table_shows_process_tree(struct screen *screen);
/* As tree_fold(), for whichever tree is shown: that of processes, or that of calls. */
void table_fold(struct screen *screen, int folding);
