/*
 * The second step of a stack (see trace.h): from the parts that unwinding gives, it puts together
 * the one list of frames that is to be shown. Every edit of a stack belongs here.
 */
#pragma once

#include "engine/names/unwinder.h"
#include "engine/runtimes/runtimes.h"

/* What unwinding gives for one sample. */
struct unwound {
    enum mode mode; /* user or kernel */
    uint64_t ip;
    const uint64_t *kernel; /* the kernel's own chain: the pc, then return addresses */
    size_t kernel_depth;
    struct unwind_input input;
    struct trace user;
    uint32_t user_path; /* the known_path that stands for the callers in `user`, or 0 */
};

/* Frames of one kind that follow each other, innermost first. The addresses are borrowed. */
struct segment {
    const uint64_t *addresses;
    uint32_t count; /* at least 1 */
    uint32_t path;  /* a known_path that stands for these frames and all further out, or 0 */
    enum mode mode;
    bool has_return_addresses; /* which lie one byte past their frame's call */
};

enum { MAX_SEGMENTS = 8 };

/* Innermost first. The first segment is the sample's own frame, alone. */
struct frame_list {
    struct segment segments[MAX_SEGMENTS];
    size_t count;
    bool is_cut; /* outer frames are missing */

    /*
     * A runtime's frames, if there are any, go among the `user` frames. Those that are callers are
     * then further out than all the segments, and in none of them.
     */
    struct runtime_frames runtime;
    const struct trace *user;
};

/* A sample of a process that has a runtime, as runtimes_prepare() gives it. */
struct hosted {
    struct runtime *runtime;
    struct runtime_sample sample;
    struct runtime_frame *room; /* for `capacity` frames */
    size_t capacity;
};

/*
 * Fills in `list`, which borrows from `unwound`. It may edit the user part, which then is as the
 * list has it. `lookup` is for the sample's thread. `hosted` is NULL unless there is a runtime.
 */
void splice_frames(struct unwound *unwound, struct rule_lookup *lookup, struct hosted *hosted,
                   struct frame_list *list);
