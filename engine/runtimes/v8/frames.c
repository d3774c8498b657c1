/*
 * A frame has its closure, but by the time that is read the collector may have put another in its
 * place. So a name comes from the walker, which has looked at the instant, or else from the frame's
 * machine code or bytecode.
 */
#include "engine/runtimes/v8/frames.h"

#include "engine/runtimes/v8/code.h"
#include "engine/runtimes/v8/stack.h"

enum { MOST_CACHED_BYTES = 16 << 20, MOST_INTERPRETER_PCS = 32, DEEPEST_INLINING = 64 };

enum label { LABEL_UNKNOWN, LABEL_REGEXP, LABEL_WASM, LABEL_COUNT };

struct instance {
    struct v8_heap heap;
    uint64_t bias;
    bool has_caches; /* an idle process needs none of the rest */
    struct v8_functions functions;
    struct v8_codes codes;
    struct runtime_function *labels[LABEL_COUNT];
    /* The calls in builtins that have been seen to return to a frame with bytecode. */
    uint64_t interpreter_pcs[MOST_INTERPRETER_PCS];
    size_t interpreter_pc_count;
};

/* The work on one sample. */
struct listing {
    struct instance *instance;
    struct v8_stack stack;
    struct runtime_frames *frames;
    size_t callees;
};

void *v8_attach(const void *given, uint64_t bias, struct walk_settings *settings)
{
    const struct v8_build *build = given;
    const struct v8_settings own = {
        .function_shared = build->function_shared,
        .shared_script = build->shared_script,
        .shared_literal_id = build->shared_flags + sizeof(uint32_t),
    };
    memcpy(settings->words, &own, sizeof own);
    struct instance *instance = g_new0(struct instance, 1);
    instance->heap.build = build;
    instance->bias = bias;
    return instance;
}

static void drop_caches(struct instance *instance)
{
    if (!instance->has_caches)
        return;
    v8_codes_destroy(&instance->codes);
    v8_functions_destroy(&instance->functions);
    instance->has_caches = false;
}

static void prepare_caches(struct instance *instance)
{
    if (instance->functions.size + instance->codes.size > MOST_CACHED_BYTES)
        drop_caches(instance);
    if (instance->has_caches)
        return;
    v8_functions_init(&instance->functions, &instance->heap);
    v8_codes_init(&instance->codes, &instance->functions);
    instance->has_caches = true;
}

void v8_detach(void *pointer)
{
    struct instance *instance = pointer;
    drop_caches(instance);
    for (size_t i = 0; i < LABEL_COUNT; i++)
        runtime_function_free(instance->labels[i]);
    g_free(instance);
}

/* Several in a row become one. */
static void add_label(struct listing *listing, enum label label)
{
    static const char *const names[] = {
        [LABEL_UNKNOWN] = "[unknown]",
        [LABEL_REGEXP] = "[regular expression]",
        [LABEL_WASM] = "[WebAssembly]",
    };
    struct runtime_function **function = &listing->instance->labels[label];
    struct runtime_frames *frames = listing->frames;
    if (!*function)
        *function = runtime_function_new(names[label], "[javascript]", 0, 0);
    if (!frames->count || frames->at[frames->count - 1].function != *function)
        runtime_frames_add(frames, *function, 0, listing->callees);
}

/* `function` may be NULL. A builtin works for its caller, and is left out. */
static void add_function(struct listing *listing, const struct v8_function *function,
                         int32_t position)
{
    if (!function)
        add_label(listing, LABEL_UNKNOWN);
    else if (function->named)
        runtime_frames_add(listing->frames, function->named, v8_function_line(function, position),
                           listing->callees);
}

/* Adds the function of some machine code, after those that are inlined at `pc`. */
static void add_compiled(struct listing *listing, const struct v8_function *function,
                         struct v8_code *code, uint64_t pc)
{
    struct v8_position position = {-1, -1};
    if (v8_function_is(code->function, function))
        position = v8_positions_find(code->positions, pc - code->facts.start);
    for (size_t depth = 0; position.inlining >= 0; depth++) {
        size_t index = (size_t)position.inlining;
        if (index >= code->inlining_count || depth == DEEPEST_INLINING) {
            position.in_script = -1;
            break;
        }
        add_function(listing, v8_code_inlined(&listing->instance->codes, code, index),
                     position.in_script);
        position = v8_position_unpack(code->inlinings[index].position);
    }
    add_function(listing, function, position.in_script);
}

