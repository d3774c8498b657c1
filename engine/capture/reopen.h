/* Replaces the whole event list of a run that is under way. */
#pragma once

#include "engine/capture/reader.h"

/*
 * Opens all events anew, for `request` unless that is NULL, on the CPUs and threads that there are
 * now. There is no gap if the two lists can be open at once. If the request is refused, a note says
 * why and the old one stays. False if the events do not run any more.
 */
bool reopen_events(struct reader *reader, const struct capture_request *request);
