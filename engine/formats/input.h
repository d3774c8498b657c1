/* A file as the source of a profile: what the user asks of it, and which reader takes it. */
#pragma once

#include "engine/model/source.h"

/* What the user asks of a file that is read. */
struct input_request {
    const char *path;               /* "-" is standard input */
    const char *weight;             /* a tracepoint's field to sum, or NULL */
    const char *const *event_lists; /* as given to -e; with none, all events are read */
    size_t event_list_count;
    size_t history; /* bytes, as given to --history; or 0 */
};

/* Sets `picked` for each of a file's `count` events that the request names. A name may have
 * wildcards, and may leave out the PMU, terms and modifiers. One that fits no event is an error. */
bool input_pick_events(const struct input_request *request, const char *const names[], size_t count,
                       bool picked[], struct error *error);

/*
 * Opens a file of any format that viewer reads, which it tells by the contents. Returns a source
 * that the caller ends with its `destroy`, or NULL with an error.
 */
struct source *input_open(const struct input_request *request, struct error *error);
