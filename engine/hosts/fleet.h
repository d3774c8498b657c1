/*
 * The hosts of a run, and the life of each one's link: it connects, greets, begins to sample, and
 * after any failure connects again. Only one thread at a time uses this.
 */
#pragma once

#include "engine/hosts/delivery.h"
#include "engine/hosts/ssh.h"
#include "engine/hosts/wishes.h"

enum link_phase {
    LINK_DOWN,
    LINK_CONNECTING,
    LINK_GREETED,  /* viewer runs there, and waits for a first request */
    LINK_STARTING, /* it has had that */
    LINK_SAMPLING,
    LINK_ENDED /* as its target or the run has */
};

/* Its times are on clock_now(), but for those that are said to be of the run. */
struct link {
    const char *name;
    enum link_phase phase;
    struct ssh ssh;
    struct stream_input *input;
    struct stream_origin origin;
    struct event_map events;
    struct inbox inbox;
    GQueue waiting; /* struct delivery, whose time has not come */

    struct error trouble; /* its message is empty if there is none */
    bool has_news;        /* of that, which the profile has not had */
    bool needs_user;
    bool has_exited;   /* its target has, and has not been found again */
    uint64_t deadline; /* to connect again, or to give up; or FOREVER */
    uint64_t back_off;
    uint64_t request_due;
    size_t spent;    /* bytes that it has been given to read in this slice */
    bool has_unread; /* its input may hold further parts */

    int64_t offset;      /* from its times to those of the run */
    uint64_t own_end;    /* of its latest interval, by its own time */
    uint64_t reached;    /* the same, of the run */
    uint64_t covered;    /* of the run, by all its connections */
    int64_t least_delay; /* of its intervals, since the next */
    uint64_t compared;   /* when its clock and ours last were */
};

struct fleet {
    struct source source;
    struct source *latest; /* that has all events so far */
    struct kinds kinds;
    struct json_object *description; /* of the first host to answer; or NULL */
    struct ssh_command command;
    struct wishes *wishes;
    struct link *links;
    size_t count;
    uint64_t connections;
    uint64_t duration; /* or FOREVER */
    bool awaits_last_samples, may_restart;
    bool may_start; /* hosts that have greeted are told to */
    bool is_stopping;

    /* Once the run has begun. */
    struct queue *queue;
    uint64_t slice;
    size_t changes; /* of its events */
};

void link_connect(struct fleet *fleet, struct link *link, bool is_on_terminal);
/* Ends the connection, if there is one, and keeps the deliveries that wait. */
void link_close(struct fleet *fleet, struct link *link);
/* Sets its trouble, or with NULL clears it. */
void link_set_trouble(struct link *link, const struct error *trouble);
/*
 * Sleeps until a host has something, `bell` rings or `deadline` comes, and does all that is due on
 * the links. Returns whether the bell has rung. It may be -1.
 */
bool fleet_serve(struct fleet *fleet, int bell, uint64_t deadline);
