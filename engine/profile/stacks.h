/* Interned frames and stacks. A stack is its innermost frame and the stack of its caller. */
#pragma once

#include "engine/profile/modules.h"

/* What the loader finds out about a frame. */
struct naming {
    struct text *dso, *symbol;
    uint64_t dso_id, symbol_id; /* copies, which spare a query two cache misses a cell */
    uint8_t gap;                /* enum gap */
    bool is_idle;               /* in the kernel's idle loop */
};

/* The first three members are the key. */
struct frame {
    uint64_t offset; /* in the module's file; an address where there is no file */
    uint32_t module;
    uint32_t zero;
    struct naming naming;
    uint8_t kind; /* enum code_kind */
    bool named;   /* the loader has answered */
};

/* The key repeats the frame's, so that a known stack costs one lookup a level. */
struct stack {
    uint64_t offset;
    uint32_t module;
    uint32_t caller; /* 0 for the outermost */
    uint32_t frame;
};

#define STACK_KEY_SIZE offsetof(struct stack, frame)

struct stacks {
    struct table frames, stacks;
    struct modules *modules;
    GPtrArray *with_unnamed; /* modules that have frames for the loader */
    struct text *placeholder;
};

void stacks_init(struct stacks *stacks, struct modules *modules);
void stacks_destroy(struct stacks *stacks);
/* For a key that is not there yet. `witness` has the module mapped. */
uint32_t stacks_add(struct stacks *stacks, const struct stack *key, const struct witness *witness);
/* Keeps the marked stacks with their callers, and marks the modules that those need. */
void stacks_sweep(struct stacks *stacks, bool *keep, bool *used_modules);
void naming_release(struct naming *naming);
/* Takes over the texts, and releases those that were there. */
void frame_set_naming(struct frame *frame, struct naming naming);

static inline const struct stack *stacks_at(const struct stacks *stacks, uint32_t id)
{
    return table_at(&stacks->stacks, id);
}

static inline struct frame *stacks_frame(const struct stacks *stacks, uint32_t id)
{
    return table_at(&stacks->frames, id);
}
