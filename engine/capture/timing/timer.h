/*
 * A timer is one load of the programs that time waits and system calls in the kernel. The run has
 * one, and so has each question. Timers share nothing, with each other or with another viewer.
 */
#pragma once

#include "engine/capture/target.h"
#include "engine/capture/walkers.h"
#include "engine/model/record.h"
#include "engine/model/timing.h"

struct timer_request {
    bool times_waits, times_syscalls;
    enum call_choice calls;
    int32_t only_pid; /* the process that a question is about; or 0 */
};

/* Each CPU has one event of each kind, through which a timer writes to its ring. */
enum timer_output { OUTPUT_PLAIN, OUTPUT_WITH_STACK, TIMER_OUTPUTS };

/* Occurrences that the kernel has timed, and for which the rings had no room. */
struct unsent {
    uint64_t syscalls, waits;
};

struct timer;

/*
 * Loads the programs, which time nothing yet. Of the target it reads nothing that changes during a
 * run, so any thread may call it. NULL on failure, and then the error says what is lacking.
 */
struct timer *timer_new(const struct timer_request *request, const struct target *target,
                        struct error *error);
/* Nothing of it stays in the kernel. Accepts NULL. */
void timer_free(struct timer *timer);
const struct timer_request *timer_request(const struct timer *timer);
/* Takes the frames of its hooks off a RECORD_TIMING that came through a ring. */
void timer_remove_hook_frames(const struct timer *timer, struct sample_record *record);

/* From now on a CPU's messages go through the PERF_COUNT_SW_BPF_OUTPUT event `fd`, and no other. */
void timer_set_output(const struct timer *timer, enum timer_output output, int cpu, int fd);
/* Whether to take stacks, which needs the outputs with stacks. At first it takes none. */
void timer_take_stacks(const struct timer *timer, bool takes_stacks);
/*
 * From now on a walk comes before each stack of a process that has a walker. The first call waits
 * for the kernel to load programs. `walkers` must outlast the timer.
 */
void timer_use_walkers(struct timer *timer, struct walkers *walkers);
/*
 * Sets the programs running, for the target with its family as it is now. With
 * `awaits_exec`, each of those counts from its next exec. The outputs should have been set.
 */
bool timer_start(struct timer *timer, const struct target *target, bool awaits_exec,
                 struct error *error);

/* Runs a sweep over all threads, and appends what that writes to `output`. */
void timer_sweep(const struct timer *timer, GByteArray *output);
/* Has every object described again before its next use, since a description may have been lost. */
void timer_forget_descriptions(const struct timer *timer);
/* Those since the last call. */
struct unsent timer_take_unsent(struct timer *timer);
