/* The walker of the workload `chain`. Its one setting is where the head of a thread's list is. */
#pragma once

#include "engine/model/walk.h"
#include "tests/workloads/chain.h"

/* The words of a walk. The values of the list come last. */
enum { WORD_PC, WORD_SP, WORD_TID, WORD_MEMO, WORD_VALUES };

static inline bool chain_start(struct walk *walk)
{
    walk_add(walk, walk->pc);
    walk_add(walk, walk->sp);
    walk_add(walk, walk->tid);
    walk_add(walk, walk->memo);
    walk->memo = walk->tid;
    return walk_read(walk, walk->thread_pointer + walk->settings.words[0], walk->state, 8);
}

static inline bool chain_step(struct walk *walk)
{
    struct link link;
    if (!walk_read(walk, walk->state[0], &link, sizeof link))
        return false;
    walk->state[0] = (uint64_t)link.next;
    return walk_add(walk, link.value) && link.next && walk->wants_callers;
}
