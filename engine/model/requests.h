/*
 * Block requests that have begun and not ended. Tracepoints do not say which request they are
 * about, so one is known by its device, its first sector and its operation.
 */
#pragma once

#include "engine/model/source.h"

enum { SECTOR_BYTES = 512 };
enum { MAX_OPEN_REQUESTS = 64 * 1024, MAX_NAMESAKES = 1024 /* open requests with one key */ };

struct request_key {
    uint64_t sector;
    uint32_t device;
    uint16_t topic;
    char operation; /* as in `rwbs`; F for a flush */
};

/* What one sample says. */
struct request {
    struct request_key key;
    uint32_t sectors;
    bool has_failed;
    bool needs_flush;   /* the kernel flushes the device first, with a request of its own */
    bool forces_access; /* FUA: it does so afterwards, if the device cannot write through */
};

/* The first member of what a user of the table keeps for each request. */
struct open_request {
    struct request_key key;
    enum request_step step; /* the last that it has taken */
    uint32_t sectors_left;
    uint64_t serial;
    struct open_request *next; /* a later one with the same key */
};

/* All zeroes is an empty table. */
struct open_requests {
    GHashTable *table; /* the oldest of each key, or NULL */
    size_t count;
    uint64_t opened;
    uint64_t dropped; /* issued ones, from a full table; its user may reset this */
};

/* The step that a tracepoint of this name tells of. The name may have a suffix. */
enum request_step request_step_of(const char *event);
/* The name of the tracepoint for a step. */
const char *request_step_event(enum request_step step);
/* The event of the topic that tells of issues, if its requests are timed; or NULL. */
const struct event_kind *source_timed_requests(const struct source *source, size_t topic);
/* Reads a sample of an event that has a step. False if its raw data is too short. */
bool request_read(const struct event_kind *kind, const struct sample_record *sample,
                  struct request *request);

/* Forgets all requests and frees their memory. The table can be used again. */
void open_requests_clear(struct open_requests *requests);
/* Forgets those that the events of one topic told of. */
void open_requests_clear_topic(struct open_requests *requests, unsigned topic);
/*
 * Each of these returns `size` bytes for the request, which are zeroes beyond the first member if
 * it is new. When the table is full, its older half is dropped first.
 *
 * A request that is created takes the place of any that was created with its key and never issued,
 * since that was merged into another.
 */
void *open_requests_create(struct open_requests *requests, struct request_key key, size_t size);
/* It is the one that was put back or created with that key, or else a new one. */
void *open_requests_issue(struct open_requests *requests, const struct request *request,
                          size_t size);
/* The driver has put the request back. Returns it, or NULL if it is not known. */
void *open_requests_requeue(struct open_requests *requests, const struct request *request);
/*
 * Some or all of a request is done. Returns it, or NULL if it is not known. If that was all, it
 * sets `is_done`, and the request has left the table and is the caller's to g_free().
 */
void *open_requests_complete(struct open_requests *requests, const struct request *request,
                             bool *is_done);
/* All open requests, which are borrowed. Free the array. */
GPtrArray *open_requests_list(const struct open_requests *requests);
