/* Replaces the events of a run that is under way. */
#pragma once

#include "engine/capture/reader.h"

/*
 * Opens the events anew, for `request` unless that is NULL, on the CPUs and threads that there are
 * now. If that is refused, a note says why and the old request stays. False if the events do not
 * run any more.
 */
bool reopen_events(struct live *live, const struct cadence *cadence,
                   const struct capture_request *request);
