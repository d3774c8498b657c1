/*
 * Adds, removes and replaces some events of a run that is under way. The others stay open and go on
 * writing, so there is no gap in them. The rings grow and shrink with what they have to hold.
 */
#pragma once

#include "engine/capture/reader.h"

/*
 * Takes over the addition. When it returns true, its events are running and have their numbers, and
 * the engine has been sent their kinds. Otherwise nothing has changed.
 */
bool change_add_events(struct reader *reader, struct addition *addition,
                       struct event_range *numbers, struct error *error);
/* Ends the events that were added together with event `number`. Their kinds stay. */
bool change_remove_events(struct reader *reader, size_t number, struct error *error);
/*
 * Closes the probes of `allocations` beyond a lower level, or opens all of them again. False, with
 * nothing changed, if they cannot be opened on every thread.
 */
bool change_watch(struct reader *reader, enum watch_level watch);
/* Replaces the events of `memory`, if new ones can be open beside them. */
void change_fault_period(struct reader *reader, uint64_t period);
/*
 * Replaces the events that change with stacks, unless they are as wanted. If old and new ones
 * cannot be open at once, it is as reopen_events(). False if the events do not run any more.
 */
bool change_stacks(struct reader *reader, const struct stack_request *stacks);
