/* Chooses the events for a target, opens them and sets them running. */
#pragma once

#include "engine/capture/event_list.h"
#include "engine/capture/target.h"
#include "engine/source.h"

#define FREQUENCY_MAX UINT64_MAX

/* Zero means the default. */
struct capture_request {
    struct target_request target;
    uint64_t frequency, period;
    size_t ring_size;
    uint64_t duration;
};

struct capture {
    struct target target;
    struct event_list *list;
    GArray *kinds;     /* struct event_kind, by event number */
    GByteArray *notes; /* a batch: what was done differently from the request */
    bool may_repeat;   /* see scope_new() */
    bool counts_lost;  /* each event counts its own lost records */
};

/* Call capture_close() whether or not it succeeds. */
bool capture_open(struct capture *capture, const struct capture_request *request,
                  struct error *error);
void capture_close(struct capture *capture);