static struct v8_code *code_at(struct listing *listing, uint64_t pc)
{
    if (v8_stack_origin(&listing->stack, pc) != V8_ANONYMOUS)
        return NULL;
    return v8_code_at(&listing->instance->codes, pc, listing->stack.sample->time);
}

static bool is_of_function(const struct v8_code *code)
{
    return code && (code->facts.kind == V8_CODE_BASELINE || code->facts.kind == V8_CODE_OPTIMIZED);
}

/* Whose the code was at the sample, or NULL. `likely` is what the frame says, or NULL. */
static const struct v8_function *owner_of(struct listing *listing, const struct v8_code *code,
                                          const struct v8_function *likely)
{
    struct v8_codes *codes = &listing->instance->codes;
    uint64_t time = listing->stack.sample->time;
    bool is_optimized = code->facts.kind == V8_CODE_OPTIMIZED;
    if (time < code->replaced_at)
        return NULL;
    if (is_optimized ? v8_function_is(code->function, likely)
                     : likely && v8_bytecode_confirm(codes, code->facts.data, likely))
        return likely;
    /* Without the frame's word for it, the code must have been there before the sample too. */
    if (time < code->found_at)
        return NULL;
    return is_optimized ? code->function : v8_bytecode_function(codes, code->facts.data);
}

static bool is_interpreter_pc(const struct instance *instance, uint64_t pc)
{
    for (size_t i = 0; i < instance->interpreter_pc_count; i++)
        if (instance->interpreter_pcs[i] == pc)
            return true;
    return false;
}

/* Whether the innermost frame has got as far as pushing one of the words of its header. */
static bool has_pushed(const struct listing *listing, const struct v8_frame *frame, size_t member)
{
    return frame->slots.fp - sizeof(struct v8_header) + member >= listing->stack.sp;
}

/*
 * Many builtins and all handlers of bytecodes make no frame. Nor has a function one at its start
 * and end. The slots are then the caller's, whose pc is near the top of the stack. 0 if it is not.
 */
static uint64_t find_return_address(struct listing *listing, const struct v8_frame *frame)
{
    const struct v8_stack *stack = &listing->stack;
    for (size_t i = 0; i < G_N_ELEMENTS(stack->top); i++) {
        if (i && stack->sp + (i - 1) * V8_WORD >= frame->slots.fp - sizeof(uint64_t[3]))
            break;
        uint64_t pc = stack->top[i] - 1;
        if (is_interpreter_pc(listing->instance, pc))
            return pc;
        /* The builtin that makes a frame for baseline code starts out on the caller's. */
        const struct v8_code *code = code_at(listing, pc);
        if (is_of_function(code) && !v8_code_is_baseline_prologue(code, pc))
            return pc;
    }
    return 0;
}

/* What a frame says about its function. */
struct claim {
    const struct v8_function *function; /* or NULL */
    bool is_certain;
};

static struct claim claim_of(struct listing *listing, const struct v8_frame *frame)
{
    struct v8_functions *functions = &listing->instance->functions;
    if (!frame->has_slots || !v8_is_object(frame->slots.marker))
        return (struct claim){NULL, false};
    if (!frame->slots.shared)
        return (struct claim){v8_function_of_closure(functions, frame->closure), false};
    const struct v8_function *function =
        v8_function_with_cookie(functions, frame->slots.shared, frame->slots.cookie);
    return (struct claim){function, function != NULL};
}

/* A frame that is run by a builtin: the interpreter's, or the builtin's own. */
static void add_interpreted(struct listing *listing, const struct v8_frame *frame,
                            struct claim claim, uint64_t pc)
{
    struct instance *instance = listing->instance;
    const struct v8_slots *slots = &frame->slots;
    const struct v8_function *function = claim.function;
    bool is_interpreter = is_interpreter_pc(instance, pc);
    if (function && !function->named && (claim.is_certain || !is_interpreter))
        return;
    if (function && v8_bytecode_confirm(&instance->codes, slots->bytecode, function)) {
        if (!is_interpreter && !frame->is_innermost &&
            instance->interpreter_pc_count < MOST_INTERPRETER_PCS)
            instance->interpreter_pcs[instance->interpreter_pc_count++] = pc;
        /* The offset is stored only before a call. */
        bool has_offset = is_interpreter && !frame->is_innermost;
        add_function(listing, function,
                     has_offset ? v8_bytecode_position(&instance->codes, slots->bytecode,
                                                       slots->bytecode_offset)
                                : -1);
    } else if (claim.is_certain) {
        add_function(listing, function, -1);
    } else if (is_interpreter) {
        add_function(listing, v8_bytecode_function(&instance->codes, slots->bytecode), -1);
    } else if (frame->is_innermost) {
        /* Until it has its bytecode, the frame is a part of the call. */
        if (has_pushed(listing, frame, offsetof(struct v8_header, bytecode)))
            add_label(listing, LABEL_UNKNOWN);
    } else if (!instance->interpreter_pc_count ||
               (frame->has_slots && v8_stack_origin(&listing->stack, pc) == V8_ANONYMOUS)) {
        add_label(listing, LABEL_UNKNOWN);
    }
}

