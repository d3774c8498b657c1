/* Scripts what the kernel's programs say of waits and system calls, for a replay. */
#pragma once

#include "engine/model/timing.h"
#include "tests/support/replay.h"

/* One message with one sum. What is left out is zero, or as it says. */
struct replay_timing {
    enum timing_message message;
    int pid, tid;
    uint16_t topic;
    enum timed timed;    /* TIMED_BLOCKED if left out */
    const char *syscall; /* its name; none if left out */
    uint64_t object, waker;
    uint16_t flags;
    uint64_t time;
    uint64_t count;           /* if left out, it is one occurrence, and that ends now */
    uint64_t longest;         /* the mean, if left out */
    const char *kernel_stack; /* as in struct replay_sample; or NULL */
    const uint64_t *user_chain;
    uint32_t site;
    bool is_call; /* in place of `timed` */
    uint16_t error;
    uint64_t bytes;
};

/* Gives the source the events `wakeups` and `off-cpu`. Returns the number of the latter. */
size_t replay_time_waits(struct replay *replay);
/* Gives the source the events of --syscalls, as its first. */
void replay_time_syscalls(struct replay *replay);
void replay_timing(struct replay *replay, struct replay_timing timing);
/* Describes a thread, and returns its id as a waker. */
uint64_t replay_waker(struct replay *replay, int pid, int tid, const char *name);
/* Describes a file or another descriptor by a name of one part, and returns its id. */
uint64_t replay_object(struct replay *replay, int pid, enum object_kind kind, const char *name);
