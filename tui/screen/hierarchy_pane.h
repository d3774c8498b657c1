/* The table with its rows nested by the keys of -s. Groups start folded. */
#pragma once

#include "tui/screen/tree_pane.h"

extern const struct pane hierarchy_pane;

/* Shows the hierarchy or, from there, the same rows as a plain table. */
void hierarchy_toggle(struct screen *screen, int unused);
/* FOLD_TOGGLE is about the selected group, and the others about all. The pane must be shown. */
void hierarchy_fold(struct screen *screen, enum folding folding);
