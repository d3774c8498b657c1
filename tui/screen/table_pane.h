/* The pane that lists rows under sortable columns. */
#pragma once

#include "tui/screen/views.h"

extern const struct pane table_pane;

/* The table's rows in the order that it shows them, as of when it was last arranged. */
struct listing *table_listing(const struct screen *screen);
/* Sets `row` to the snapshot's row under the cursor, if the current pane has one. */
bool table_selected_row(struct screen *screen, size_t *row);
/* Sorts by the column `steps` to the right of the present one. */
void table_step_sort(struct screen *screen, int steps);
/* Narrows to the selected row and shows it in `view`. */
void table_zoom(struct screen *screen, const struct view *view);

/* Shows the Processes view as a tree, or as a list again. */
void table_toggle_process_tree(struct screen *screen, int unused);
/* As tree_fold(), for whichever tree is shown: that of processes, or that of calls. */
void table_fold(struct screen *screen, int folding);
