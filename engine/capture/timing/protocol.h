/* What viewer and the programs that time waits and system calls tell each other. */
#pragma once

#include "engine/capture/timing/members_protocol.h"
#include "engine/model/timing.h"

/* All of the section .rodata. It is set before loading. */
struct timing_settings {
    struct timed_target target;
    uint32_t own_namespace; /* the inode of viewer's PID namespace */
    int32_t own_pid;
    int32_t only_pid; /* the one process of the target that is followed at first, or 0 for all */
    uint8_t times_waits, times_syscalls;
    uint8_t calls; /* enum call_choice */
    uint8_t zero;
    /* How a wake-up from an interrupt is told; see preempt_count.h. */
    int32_t preempt_count_offset;
    uint32_t hardirq_mask;
};

/* The size of the map `unsent`, which counts by `enum timed` the occurrences that were lost. */
enum { TIMED_STATES = TIMED_THROTTLED + 1 };

/* A sweep writes these. The message, the kernel's call chain and the user registers follow each. */
struct swept {
    uint32_t size; /* of all that, a multiple of 8 */
    int32_t pid, tid;
    uint16_t cpu;
    uint16_t message_size;
    uint64_t time;  /* of the sweep */
    uint64_t since; /* for MESSAGE_SUMS, when the oldest happened, or an object was described */
    uint64_t mutex; /* for MESSAGE_ONGOING, the address of what may be a glibc mutex; or 0 */
    uint16_t kernel_depth, register_count;
    uint32_t zero;
};
