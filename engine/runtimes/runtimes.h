/* Finds the processes that have a language runtime, and keeps an instance for each (runtime.h). */
#pragma once

#include "engine/model/source.h"
#include "engine/runtimes/memory_cache.h"
#include "engine/runtimes/runtime.h"
#include "engine/store/stacks.h"

struct runtimes {
    struct source *source; /* NULL while runtimes are not followed */
    struct stacks *stacks;
    struct tasks *tasks;
    struct worker *worker;
    struct mailbox done;
    struct memory_reader reader;
    GPtrArray *files;     /* struct runtime_file */
    GPtrArray *processes; /* struct runtime */
    const struct runtime_type
        *refused_type; /* of the first process that may not be read; or NULL */
    int32_t refused_pid;
    struct walk_record *walk; /* for the next record, unless its size is 0; or NULL */
    bool is_stopping;
};

/* What a process has of a runtime. */
struct runtime {
    int32_t pid;
    uint64_t process_serial;
    GArray *candidates; /* its mappings of such files, until one of them holds a runtime */

    const struct runtime_type *type; /* NULL until then, as is the next */
    void *instance;
    struct runtime_file *file;
    struct mapping mapping;
    struct walk_settings settings;
    bool is_walked;     /* the source has been given the settings */
    bool needs_sampler; /* its walker cannot run in the kernel, and its memory can be read */
    bool is_known_readable;
    struct memory_cache memory;
};

/* The walker of the runtime that a file of this name is likely to hold, or NULL. */
const struct walker *runtimes_walker_for(const char *file_name);

/* It follows no runtime until runtimes_follow(). */
void runtimes_init(struct runtimes *runtimes, struct stacks *stacks, struct tasks *tasks);
/* See worker_stop(). */
bool runtimes_destroy(struct runtimes *runtimes);
/* Call it before the first record, with a live source. */
void runtimes_follow(struct runtimes *runtimes, struct source *source);

/*
 * The module for a new mapping of the process's. Without a build-id each mapping of a file makes
 * another module, but a runtime that maps its own code again is still the same.
 */
uint32_t runtimes_module_for(const struct runtimes *runtimes, const struct process *process,
                             uint32_t module);
/* Looks whether a new mapping of the thread's is a runtime's file. */
void runtimes_note_mapping(struct runtimes *runtimes, const struct thread *thread,
                           const struct mapping *mapping);
/* Looks whether a function that has just been named gives away a runtime in a file of any name. */
void runtimes_note_name(struct runtimes *runtimes, struct module *module, const char *symbol);
/* Gives a new process the runtime of its parent. */
void runtimes_note_fork(struct runtimes *runtimes, const struct runtime *parent,
                        struct process *child);
/* Keeps a copy of the walk, for the record that comes next. */
void runtimes_note_walk(struct runtimes *runtimes, const struct walk_record *walk);

/*
 * The runtime of the sample's thread, whose process must have a `runtime`, with the sample's
 * memory, walk and ids filled in. NULL when its frames cannot be read. At the first sample of a
 * file it waits a moment for that to be examined.
 */
struct runtime *runtimes_prepare(struct runtimes *runtimes, const struct thread *thread,
                                 const struct record *record, struct runtime_sample *sample);

/* Call it after each record other than a walk. */
static inline void runtimes_forget_walk(struct runtimes *runtimes)
{
    if (runtimes->walk)
        runtimes->walk->head.size = 0;
}

/* Lets go of processes that have ended, and of memory that has not been read for a while. */
void runtimes_advance(struct runtimes *runtimes, uint64_t time);
/* Marks the modules that are in use, and forgets the files that no process has mapped. */
void runtimes_sweep(struct runtimes *runtimes, bool *mapped_modules);
/* Tells of runtimes that had samples and could not be read, or only in part. */
void runtimes_add_notes(const struct runtimes *runtimes, GArray *notes);
