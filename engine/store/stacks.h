/*
 * Interned frames and stacks. A stack is its innermost frame and the stack of its caller.
 *
 * A stack from a language runtime has the native frames and the runtime's, each of the latter just
 * outside the native frame that runs it. No view shows all of them. The native view leaves out the
 * runtime's frames, and the usual view the machinery that has a runtime's frame further out; see
 * stack_view.h.
 */
#pragma once

#include "engine/base/number.h"
#include "engine/model/runtime_function.h"
#include "engine/store/modules.h"
#include "engine/store/tasks.h"

/* What the loader finds out about a frame. */
struct naming {
    struct text *dso, *symbol;
    /* Copies, which spare a query two cache misses. A runtime's symbol_id takes in its path. */
    uint64_t dso_id, symbol_id;
    uint64_t function; /* tells apart functions of the same name */
    uint64_t address;  /* as the file has it; for CODE_RUNTIME, the function's first line */
    uint8_t failure;   /* enum name_failure */
    bool is_entry;     /* where a thread or a program starts */
    bool is_idle;      /* in the kernel's idle loop */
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
    bool is_machinery; /* an interpreter or its like, which works for the function that it runs */
    struct naming naming;
    struct frame_lines *lines; /* NULL when there are none, or none yet */
};

#define FRAME_KEY_SIZE offsetof(struct frame, rule)

/* The first two members are the key. */
struct stack {
    uint32_t frame;
    uint32_t caller; /* a lower id than its own; 0 for the outermost */
    /* In a cut stack, its second frame from the outside, or its only one; else 0. */
    uint32_t outer : 31;
    uint32_t has_runtime : 1; /* its own frame or a caller's is CODE_RUNTIME */
};

/* Callers that have no frame. */
enum {
    STACK_FLAT = 1, /* of the one runtime frame that a sample without a stack has as its callers */
    STACK_CUT,      /* of a stack whose outer part is missing */
};

enum stack_label { LABEL_ALREADY_ASLEEP, LABEL_NO_STACK, LABEL_NO_FAULT };

#define STACK_KEY_SIZE (2 * sizeof(uint32_t))

struct stacks {
    struct table frames, stacks;
    struct modules *modules;
    GPtrArray *waiting; /* modules that have frames for the loader */
    uint64_t renames, compactions;
    bool has_runtime; /* some stack has had a runtime's frame */
    struct text *placeholder, *cut_label, *thinned_label;
    bool has_asked_kernel_lines;
};

/* Starts with no frames, and with STACK_FLAT and STACK_CUT as the only stacks. It borrows
 * `modules`. */
void stacks_init(struct stacks *stacks, struct modules *modules);
/* Frees all frames and stacks, and drops their texts. */
void stacks_destroy(struct stacks *stacks);
/*
 * Adds a frame whose key is not there yet, and returns its id. It has a placeholder for a name
 * until the loader answers. `thread` has the module mapped, by `mapping` if that is not NULL.
 */
uint32_t stacks_add_frame(struct stacks *stacks, const struct frame_key *key,
                          const struct thread *thread, const struct mapping *mapping);
/*
 * Returns the id of the stack of `frame` when called from the stack `caller`, and adds it if it is
 * new. `caller` is 0 for an outermost frame, and STACK_CUT where the callers are missing.
 */
uint32_t stacks_push(struct stacks *stacks, uint32_t caller, uint32_t frame);
/*
 * Returns the id of a frame that is known by its names alone, and adds it if it is new. An address
 * of 0 stands for the whole function.
 */
uint32_t stacks_named_frame(struct stacks *stacks, const char *dso, const char *symbol,
                            uint64_t address, enum code_kind kind);
/*
 * Returns the id of the frame at a line of a runtime's function, and adds it if it is new. The line
 * is 0 when it is not known. Its module is the source file, which `thread` can reach; `thread` is
 * NULL for a frame from a saved profile. It always has one entry in `lines`, with the path.
 */
uint32_t stacks_runtime_frame(struct stacks *stacks, const struct runtime_function *function,
                              int line, const struct thread *thread);
/* Says that the module is a runtime's file, which decides anew which of its frames are machinery.
 */
void stacks_set_machinery(struct stacks *stacks, struct module *module,
                          bool (*is_machinery)(const char *symbol));
/* To the marked stacks and frames, adds the callers, frames and modules that they need. */
void stacks_mark(const struct stacks *stacks, uint32_t *marked_stacks, uint32_t *marked_frames,
                 bool *marked_modules);
/* Gives stacks and frames their new ids, as table_compact() does. */
void stacks_compact(struct stacks *stacks, const uint32_t *stack_ids, const uint32_t *frame_ids);
/* Drops its references to its texts. */
void naming_release(struct naming *naming);
/* Takes over the texts, and releases those that were there. */
void frame_set_naming(struct frame *frame, struct naming naming);
/* The same for the answer about a frame of `stacks`, which then counts as named. */
void stacks_name_frame(const struct stacks *stacks, struct frame *frame, struct naming naming);
/* Returns `count` zeroed lines. Free them with frame_lines_free(). */
struct frame_lines *frame_lines_new(size_t count);
/* Returns a copy with its own references to the texts, or NULL for NULL. */
struct frame_lines *frame_lines_copy(const struct frame_lines *lines);
/* Frees the lines and drops their texts. It accepts NULL. */
void frame_lines_free(struct frame_lines *lines);
/* Drops the names and lines of a struct frame that is leaving its table. */
void frame_release(void *frame);
/* Queues a frame for the loader to read its source lines, which is done only on demand. */
void stacks_want_lines(struct stacks *stacks, uint32_t id);
/* Has all of a module's frames looked up again. */
void stacks_rename(struct stacks *stacks, struct module *module);

/* How many functions the frame stands for: the one that holds it, and those inlined there. */
static inline size_t frame_level_count(const struct frame *frame)
{
    return frame->lines ? frame->lines->count : 1;
}

/* The key of the frame at an address within the mapping. */
static inline struct frame_key frame_key_in(const struct mapping *mapping, uint64_t address)
{
    return (struct frame_key){address - mapping->start + mapping->offset, mapping->module};
}

/* Returns the id of the frame with this key, and adds it with stacks_add_frame() if it is new. */
static inline uint32_t stacks_intern_frame(struct stacks *stacks, const struct frame_key *key,
                                           const struct thread *thread,
                                           const struct mapping *mapping)
{
    return table_find(&stacks->frames, key, FRAME_KEY_SIZE)
               ?: stacks_add_frame(stacks, key, thread, mapping);
}

/* The stack with this id, valid until the next is added. Id 0 has no frame and no caller. */
static inline const struct stack *stacks_at(const struct stacks *stacks, uint32_t id)
{
    return table_at(&stacks->stacks, id);
}

/* The frame with this id, valid until the next is added. */
static inline struct frame *stacks_frame(const struct stacks *stacks, uint32_t id)
{
    return table_at(&stacks->frames, id);
}

/*
 * Whether outer callers of the stack are missing. Frame pointers give out in the C library's
 * start-up code; nothing of interest is missing then, so that does not count.
 */
static inline bool stacks_is_cut(const struct stacks *stacks, uint32_t id)
{
    uint32_t outer = stacks_at(stacks, id)->outer;
    for (uint32_t at = outer; at > STACK_CUT; at = stacks_at(stacks, at)->caller)
        if (stacks_frame(stacks, stacks_at(stacks, at)->frame)->naming.is_entry)
            return false;
    return outer || id == STACK_CUT;
}
