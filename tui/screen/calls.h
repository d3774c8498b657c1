/* What the panes that show calls have in common. */
#pragma once

#include "tui/screen/screen.h"

/* The call's index; that of the root when there is no such call. */
size_t call_with_id(const struct snapshot *snapshot, uint64_t id);
/* The call's function, or "all" for the root. It is valid as long as the snapshot is. */
const char *call_name(const struct snapshot *snapshot, const struct call *call);
/* Whether the row is no function, but a process that the tree is rooted by. */
bool calls_row_is_process(const struct snapshot *snapshot, size_t row);
/* Whether its name contains `search`, in any case. The root and an empty search match nothing. */
bool call_matches(const struct snapshot *snapshot, const struct call *call, const char *search);
/* The weight of the samples that have a match of the search anywhere on their stack. */
uint64_t calls_matched(struct screen *screen);
/* Says how to get stacks, if there are none, and takes that line off `area`. */
void calls_draw_hint(struct screen *screen, struct area *area);
/* If only some samples have stacks, takes a line from the area to say what Total is of. */
void calls_draw_coverage(const struct snapshot *snapshot, struct area *area);
/* Fills the rest of the line with a row's function and library. */
void calls_draw_name(struct pen *pen, const struct snapshot *snapshot, size_t row,
                     enum style style);
