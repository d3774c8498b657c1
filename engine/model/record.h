/*
 * What a source tells the engine. Records arrive in time order; one that comes late is counted at
 * the time that the engine has reached. The kernel's many layouts end at the decoder.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "symbols/elf_file.h"

/* Room for any record: the kernel's are below 64 KiB, and ours add a few fields. */
#define RECORD_MAX_SIZE ((size_t)65536 + 256)

enum record_type {
    RECORD_SAMPLE,
    RECORD_CPU_TIME,     /* a sample_record: the task has run for `period` nanoseconds */
    RECORD_SWITCH_STACK, /* a sample_record: the stack of a thread that is about to switch out */
    RECORD_SLEEPER,      /* a sample_record: the stack of a thread that was found asleep */
    RECORD_SWITCH,       /* a count_record */
    RECORD_TIMING,       /* a sample_record, whose raw data is a message of timing.h */
    RECORD_BRIEF,        /* a sample_record that is not counted, but tells its event's tracker */
    RECORD_WALK,         /* belongs to the next record, which is a sample_record */
    RECORD_MAP,
    RECORD_FORK,
    RECORD_EXEC,   /* a task_record */
    RECORD_RENAME, /* a task_record */
    RECORD_FOUND,  /* a task_record: a thread that was there already */
    RECORD_EXIT,
    RECORD_PROCESS,     /* see process_record.h */
    RECORD_SCANNED,     /* a count_record: threads not seen since a scan of /proc began are gone */
    RECORD_KERNEL_CODE, /* a BPF program came or went */
    RECORD_KERNEL_CHANGED, /* kernel modules did */
    RECORD_EVENTS_CHANGED, /* the source's `next` describes the events from here on */
    RECORD_TOPIC,  /* a count_record: the events of a topic start or stop, for its process */
    RECORD_WATCH,  /* a count_record: other calls of allocators are probed from its time on */
    RECORD_SLOWED, /* a count_record: the default rate has changed */

    RECORD_GAP,       /* a count_record: records may be missing from its time on */
    RECORD_LOST,      /* a count_record: records were dropped in the open slice's gaps */
    RECORD_UNWATCHED, /* a count_record: some events did not run for a while */
    RECORD_THROTTLE,
    RECORD_LOAD,
    RECORD_MACHINE, /* see machine_state.h */
    RECORD_COST,    /* see overhead.h */
    RECORD_NOTE,
    RECORD_PART, /* a part_record */
    RECORD_TICK, /* everything before this time has been sent */
    RECORD_END,  /* the last record; a count_record */
};

enum { CPU_UNKNOWN = 8191 };

enum ending { ENDING_NONE, ENDING_STOPPED, ENDING_TARGET_EXITED };

enum switch_kind {
    SWITCH_IN,
    SWITCH_BLOCKED,
    SWITCH_PREEMPTED,
    SWITCH_FOUND_ASLEEP,
    SWITCH_FOUND_RUNNING
};

struct record {
    uint32_t size; /* of the whole record, a multiple of 8 */
    uint16_t type;
    uint16_t cpu;
    uint64_t time;
    int32_t pid, tid; /* 0: idle, or in another PID namespace; -1: already reaped */
};

enum mode { MODE_USER, MODE_KERNEL, MODE_OTHER /* a guest or the hypervisor */ };

/* A tracepoint's raw data follows, padded to 8 bytes, and then the stack. */
struct sample_record {
    struct record head;
    uint64_t ip, period;
    uint16_t event;
    uint8_t mode;
    bool has_stack : 1;
    bool has_stack_top : 1; /* no stack was asked for, but a runtime needs its innermost part */
    uint32_t raw_size;
};

struct sampled_stack {
    uint64_t register_mask; /* in the kernel's numbering */
    uint16_t kernel_depth, user_depth;
    uint16_t copy_size;
    uint8_t register_count;
    bool is_32_bit;
    /* If not NULL, the copy is there and not in `words`. That lasts as long as the record is
     * queued. */
    const void *lent_copy;
    uint64_t words[]; /* the kernel's chain, the user's, the registers, and the copy of the stack */
};

/* What a runtime's walker has collected; see walk.h. */
struct walk_record {
    struct record head;
    uint32_t tag, count;
    uint64_t words[];
};

struct map_record {
    struct record head;
    uint64_t start, length, offset;
    uint64_t inode;
    uint64_t mapped_at; /* nanoseconds since 1970, or 0 */
    struct build_id build_id;
    char path[];
};

