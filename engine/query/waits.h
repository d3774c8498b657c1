/*
 * Waits as queries see them: with what their stacks tell, with idle waiting set apart, and joined
 * to the wake-ups that ended them. Nothing of this is stored, so it works on files too.
 */
#pragma once

#include "engine/query/selection.h"

/*
 * Gives the selection its `waits`, if the profile has any, which its keys and filters about waits
 * need. It must be closed before the profile changes.
 */
void waits_open(struct selection *selection);
void waits_close(struct selection *selection);

/* Whether the cell is time that a thread waited for work, while nobody was waiting for it. */
bool waits_is_idle(const struct selection *selection, const struct resolved_cell *resolved);
/* Whether the cell is one of a circle of waits for locks that all fill the last slice. */
bool waits_is_deadlocked(const struct selection *selection, const struct resolved_cell *resolved);
/* Whether the cell is a wake-up that ended a wait that the query's `wait_filter_count` selects. */
bool waits_ended_selected(const struct selection *selection, const struct resolved_cell *resolved);
/* Whether the waits of the thread with this number are known anywhere in the selection's time. */
bool waits_follow_thread(const struct selection *selection, int64_t tid);

/* The `of_wait` of the fields `reason` and `object`, which for a wait heed its stack. */
struct value waits_reason_of(const struct selection *selection,
                             const struct resolved_cell *resolved);
struct value waits_object_of(const struct selection *selection,
                             const struct resolved_cell *resolved);
