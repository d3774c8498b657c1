/* What a perf.data file says about its recording, beside the records. */
#pragma once

#include "engine/capture/decode.h"
#include "engine/formats/input.h"
#include "engine/formats/perf_data.h"
#include "engine/model/kinds.h"
#include "symbols/cursor.h"

struct perf_features {
    GArray *events;        /* struct recorded_event */
    GHashTable *build_ids; /* by path */
    GHashTable
        *tracepoints; /* a tracepoint's id to its subsystem, a newline, and its description */
    char *host;
    unsigned machine;
    struct perf_clock_data clock_data; /* zeroes if there is none */
};

struct recorded_event {
    struct perf_event_attr attr;
    char *name; /* or NULL */
    GBytes *ids;
};

/* Starts with no events, and with this machine's architecture. */
void perf_features_init(struct perf_features *features);
/* Frees all that it has read. Copies of its pointers, such as `host`, become invalid. */
void perf_features_destroy(struct perf_features *features);

/*
 * Adds the event whose attr `in` starts at, and steps over that. All of `ids` are its ids. False
 * when it is malformed or one too many.
 */
bool perf_features_add_event(struct perf_features *features, struct cursor *in, struct cursor *ids);
/*
 * Takes in one section, whose number is an enum perf_feature. An unknown one is skipped, and a
 * damaged one costs only what it would have told.
 */
void perf_features_read(struct perf_features *features, uint64_t feature, struct cursor in);
/* Takes in the body of a TOOL_EVENT_UPDATE record, which may give an event its name. */
void perf_features_update_event(struct perf_features *features, struct cursor in);
/*
 * Describes the events to the decoder, and those that the request picks to the engine. It fails
 * when the request names an event that the file lacks.
 */
bool perf_features_apply(const struct perf_features *features, const struct input_request *request,
                         struct kinds *kinds, struct decoder *decoder, struct error *error);
/* A record's time in nanoseconds since 1970, or 0 if the file does not tell. */
uint64_t perf_features_wall_time(const struct perf_features *features, uint64_t time);
/* Whether it is the event of `perf record --off-cpu`, whose periods are nanoseconds. */
bool perf_is_off_cpu(const struct perf_event_attr *attr, const char *name);