/* Adds the functions of a frame whose slots are complete. `pc` is in its code, or else 0. */
static void add_frame(struct listing *listing, const struct v8_frame *frame, uint64_t pc)
{
    const struct v8_build *build = listing->instance->heap.build;
    uint32_t marker = frame->has_slots ? frame->slots.marker : 1;
    if (marker == 2 * build->wasm_frame) {
        add_label(listing, LABEL_WASM);
        return;
    }
    struct v8_code *code = code_at(listing, pc);
    if ((code && code->facts.kind == V8_CODE_REGEXP) ||
        (build->regexp_frame && marker == 2 * build->regexp_frame)) {
        add_label(listing, LABEL_REGEXP);
        return;
    }
    if (!v8_is_object(marker))
        return;
    struct claim claim = claim_of(listing, frame);
    if (!is_of_function(code)) {
        add_interpreted(listing, frame, claim, pc);
        return;
    }
    const struct v8_function *owner = owner_of(listing, code, claim.function);
    if (owner && (!claim.is_certain || v8_function_is(owner, claim.function)))
        add_compiled(listing, owner, code, pc);
    else
        add_function(listing, claim.is_certain ? claim.function : NULL, -1);
}

static void add_innermost(struct listing *listing, const struct v8_frame *frame)
{
    uint64_t pc = frame->slots.pc;
    bool is_begun = !has_pushed(listing, frame, offsetof(struct v8_header, function));
    struct v8_code *code = code_at(listing, pc);
    if (is_of_function(code)) {
        const struct v8_function *likely = is_begun ? NULL : claim_of(listing, frame).function;
        const struct v8_function *owner = owner_of(listing, code, likely);
        bool has_frame = !is_begun && v8_is_object(frame->slots.marker) &&
                         (v8_function_is(owner, likely) ||
                          !v8_code_is_frameless(&listing->instance->codes, code, pc));
        if (has_frame) {
            add_frame(listing, frame, pc);
            return;
        }
        add_compiled(listing, owner, code, pc);
    } else if (code && code->facts.kind == V8_CODE_REGEXP) {
        add_label(listing, LABEL_REGEXP);
        return;
    } else if (!v8_is_object(frame->slots.marker)) {
        if (has_pushed(listing, frame, offsetof(struct v8_header, marker)))
            add_frame(listing, frame, 0);
        return;
    }
    if (is_begun)
        return;
    /* A builtin with a frame of its own may have old return addresses in it. */
    const struct v8_function *likely = claim_of(listing, frame).function;
    if (!likely || likely->named)
        add_frame(listing, frame, find_return_address(listing, frame));
}

void v8_list_frames(void *pointer, const struct runtime_sample *sample,
                    struct runtime_frames *frames)
{
    struct instance *instance = pointer;
    struct listing listing = {.instance = instance, .frames = frames};
    if (!v8_stack_init(&listing.stack, sample, instance->heap.build, instance->bias))
        return;
    instance->heap.memory = sample->memory;
    prepare_caches(instance);
    struct v8_frame frame;
    while (!frames->is_cut && (sample->wants_callers || !frames->count) &&
           v8_stack_next(&listing.stack, &frame)) {
        listing.callees = frame.callees;
        if (frame.is_innermost && frame.has_slots)
            add_innermost(&listing, &frame);
        else
            add_frame(&listing, &frame, frame.slots.pc);
    }
    if (frames->count == 1 && frames->at->function == instance->labels[LABEL_UNKNOWN] &&
        sample->wants_callers)
        frames->count = 0;
}
