/*
 * What viewer asks of a language runtime. Each is one folder here and one entry in types.c.
 *
 * A runtime is known by its file, such as libjvm.so. That is examined once, which gives a *build*:
 * the offsets and addresses that hold for every process that runs it. Each such process then gets
 * an *instance*, which keeps the names that have been read from its memory. Only examine() runs on
 * a worker; the rest runs on the aggregation thread, which must open no file.
 */
#pragma once

#include "engine/base/error.h"
#include "engine/model/runtime_function.h"
#include "engine/model/walk.h"
#include "engine/runtimes/memory.h"
#include "symbols/exports.h"
#include "symbols/unwind.h"

struct maps;

/* What is known of one sample. */
struct runtime_sample {
    struct memory *memory;
    struct maps *maps; /* the process's code */
    uint64_t time;
    /*
     * What the memory gives from now on is no older than this, so a check that is made now holds
     * for all samples up to then. A read may move it on.
     */
    const uint64_t *memory_time;
    int32_t pid, tid;
    bool wants_callers;    /* else only the innermost of the runtime's frames is used */
    bool is_in_kernel;     /* the native frames then end at the call that went there */
    bool is_off_cpu;       /* the thread is leaving its CPU, or was found asleep */
    bool was_found_asleep; /* by a scan or a sweep; it has no walk, and may have woken since */

    /*
     * The user frames, at least one. Where there were no registers to unwind from, or no callers
     * are wanted and the runtime does not read stacks, `stack` is NULL and they have no pointers.
     */
    const struct trace *native;
    const struct unwind_input *stack;

    const uint64_t *walk; /* what the walker collected at that instant, or NULL */
    size_t walk_count;
};

struct runtime_frame {
    const struct runtime_function *function; /* must last until the instance's next sample */
    int line;                                /* 0 when it is not known */
    /*
     * How many of the native frames are further in. They include the one that runs it, so this is 0
     * only for a frame that names what the kernel is doing. It never falls along the list.
     */
    uint32_t callees;
};

/* Innermost first. */
struct runtime_frames {
    struct runtime_frame *at;
    size_t count, capacity;
    bool is_cut; /* outer ones are missing */
};

struct runtime_type {
    const char *name;              /* as users know it, for notes */
    const char *const *file_names; /* patterns for the file's last name; the list ends with NULL */
    const char
        *telltale; /* starts the names of its busiest functions, in a file of any name; or NULL */
    const struct walker *walker; /* or NULL */
    /* The same walker for viewer itself to run, where it has no stack to read instead. Or NULL. */
    void (*run_walker)(struct walk *walk);
    bool reads_stacks;   /* it finds frames in the copy of the stack, unless a walker runs */
    bool generates_code; /* so anonymous code in its processes is machinery */

    /*
     * Whether a function of the file only does the work of the frame that it runs. The garbage
     * collector does not, nor does a library that is linked in. `symbol` is NULL if there is none.
     */
    bool (*is_machinery)(const char *symbol);

    /*
     * Returns the build. For a file that turns out not to hold the runtime it returns NULL, and for
     * a version that it cannot read it also sets the error, which becomes a note.
     */
    void *(*examine)(const struct elf_file *file, struct error *error);
    void (*free_build)(void *build);

    /*
     * Returns an instance, and fills in the words of the walker's settings. `bias` is what the
     * file's addresses are moved by. The process may not have set its runtime up yet. This must be
     * cheap, since it is done for idle processes too. The build outlives the instance.
     */
    void *(*attach)(const void *build, uint64_t bias, struct walk_settings *settings);
    void (*detach)(void *instance);

    /* May be NULL. Why the instance's process has no frames after all, for a note; or NULL. */
    const struct error *(*trouble)(const void *instance);

    /* May be NULL. See amend_rule in struct unwind_input. The sample has no `native` yet. */
    void (*amend_rule)(void *instance, const struct runtime_sample *sample,
                       const struct frame_state *frame, struct rule *rule);
    /*
     * Adds the sample's frames, if it has any. Machinery is charged to the next frame outwards, so
     * one that is there but cannot be named must be added all the same, as "[unknown]". What the
     * instance keeps must stay bounded.
     */
    void (*list_frames)(void *instance, const struct runtime_sample *sample,
                        struct runtime_frames *frames);
};

/* The list ends with NULL. */
extern const struct runtime_type *const runtime_types[];

/* Adds a frame at the outer end. False when there is no room, which marks the list as cut. */
static inline bool runtime_frames_add(struct runtime_frames *frames,
                                      const struct runtime_function *function, int line,
                                      size_t callees)
{
    if (frames->count == frames->capacity) {
        frames->is_cut = true;
        return false;
    }
    frames->at[frames->count++] = (struct runtime_frame){function, line, (uint32_t)callees};
    return true;
}
