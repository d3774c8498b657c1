/* Times each thread's waits. */
#pragma once

#include "engine/capture/timing/calls.bpf.h"
#include "engine/capture/timing/stacks.bpf.h"

/* Tells of the state that a followed thread is in. It may write up to 10 KB. */
static __always_inline void sweep_wait(const struct output *output, struct task_struct *task,
                                       struct thread *thread)
{
    (void)output, (void)task, (void)thread;
}
