/*
 * What a source says about its events: what they measure, their fields, and which of them pair up.
 */
#pragma once

#include <linux/perf_event.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/model/held.h"
#include "engine/model/probe_arguments.h"

enum { MAX_EVENTS = 1024 };

enum event_role {
    ROLE_NONE,
    ROLE_CYCLES,
    ROLE_INSTRUCTIONS,
    ROLE_ENTRY,
    ROLE_EXIT,
    ROLE_BYTES,
    ROLE_ERRORS,
};

/* What a cell of the event holds in its detail; see engine/store/cell_detail.h. */
enum detail_meaning {
    DETAIL_FIELDS,  /* the values of fields; for cycles, also each sample's time on the CPU */
    DETAIL_STATE,   /* an enum thread_state. Time running only completes a thread's split. */
    DETAIL_LATENCY, /* the values of fields, and the bucket that each sample's weight is in */
};

/* Blocked includes the wait for a CPU after waking. */
enum thread_state { STATE_UNKNOWN, STATE_RUNNING, STATE_PREEMPTED, STATE_BLOCKED, STATES };

/* What a tracepoint tells of a block request; see requests.h. */
enum request_step {
    REQUEST_NONE,
    REQUEST_CREATED,
    REQUEST_ISSUED,
    REQUEST_REQUEUED,
    REQUEST_COMPLETED,
    REQUEST_STEPS
};

struct request_fields {
    const struct field *device, *sector, *sectors, *rwbs;
    const struct field *error; /* or NULL */
};

enum { MAX_DEVICE_FIELDS = 4 };

struct event_kind {
    char *name;
    uint64_t frequency; /* samples a second per busy CPU, or 0 */
    uint64_t period;    /* occurrences per sample, when there is no frequency */
    bool is_clock;      /* its periods are nanoseconds on a CPU */
    bool tracks_time; /* it is a clock, or cycles with a clock beside it, so it tells cores used */
    bool weighs_time; /* its weight is nanoseconds, though it is no clock */
    bool is_derived;  /* viewer counts it from other records; the kernel has no such event */
    const struct tracker_type *tracker; /* that derives it in this run; or NULL */
    enum detail_meaning detail;
    enum holding holds; /* its samples count only through its tracker */
    bool has_amounts;   /* a sample stands for any amount, such as bytes, so only weights compare */
    bool has_bytes;     /* its file says that its weight is bytes */
    int count_exponent; /* its counts are in units of ten to this power; 0 but for folded stacks */
    bool is_probe;
    bool has_hits;         /* it is a user probe, and its raw data is a struct probe_hit */
    uint16_t topic;        /* the first of the events that were added under one with it; or 0 */
    bool has_own_stacks;   /* its topic has stacks, whether or not the run does */
    bool has_own_switches; /* its topic has switches */
    enum event_role role;
    uint16_t entry;               /* of an exit */
    const struct field *weight;   /* that is summed in place of counting, or NULL */
    struct tep_event *tracepoint; /* the layout of its raw data, or NULL */
    char *tracepoint_text;        /* the same as tracefs describes it, or NULL */
    struct perf_event_attr attr;
    const struct field *device_fields[MAX_DEVICE_FIELDS]; /* each that is a dev_t; then NULL */
    uint16_t matched_strings[ARGUMENTS]; /* the offset of each that only a filter may see; then 0 */
    enum request_step request_step;      /* with a role, its samples are paired by request */
    struct request_fields request_fields;
};

/* Where a field is in one event's raw data. The size is 0 when the event has no such field. */
struct field_place {
    uint16_t offset, size;
    bool is_dynamic, is_relative, is_signed;
    bool is_device_name;    /* the text is the name of the device whose number is there */
    bool is_repeat;         /* another field of the event shows the same */
    bool must_read_as_text; /* or else the argument that points to this string is a number */
    bool is_derived; /* it has no place, but a tracker always puts it in the event's details */
};

