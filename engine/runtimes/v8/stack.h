/* Goes through the frames of generated code in a sample, from its copy of the stack or its walk. */
#pragma once

#include "engine/runtimes/runtime.h"
#include "engine/runtimes/v8/build.h"
#include "engine/runtimes/v8/walk.h"

enum v8_origin {
    V8_NATIVE,
    V8_EMBEDDED, /* the builtins in V8's file, wherever they are mapped */
    V8_ANONYMOUS,
};

struct v8_frame {
    struct v8_slots slots; /* a return address is given less one */
    uint64_t closure;      /* 0 when it was not in the copy */
    bool has_slots;        /* else only the pc is known */
    bool is_innermost;     /* so the slots may be its caller's, or not be filled in yet */
    size_t callees;        /* see struct runtime_frame */
};

struct v8_stack {
    const struct runtime_sample *sample;
    const struct v8_build *build;
    uint32_t module; /* of V8's file */
    uint64_t sp;
    uint64_t top[1 + V8_TOP_WORDS]; /* the link register, then the innermost words; 0 if unknown */
    const struct v8_slots *walked;
    size_t walked_count, next_walked, next_native;
};

/* False when the sample has nothing to find frames in. */
bool v8_stack_init(struct v8_stack *stack, const struct runtime_sample *sample,
                   const struct v8_build *build, uint64_t bias);
/* Gives the next frame outwards. False at the end. */
bool v8_stack_next(struct v8_stack *stack, struct v8_frame *frame);
enum v8_origin v8_stack_origin(const struct v8_stack *stack, uint64_t pc);
