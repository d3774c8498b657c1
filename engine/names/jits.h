/*
 * Names for generated code. A sample must get the name that its address had when it was taken, so
 * before counting one the engine catches up with the runtime's file, read by a helper thread.
 */
#pragma once

#include "engine/base/worker.h"
#include "engine/names/jit_table.h"
#include "engine/store/stacks.h"
#include "engine/store/tasks.h"

struct jits {
    struct stacks *stacks;
    struct worker *worker;
    struct mailbox done;
    GPtrArray *active;
    struct jit *kernel; /* BPF programs loaded during the run */
    size_t reads;       /* under way */
};

void jits_init(struct jits *jits, struct stacks *stacks);
/* See worker_stop(). */
bool jits_destroy(struct jits *jits);

/* Learns what it can from a new mapping: the process's jitdump, or which runtime it is. */
void jits_note_mapping(struct jits *jits, const struct thread *thread,
                       const struct map_record *map);
void jits_note_kernel_code(struct jits *jits, const struct code_record *code);

/* Fill in the module and offset of `key`. The second leaves ordinary kernel code alone. */
void jits_locate(struct jits *jits, const struct thread *thread, uint64_t address, uint64_t time,
                 struct frame_key *key);
void jits_locate_kernel(struct jits *jits, uint64_t address, struct frame_key *key);

/* Changes whenever what jits_locate_kernel() says can. */
uint64_t jits_kernel_version(const struct jits *jits);

/*
 * Names new frames. With `reread`, looks for names that came late, and lets go of dead processes.
 */
void jits_advance(struct jits *jits, const struct tasks *tasks, uint64_t time, bool reread);
void jits_mark_modules(const struct jits *jits, bool *used);
/* Gives the function of a frame, if its code is still where it was. */
bool jit_current_function(struct jit *jit, uint64_t offset, struct jit_entry *function);
