/* A file that may hold a runtime. A worker examines it once, and then loads its walker. */
#pragma once

#include "engine/runtimes/runtimes.h"

enum file_state { FILE_UNTOUCHED, FILE_EXAMINING, FILE_EXAMINED };
enum walker_state { WALKER_NONE, WALKER_LOADING, WALKER_LOADED, WALKER_REFUSED };

struct runtime_file {
    struct job job;
    struct runtimes *runtimes;
    void (*on_progress)(
        struct runtimes *runtimes); /* it has a build, or its walker's fate is known */
    const struct runtime_type *type;
    struct module *module;
    enum file_state state;
    enum walker_state walker;
    uint64_t tried_by; /* the serial of the last process through which it was sought */
    bool has_samples, is_approximated;

    /* The worker's, while it has the job. */
    struct process_ref process_ref;
    struct elf_file *elf; /* its headers; NULL when it was not found */
    void *build;
    bool has_loaded_walker;
    struct error error; /* why there is no build, or no walker */
};

/* Frees a struct runtime_file that the worker does not have, with its build. */
void runtime_file_free(void *pointer);
/*
 * Has the file examined, unless that has been done. Each process gets one try at a file that others
 * could not lead to. Returns whether this is such a try.
 */
bool runtime_file_examine(struct runtime_file *file, const struct thread *thread,
                          const struct mapping *mapping);
/*
 * What a mapping moves an examined file's addresses by. False if it is not of the file's code, or,
 * without `takes_part`, not of a whole segment.
 */
bool runtime_file_bias(const struct runtime_file *file, const struct mapping *mapping,
                       bool takes_part, uint64_t *bias);
