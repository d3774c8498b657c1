/* Reads files on a thread of its own, so that a huge one stalls neither samples nor keys. */
#pragma once

#include "engine/base/worker.h"
#include "engine/names/downloads.h"
#include "engine/names/helper_note.h"
#include "engine/names/resolver.h"

struct loader {
    struct stacks *stacks;
    struct downloads *downloads;
    struct resolver *resolver; /* the worker's */
    struct worker *worker;
    struct mailbox done; /* for the jobs of the other workers too */
    size_t load_jobs;
    /* Hears of each frame that gets a function's name. May be NULL. */
    void (*on_name)(void *listener, struct module *module, const char *symbol);
    void *listener;
    uint64_t kernel_changes;        /* how often kernel modules have come or gone */
    struct text *lacks_split_dwarf; /* the name of the first module that does, or NULL */
    struct helper_note helper_note;
    atomic_bool stopping;
};

/* Some work on one module. The first member of a larger structure, which is freed after `apply`. */
struct load_job {
    struct job job;
    void (*work)(struct load_job *load_job, struct resolver *resolver); /* skipped when stopping */
    void (*apply)(struct load_job *load_job, bool module_lives);
    bool wants_debug_file; /* set by `work` */

    struct loader *loader;
    struct module_ref module_ref;
    struct build_id build_id; /* of the file that was opened, if one was */
    const char *trouble;      /* see binary_trouble() */
    bool opened, lacks_split_unit;
};

void loader_init(struct loader *loader, struct stacks *stacks, const struct source *source);
/* False when it is stuck in a file: then it lives on, and so must all that load_jobs point to. */
bool loader_destroy(struct loader *loader);

/* Starts the helper process, so that it is ready by the time that there is work for it. */
void loader_prepare(struct loader *loader, bool will_disassemble);
void loader_send(struct loader *loader, struct module *module, struct load_job *load_job);
/* Sends off the frames that wait for names or lines. Without `all`, only those whose file might be
 * gone later.
 */
void loader_request(struct loader *loader, bool all);
/* Tells of a failure of the helper process. loader_add_notes() does that too. */
void loader_add_helper_note(const struct loader *loader, GArray *notes);
/* Tells of downloads, and of files that were sought in vain. */
void loader_add_notes(const struct loader *loader, GArray *notes);
/* Takes over modules that nothing refers to any more, and frees them. */
void loader_discard(struct loader *loader, GPtrArray *modules);
