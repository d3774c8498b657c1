/* The call tree, heaviest first. Hot calls start unfolded. */
#pragma once

#include "tui/screen/views.h"

extern const struct pane tree_pane;

enum folding { FOLD_COLD, FOLD_NONE, FOLD_ALL, FOLD_TOGGLE };

/* FOLD_TOGGLE is about the selected call, and the others about the whole tree. */
void tree_fold(struct screen *screen, int folding);
