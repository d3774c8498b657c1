/*
 * The questions that the user is inside of. Each is a place, with events that run until the user
 * leaves it. A worker adds and removes those, so the screen never waits for a probe.
 */
#pragma once

#include "tui/screen/screen.h"

struct asked *asked_new(void);
/* Waits for the worker. Events that still run end with the engine. */
void asked_free(struct asked *asked);
/* Readable while asked_take_results() has something to take. */
int asked_bell(const struct asked *asked);
/* Goes on to the events that have started, or back from those that failed. False if none has. */
bool asked_take_results(struct screen *screen);

/*
 * Goes one step deeper, narrowed by `filter`, and takes over `crumb`. With a `pid`, or a filter
 * without a key, the filters of earlier places do not hold there. The caller asks the query. False
 * when it is too deep.
 */
bool asked_push(struct screen *screen, const struct view *view, struct text *crumb,
                struct filter filter, int32_t pid);
/*
 * The same for the samples of an event that is there, among those that `filter` alone lets through.
 * The present question goes on meanwhile.
 */
bool asked_step_aside(struct screen *screen, const struct view *view, struct text *crumb,
                      struct filter filter, size_t event);
/*
 * The same, narrowed further by all of `focus`. For the event `wakeups`, the filters up to there
 * select the waits that those ended.
 */
bool asked_narrow(struct screen *screen, const struct view *view, struct text *crumb,
                  const struct focus *focus, size_t event);
/*
 * Adds events for the place that has just been pushed, and shows them once they run. If they
 * cannot be had, `lesser_events` are tried, unless that is NULL.
 */
void asked_start(struct screen *screen, const struct event_addition *addition,
                 const char *lesser_events);
/* Has the place that has just been pushed show all time, until the user leaves it. */
void asked_widen(struct screen *screen);
/* Goes back to before the question that has this topic, if the user is inside one. */
void asked_leave_topic(struct screen *screen, const char *topic);
/* Ends the questions whose places are gone, and restores what was shown before them. */
void asked_follow_places(struct screen *screen);
/* Whether an event may be shown now: those of other questions are, but only in the past. */
bool asked_may_show(const struct screen *screen, size_t event);
/* Takes out of a copy of the screen's query what does not hold inside the present question. */
void asked_narrow_query(const struct screen *screen, struct query *query);
/* Says so, once, if the process for which the present question counts has exited. */
void asked_notice_exit(struct screen *screen);

/* The index of the first of the query's filters that holds. */
size_t asked_first_filter(const struct screen *screen);
/* That of the present question's place, or 0. */
size_t asked_depth(const struct screen *screen);
/* The process that the user is asking about, or 0. */
int32_t asked_process(const struct screen *screen);
/* Whether the present question's events have yet to fill their first slice. */
bool asked_is_starting(const struct screen *screen);
/* When the present question's events started, or 0 if it has none. */
uint64_t asked_since(const struct screen *screen);