/* How many fields samples can be told apart by at one time. */
enum { MAX_TRACKED_FIELDS = 4 };

/* One name, in all the events that have it. */
struct field {
    char *name;
    uint16_t number; /* from 1 */
    bool is_text, is_signed, is_address, is_syscall;
    bool is_device;               /* it is a dev_t */
    bool is_argument;             /* of a probe, so only its value tells whether it is an address */
    bool is_twin;                 /* it is another field's `string`, and no key of its own */
    const struct field *string;   /* that an argument points to, and is shown as; or NULL */
    struct device_names *devices; /* those of its kinds */
    struct field_place places[MAX_EVENTS];
};

struct kinds {
    GArray *events;    /* struct event_kind */
    GPtrArray *fields; /* struct field */
    GArray *retired;   /* what kinds_renew() and kinds_replace() have left to other readers */
    struct tep_handle *tep;
    struct device_names *devices;
    bool has_switches; /* beside these events, the source tells when threads leave and enter CPUs */
    bool has_timed_waits;    /* the switches, the run's or a topic's, come as the kernel's sums */
    bool has_timed_syscalls; /* it sends the kernel's sums of system calls */
    bool has_approximation;  /* the frames of some runtime must be sampled apart from them */
};

/* Whether the text starts as the name of a probe does. */
bool is_probe_name(const char *text);

/* Starts with no events and no fields. */
void kinds_init(struct kinds *kinds);
/* Frees every kind and field. No source that was given them may be used afterwards. */
void kinds_destroy(struct kinds *kinds);
/*
 * Adds an event, with the traits that its name and attr imply, and returns it for the caller to
 * complete. It is valid until the next is added. `format` is a tracepoint's description, or NULL.
 */
struct event_kind *kinds_add(struct kinds *kinds, const char *name,
                             const struct perf_event_attr *attr, const char *format);
/*
 * Moves the kinds and fields to new arrays, which can then change while other threads go on reading
 * the old ones. Those last until kinds_destroy().
 */
void kinds_renew(struct kinds *kinds);
/* Puts another event in the place of one that is no tracepoint. */
void kinds_replace(struct kinds *kinds, size_t index, const char *name,
                   const struct perf_event_attr *attr);
/*
 * Gives an event a field whose values a tracker supplies. Where a tracepoint has taken the name for
 * a value of the other type, the field is called viewer.NAME. NULL if there are too many fields.
 */
const struct field *kinds_derive_field(struct kinds *kinds, size_t event, const char *name,
                                       bool is_text);
/* The field with this name, or NULL when no event has it. */
struct field *kinds_field(const struct kinds *kinds, const char *name);
/*
 * Makes each event that has this numeric field sum it, in place of counting. It fails, and lists
 * the fields that would do, when there is no such number.
 */
bool kinds_weigh_by(struct kinds *kinds, const char *field, struct error *error);

/* Whether its samples come whenever a CPU runs, rather than when something occurs. */
static inline bool kind_follows_time(const struct event_kind *kind)
{
    return kind->tracks_time || (kind->role == ROLE_CYCLES && kind->frequency);
}

/* Whether reports show it only as a column beside its topic's other events. */
static inline bool kind_is_figure(const struct event_kind *kind)
{
    return kind->role == ROLE_BYTES || kind->role == ROLE_ERRORS;
}

/* Whether its samples are the wakers', and weigh the time that the woken threads had waited. */
static inline bool kind_is_wakeups(const struct event_kind *kind)
{
    return kind->is_derived && g_str_has_prefix(kind->name, "wakeups");
}

/* Whether it only adds to what another event shows, and is never shown first. */
static inline bool kind_is_auxiliary(const struct event_kind *kind)
{
    return kind_is_figure(kind) || kind_is_wakeups(kind);
}

/* The event with this number, valid until the next is added. */
static inline struct event_kind *kinds_at(const struct kinds *kinds, size_t index)
{
    return &g_array_index(kinds->events, struct event_kind, index);
}
