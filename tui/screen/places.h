/* Moving between places: another view, zooming in, and coming back. */
#pragma once

#include "tui/screen/views.h"

/*
 * Shows the same samples in another view. For the Fields view, a repeat goes on to the next field.
 */
void place_show(struct screen *screen, const struct view *view);
/* Makes the Fields view one of this key, and says so. The caller asks the query. */
void place_choose_field(struct screen *screen, const struct key *key);
/* Goes one step deeper, with the same filters. Takes over `crumb`. NULL when it is too deep. */
struct place *place_push(struct screen *screen, const struct view *view, struct text *crumb);
/* Narrows to the samples that have `count` values of as many keys. */
void place_zoom(struct screen *screen, const struct view *view, const struct key *const *of,
                const struct value *values, size_t count);
/* Goes back to the place at `depth`. */
void place_return(struct screen *screen, size_t depth);
/* Goes back to before the first place that is about a function, a library, a line or a call. */
void place_leave_code(struct screen *screen);
/* The depth of the place that zoomed into a value of `key`, or 0. */
size_t place_zoomed_on(const struct screen *screen, const struct key *key);

/* Describes what is selected in the current pane, if that is a set of frames. */
bool place_focus(struct screen *screen, struct focus *focus);
/*
 * Sets `focus` to the frames that have the row's values, and borrows its name from the snapshot. It
 * returns true, so that a pane's `focus` can end in it.
 */
bool focus_on_row(const struct snapshot *snapshot, size_t row, struct focus *focus);

/* Moves the cursor down by `lines`, or up if that is negative, within a list of `count` lines. */
void list_move(struct place *place, size_t count, long lines);
/* Scrolls the cursor into sight. */
void list_scroll(struct place *place, size_t count, int height);
/* A click selects a line, and a second click enters it. */
void list_click(struct screen *screen, int y, int x);
