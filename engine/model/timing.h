/*
 * Waits and system calls are too many to send one by one, so BPF programs time them in the kernel
 * and send sums. Counts and times are exact, and only stacks are sampled. The programs state facts,
 * and the trackers say what those mean. This file is compiled for both, and uses nothing of libc.
 */
#pragma once

#include <stdint.h>

enum timed {
    TIMED_SYSCALL,
    TIMED_RUNNING,
    TIMED_BLOCKED,   /* from leaving the CPU until the wake-up */
    TIMED_RUNNABLE,  /* from a wake-up or a preemption until it runs */
    TIMED_THROTTLED, /* the same, where its cgroup had used up its quota */
};

/* Which system calls count. */
enum call_choice {
    CALLS_ALL,
    CALLS_ON_FILES,
    CALLS_REPLIES, /* those that end the waiting for a peer, each with all the time since its
                      request */
};

/* An id from FIRST_OBJECT on has a description, which is sent before anything that refers to it. */
enum {
    OBJECT_NONE,
    OBJECT_TIMER,
    OBJECT_DISK,
    OBJECT_NETWORK,
    OBJECT_INTERRUPT,
    OBJECT_IDLE, /* the CPU's idle task */
    FIRST_OBJECT = 16,
};

enum timing_flag {
    TIMING_32_BIT = 1,       /* the system call's number is a 32-bit program's */
    TIMING_IO_WAIT = 2,      /* the kernel counts the wait as one for I/O */
    TIMING_IN_FAULT = 4,     /* the thread waited in a page fault */
    TIMING_SIGNALLED = 8,    /* the waker was sending a signal */
    TIMING_STOPPED = 16,     /* by a signal, a debugger or the freezer */
    TIMING_KERNEL_LOCK = 32, /* it waited for one of the kernel's own locks */
    TIMING_KERNEL_IDLE = 64, /* a kernel thread had no work */
    /* A system call's sum counts both its entries and its returns, unless it has one of these. */
    TIMING_ENTRY_ONLY = 1 << 13,  /* it has not returned, and may never; it has no time */
    TIMING_RETURN_ONLY = 1 << 14, /* its entry has been counted, or was not seen */
    TIMING_UNTIMED = 1 << 15,     /* its entry was not seen, so it has no time */
};

enum { NO_SYSCALL = -1 };

/* What the occurrences of one sum have in common. They are all one thread's. */
struct timing_key {
    uint64_t object; /* what it worked or waited on */
    uint64_t waker;  /* who ended a wait; for a thread that was runnable, who ran instead */
    uint32_t site;   /* stands for the place in the code: a hash that is never 0 */
    int16_t syscall;
    uint16_t error; /* the errno of a call that failed */
    uint16_t cpu;
    uint16_t flags; /* enum timing_flag */
    uint8_t timed;  /* enum timed */
    uint8_t bucket; /* of the duration: four to each doubling */
    uint16_t zero;
};

/* Times are nanoseconds. */
struct timing_sum {
    struct timing_key key;
    uint64_t count, time, longest;
    uint64_t bytes; /* that the calls moved */
};

enum timing_message {
    /*
     * Sums of occurrences that have ended. If the record has a stack, that is the last sum's. A
     * wait that began before the latest sweep is a message by itself.
     */
    MESSAGE_SUMS,
    /*
     * One sum of one occurrence, from a sweep: the thread has been in this state for `time`, and
     * still is. A `waker` is the thread that is expected to end it, such as a mutex's owner.
     */
    MESSAGE_ONGOING,
    /*
     * One sum, in a record of the waker and with its stack. The key and the time are those of the
     * wait that it ends, but `waker` is the thread that is woken.
     */
    MESSAGE_WAKEUP,
    /* An object_description. */
    MESSAGE_OBJECT,
    /* One sum that counts for nothing. The stack is its site's, read while the thread slept. */
    MESSAGE_SITE,
};

enum { MOST_TIMING_SUMS = 64 };

/* The raw data of a RECORD_TIMING: this, and then the sums or the description. */
struct timing_header {
    uint8_t message; /* enum timing_message */
    /*
     * The stack was drawn in proportion to time, and stands for its site until the next such.
     * Otherwise it was taken for a rare occurrence, and stands for others only if nothing else
     * does.
     */
    uint8_t is_drawn;
    uint16_t count;    /* of sums */
    uint32_t is_alone; /* it is one occurrence, which ended at the time of the record */
};

enum object_kind {
    OBJECT_IS_THREAD,
    OBJECT_IS_FILE,
    OBJECT_IS_PATH, /* a system call's argument */
    OBJECT_IS_SOCKET,
    OBJECT_IS_UNIX_SOCKET,
    OBJECT_IS_PIPE,
    OBJECT_IS_OTHER_DESCRIPTOR,
    OBJECT_IS_ADDRESS,        /* of a lock, in the process of the record */
    OBJECT_IS_SHARED_ADDRESS, /* the same, where its relatives may use it too */
    OBJECT_IS_DEVICE,
    OBJECT_IS_CGROUP,
};

/* An object as it was when it was used. The same id always has the same description. */
struct object_description {
    uint64_t id;
    uint32_t kind;    /* enum object_kind */
    uint32_t size;    /* of what follows, which depends on the kind; a thread's is its name */
    int32_t pid, tid; /* of a thread, in viewer's namespace */
    uint64_t number;  /* see object_facts.h */
};
