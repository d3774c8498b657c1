/* Looking at the past: any range of the history, and a baseline to compare with. */
#pragma once

#include "tui/screen/screen.h"

/* Shows the slices from `from` up to `to`, while sampling goes on. */
void rewind_to(struct screen *screen, uint64_t from, uint64_t to);
/* Moves the range by one slice: later if `direction` is positive, and otherwise earlier. */
void rewind_step(struct screen *screen, int direction);
/* The same, by the range's own length. */
void rewind_leap(struct screen *screen, int direction);
/* Halves or doubles the range. */
void rewind_resize(struct screen *screen, int direction);
/*
 * Chooses a flight recorder's spike as the range, and the calm before it as the baseline, and says
 * so. It does nothing for another profile, or if the user has chosen either. The caller asks.
 */
void rewind_choose_spike(struct screen *screen);
/* Whether that is the range. */
bool rewind_is_on_spike(const struct screen *screen);
/* Pauses the present, or returns to it. With a spike, it goes between that and the whole. */
void rewind_toggle(struct screen *screen, int unused);
/* Makes the range on screen the baseline, or stops comparing. */
void rewind_toggle_baseline(struct screen *screen, int unused);
/* Makes the range a minute earlier the baseline, and on each repeat one five times as far back. */
void rewind_compare_with_past(struct screen *screen, int unused);
