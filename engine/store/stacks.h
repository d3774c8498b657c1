/* Interned frames and stacks. A stack is its innermost frame and the stack of its caller. */
#pragma once

#include "engine/base/number.h"
#include "engine/store/modules.h"
#include "engine/store/tasks.h"

/* What the loader finds out about a frame. */
struct naming {
    struct text *dso, *symbol;
    uint64_t dso_id, symbol_id; /* copies, which spare a query two cache misses a cell */
    uint64_t function;          /* tells apart functions of the same name */
    uint64_t address;           /* as the file has it */
    uint8_t failure;            /* enum name_failure */
    bool is_entry;              /* where a thread or a program starts */
    bool is_idle;               /* in the kernel's idle loop */
};

/* A frame's own line, then the line that it was inlined at, and so on outwards. */
struct frame_lines {
    size_t count;
    struct frame_line at[];
};

/* Where a frame is. */
struct frame_key {
    uint64_t offset;
    uint64_t module;
};

/* The first three members are the key. */
struct frame {
    uint64_t offset; /* in the module's file; an address where there is no file */
    uint32_t module;
    uint32_t zero;
    uint32_t rule; /* the unwinder's id, or 0 */
    uint8_t kind;  /* enum code_kind */
    bool named;    /* the loader has answered */
    bool lines_asked;
    struct naming naming;
    struct frame_lines *lines; /* NULL when there are none, or none yet */
};

#define FRAME_KEY_SIZE offsetof(struct frame, rule)

/* The first two members are the key. */
struct stack {
    uint32_t frame;
    uint32_t caller; /* a lower id than its own; 0 for the outermost */
    uint32_t outer; /* in a cut stack, its second frame from the outside, or its only one; else 0 */
};

/* The caller of a stack whose outer part is missing. It has no frame. */
enum { STACK_CUT = 1 };

enum stack_label { LABEL_ALREADY_ASLEEP, LABEL_NO_STACK };

#define STACK_KEY_SIZE offsetof(struct stack, outer)

struct stacks {
    struct table frames, stacks;
    struct modules *modules;
    GPtrArray *waiting; /* modules that have frames for the loader */
    uint64_t renames, compactions;
    struct text *placeholder, *cut_label, *thinned_label;
};

void stacks_init(struct stacks *stacks, struct modules *modules);
void stacks_destroy(struct stacks *stacks);
/* For a key that is not there yet. `thread` has the module mapped, by `mapping` if that is not
 * NULL. */
uint32_t stacks_add_frame(struct stacks *stacks, const struct frame_key *key,
                          const struct thread *thread, const struct mapping *mapping);
/* The stack of `frame` when called from `caller`. */
uint32_t stacks_push(struct stacks *stacks, uint32_t caller, uint32_t frame);
/* A frame that is known by its names alone. An address of 0 stands for the whole function. */
uint32_t stacks_named_frame(struct stacks *stacks, const char *dso, const char *symbol,
                            uint64_t address, enum code_kind kind);
/* To the marked stacks and frames, adds the callers, frames and modules that they need. */
void stacks_mark(const struct stacks *stacks, uint32_t *marked_stacks, uint32_t *marked_frames,
                 bool *marked_modules);
/* Gives stacks and frames their new ids, as table_compact() does. */
void stacks_compact(struct stacks *stacks, const uint32_t *stack_ids, const uint32_t *frame_ids);
void naming_release(struct naming *naming);
/* Takes over the texts, and releases those that were there. */
void frame_set_naming(struct frame *frame, struct naming naming);
struct frame_lines *frame_lines_new(size_t count);
/* Both accept NULL. */
struct frame_lines *frame_lines_copy(const struct frame_lines *lines);
void frame_lines_free(struct frame_lines *lines);
void frame_release(void *frame);
/* Lines are read only for the frames that a query needs them for. */
void stacks_want_lines(struct stacks *stacks, uint32_t id);
/* Has all of a module's frames looked up again. */
void stacks_rename(struct stacks *stacks, struct module *module);

static inline struct frame_key frame_key_in(const struct mapping *mapping, uint64_t address)
{
    return (struct frame_key){address - mapping->start + mapping->offset, mapping->module};
}

static inline uint32_t stacks_intern_frame(struct stacks *stacks, const struct frame_key *key,
                                           const struct thread *thread,
                                           const struct mapping *mapping)
{
    return table_find(&stacks->frames, key, FRAME_KEY_SIZE)
               ?: stacks_add_frame(stacks, key, thread, mapping);
}

static inline const struct stack *stacks_at(const struct stacks *stacks, uint32_t id)
{
    return table_at(&stacks->stacks, id);
}

static inline struct frame *stacks_frame(const struct stacks *stacks, uint32_t id)
{
    return table_at(&stacks->frames, id);
}

/* Frame pointers give out in the C library's start-up code. Nothing of interest is missing then. */
static inline bool stacks_is_cut(const struct stacks *stacks, uint32_t id)
{
    uint32_t outer = stacks_at(stacks, id)->outer;
    for (uint32_t at = outer; at > STACK_CUT; at = stacks_at(stacks, at)->caller)
        if (stacks_frame(stacks, stacks_at(stacks, at)->frame)->naming.is_entry)
            return false;
    return outer || id == STACK_CUT;
}
