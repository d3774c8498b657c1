/* The Waits view: a table of who waits, why, on what and on whom, with the selected row's stacks.
 */
#pragma once

#include "tui/screen/views.h"

extern const struct pane waits_pane;

/* Gives the query of a place with this pane its keys and its event. */
void waits_shape_query(struct screen *screen, struct query *query);
/* Whether the run knows the waits of what is shown. */
bool waits_are_known(const struct screen *screen);
/* Shows the view. Where waits are not known, it asks for those of the selected row's process. */
void waits_show(struct screen *screen, int unused);
/* Shows or hides idle waiting. */
void waits_toggle_idle(struct screen *screen, int unused);
