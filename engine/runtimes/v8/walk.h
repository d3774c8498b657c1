/*
 * Follows the frame pointers, and notes which function each frame has. The stack could be read from
 * its copy just as well. But the collector moves closures within milliseconds, while a
 * SharedFunctionInfo seldom moves, and has a cookie by which that shows.
 *
 * The result is the stack pointer, V8_TOP_WORDS from there up, and a struct v8_slots for each
 * frame. Those of native code mean nothing, and are told by their pc later.
 */
#pragma once

#include "engine/model/walk.h"

enum {
    V8_TOP_WORDS = 4,
    V8_FLAT_FUNCTIONS = 4, /* enough to get past those of builtins */
    V8_SCRIPT_ID = 64,
};

struct v8_settings {
    uint64_t function_shared, shared_script, shared_literal_id;
};

struct v8_state {
    uint64_t pc, fp, functions;
};

/* The words below a frame's pointer. */
struct v8_header {
    uint64_t bytecode_offset, bytecode; /* only in the interpreter's and in baseline code */
    uint64_t argument_count, function;
    uint64_t marker; /* a context, or twice the type of a frame that is no function's */
};

struct v8_slots {
    uint64_t pc, fp;
    uint32_t marker, bytecode_offset;
    uint64_t bytecode;
    uint64_t shared, cookie; /* 0 when they were not read */
};

_Static_assert(sizeof(struct v8_settings) <= WALK_SETTINGS_WORDS * sizeof(uint64_t), "too large");
_Static_assert(sizeof(struct v8_state) <= WALK_STATE_WORDS * sizeof(uint64_t), "too large");

/* Whether a word points to an object, which starts one byte before. */
static inline bool v8_is_object(uint64_t word)
{
    return (word & 7) == 1;
}

/* No two functions of an isolate have the same. `script_id` is the word as the script has it. */
static inline uint64_t v8_cookie(uint64_t script_id, uint32_t literal_id)
{
    return script_id ^ literal_id;
}

static inline bool v8_start(struct walk *walk)
{
    struct v8_state *state = (struct v8_state *)walk->state;
    uint64_t top[V8_TOP_WORDS] = {0};
    state->pc = walk->pc;
    state->fp = walk->fp;
    walk_read(walk, walk->sp, top, sizeof top);
    walk_add(walk, walk->sp);
    for (int i = 0; i < V8_TOP_WORDS; i++)
        walk_add(walk, top[i]);
    return true;
}

static inline bool v8_add_frame(struct walk *walk, const struct v8_header *header)
{
    const struct v8_settings *settings = (const struct v8_settings *)walk->settings.words;
    struct v8_state *state = (struct v8_state *)walk->state;
    uint64_t shared = 0, script = 0, script_id = 0;
    uint32_t literal_id = 0;
    if (v8_is_object(header->marker) && v8_is_object(header->function) &&
        walk_read(walk, header->function - 1 + settings->function_shared, &shared, 8) &&
        walk_read(walk, shared - 1 + settings->shared_script, &script, 8) &&
        walk_read(walk, shared - 1 + settings->shared_literal_id, &literal_id, 4) &&
        walk_read(walk, script - 1 + V8_SCRIPT_ID, &script_id, 8))
        state->functions++;
    else
        shared = 0;
    return walk_add(walk, state->pc) && walk_add(walk, state->fp) &&
           walk_add(walk, (uint32_t)header->marker | header->bytecode_offset >> 32 << 32) &&
           walk_add(walk, header->bytecode) && walk_add(walk, shared) &&
           walk_add(walk, v8_cookie(script_id, literal_id));
}

static inline bool v8_step(struct walk *walk)
{
    struct v8_state *state = (struct v8_state *)walk->state;
    struct {
        struct v8_header header;
        uint64_t fp, pc;
    } frame;
    if (!walk_read(walk, state->fp - sizeof frame.header, &frame, sizeof frame))
        return false;
    if (!v8_add_frame(walk, &frame.header))
        return false;
    bool rises = frame.fp > state->fp;
    state->pc = frame.pc;
    state->fp = frame.fp;
    return rises && (walk->wants_callers || state->functions < V8_FLAT_FUNCTIONS);
}
