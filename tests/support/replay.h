/* A source that plays the records a test gives it, through the real queue and engine. */
#pragma once

#include "engine/base/mailbox.h"
#include "engine/engine.h"
#include "engine/model/batch.h"

/* Addresses from here on, 0x100 apart, are the kernel functions named when the replay was made. */
#define REPLAY_KERNEL UINT64_C(0xffffffff81000000)
#define REPLAY_START (1000 * SECOND)

struct replay {
    struct source source;
    struct event_kind events[4]; /* the first is a clock at 1000 Hz */
    struct kinds kinds;          /* in place of `events`, after replay_add_event() */
    struct mailbox batches;
    GStrv kernel_functions;
    GByteArray *batch; /* not yet played */
    uint64_t now;      /* since the start; stamped on each record */
};

/* `kernel_functions` is separated by spaces. The engine takes the source over. */
struct replay *replay_new(const char *kernel_functions);
/*
 * Gives the source an event, the first time in place of the clock. Every occurrence is sampled.
 * `fields` is the part of a tracepoint's format that lists them, or NULL.
 */
void replay_add_event(struct replay *replay, const char *name, const char *fields);
/* Adds the events that trackers derive, as for a live source. Returns the last one's number. */
size_t replay_derive_events(struct replay *replay, bool has_switches);
/* The engine lasts until the test ends. */
struct engine *replay_engine(struct replay *replay, struct engine_settings settings);

/* Starts a record of any type; replay_commit() keeps it. */
void *replay_record(struct replay *replay, size_t size, enum record_type type, int pid, int tid);
void replay_commit(struct replay *replay);

void replay_task(struct replay *replay, enum record_type type, int pid, int tid, const char *name);
void replay_fork(struct replay *replay, int parent, int pid, int tid);
void replay_map(struct replay *replay, int pid, uint64_t start, uint64_t length, const char *path);
/* Maps the test program's own code where it really is, under another name. */
void replay_map_self(struct replay *replay, int pid, const char *name);
void replay_samples(struct replay *replay, int count, int pid, int tid, int cpu, uint64_t ip);

/* A sample with more than an address. What is left out is absent from the record. */
struct replay_sample {
    enum record_type type;
    int pid, tid;
    uint16_t event;
    uint64_t period; /* 1 if left out */
    uint64_t ip;     /* the innermost address of the chains, if left out */
    const void *raw;
    size_t raw_size;
    const char *kernel_stack;   /* functions, the outermost first, separated by semicolons */
    const uint64_t *user_chain; /* the innermost first, and then 0 */
    uint64_t register_mask;
    const uint64_t *registers;
    const void *stack_copy;
    size_t copy_size;
};

void replay_sample(struct replay *replay, struct replay_sample sample);
void replay_switch(struct replay *replay, int pid, int tid, enum switch_kind kind);
/* Records may be missing from now until `until`. */
void replay_gap(struct replay *replay, uint64_t until);
void replay_count(struct replay *replay, enum record_type type, uint64_t count);
void replay_load(struct replay *replay, int cpu, struct load load);
/* Moves time on, with the ticks that a live source would send on the way. Nothing is played yet. */
void replay_advance(struct replay *replay, uint64_t time);
/* Moves time on, and plays what has been recorded so far. */
void replay_until(struct replay *replay, uint64_t time);
void replay_end(struct replay *replay, uint64_t time);

/* Waits for names. The snapshot lasts until the test ends. */
const struct snapshot *ask_engine(struct engine *engine, struct query query);
/* The samples in the row whose values, joined by spaces, are `label`. */
uint64_t samples_of(const struct snapshot *snapshot, const char *label);