struct code_record {
    struct record head;
    uint64_t start, length;
    char name[]; /* empty when the code is gone */
};

struct fork_record {
    struct record head;
    int32_t parent_pid, parent_tid;
};

struct task_record {
    struct record head;
    uint64_t born;  /* of a found process, on CLOCK_BOOTTIME; or 0 */
    int32_t parent; /* likewise */
    char name[];
};

/* Event numbers that are no index into a source's events. */
enum {
    NO_EVENT = UINT16_MAX, /* records of tasks and mappings */
    ANY_EVENT = UINT16_MAX - 1,
    SWITCH_EVENT = UINT16_MAX - 2,      /* switches, and their stacks */
    CGROUP_MOVE_EVENT = UINT16_MAX - 3, /* its samples do not go beyond the reader */
};

/* A record with one number. Each type reads it under a name of its own. */
struct count_record {
    struct record head;
    union {
        uint64_t count;       /* RECORD_LOST: of records */
        uint64_t switch_kind; /* RECORD_SWITCH: an enum switch_kind */
        uint64_t scan_start;  /* RECORD_SCANNED: a time */
        uint64_t slowdown;    /* RECORD_SLOWED: what the rate is divided by from now on */
        uint64_t starts;      /* RECORD_TOPIC: 1 or 0; `event` is the topic */
        uint64_t watch;       /* RECORD_WATCH: an enum watch_level */
        uint64_t gap_end;     /* RECORD_GAP: a time */
        uint64_t duration;    /* RECORD_UNWATCHED: nanoseconds */
        uint64_t ending;      /* RECORD_END: an enum ending */
    };
    uint16_t event; /* whose records were lost; NO_EVENT when none were samples */
};

/* How one CPU spent the time since its last load record, in clock ticks. */
struct load {
    uint64_t user, kernel, idle, stolen;
};

struct load_record {
    struct record head;
    struct load load;
};

/* Something that only its source can apply to the profile, which the engine has it do. */
struct part_record {
    struct record head;
    void *part;
};

/* Three strings in a row: a word or two for the header, what happened, and the remedy. */
struct note_record {
    struct record head;
    char strings[];
};

/* Builders write into a buffer of RECORD_MAX_SIZE bytes. */

/* Zeroes `size` bytes, fills in the head, and returns the buffer. */
void *record_start(void *buffer, size_t size, struct record head);
/* Appends `count` strings at `at`, the record's flexible member. Very long ones are cut. */
void record_add_strings(struct record *record, char *at, const char *const strings[], size_t count);
/* Builds a task_record with this name, whose birth and parent are not known. */
void record_task(void *buffer, struct record head, const char *name);
/* Builds a count_record. What `count` means depends on the type in `head`. */
void record_count(void *buffer, struct record head, uint64_t count, uint16_t event);
/* Builds a RECORD_NOTE, without a time. */
void record_note(void *buffer, const char *brief, const char *text, const char *remedy);

/* Rounds a size up to the 8 bytes that records are aligned to. */
static inline uint32_t record_align(size_t size)
{
    return (uint32_t)(size + 7) & ~UINT32_C(7);
}

/* The stack that follows the raw data. The sample must have a stack, or the top of one. */
static inline const struct sampled_stack *sample_stack(const struct sample_record *sample)
{
    return (const void *)((const char *)(sample + 1) + record_align(sample->raw_size));
}

/* The `user_depth` addresses that the kernel found in user code, innermost first. */
static inline const uint64_t *sampled_user_chain(const struct sampled_stack *stack)
{
    return stack->words + stack->kernel_depth;
}

/* The `register_count` user registers, in the order of the bits of `register_mask`. */
static inline const uint64_t *sampled_registers(const struct sampled_stack *stack)
{
    return sampled_user_chain(stack) + stack->user_depth;
}

/* The `copy_size` bytes of the user's stack, from the stack pointer upwards. */
static inline const void *sampled_copy(const struct sampled_stack *stack)
{
    return stack->lent_copy ?: sampled_registers(stack) + stack->register_count;
}

/* Whether the record is a sample whose copy of the stack has been left in the kernel's ring. */
static inline bool record_has_lent_copy(const struct record *record)
{
    const struct sample_record *sample = (const void *)record;
    return record->type == RECORD_SAMPLE && sample->has_stack && sample_stack(sample)->lent_copy;
}
