/*
 * Walks CPython's frames: from the runtime to its interpreters, to the thread's state in each, and
 * along that state's chain of frames.
 *
 * One native call of the interpreter loop executes a *run* of frames. Up to 3.10 a run is one
 * frame. Later it ends at an entry, which has a structure on the C stack.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "engine/model/walk.h"

/* The walker's settings. An offset that a version lacks is 0. */
struct python_layout {
    uint64_t minor;        /* 11 for Python 3.11 */
    uint64_t is_arm64;     /* else x86-64 */
    uint64_t interpreters; /* the address of the pointer to the first */
    uint64_t gil;          /* its address, up to 3.11 */
    uint64_t loop;         /* the address of the interpreter loop */
    uint64_t seed;         /* of digests */

    uint64_t interpreter_next, interpreter_threads, interpreter_gil;
    uint64_t gc_collecting, gc_young_count, gc_frame; /* also in the interpreter */
    uint64_t thread_frame, thread_id, thread_native_id, thread_wants_gil;
    uint64_t frame_owner;
    uint64_t code_line_table, code_bytecode;
    uint64_t code_copies; /* of the bytecode, which free-threaded builds have for each thread */

    uint64_t object_header, ascii_header, unicode_header; /* sizes */
    uint64_t unicode_kind_shift;
};

/* The result is a list of items of two words: the kind with an address, and a value. */
enum python_item {
    PYTHON_THREAD = 1, /* starts a chain: the address of the GIL, and flags */
    PYTHON_FRAME,      /* the code object, and its cookie above the index of the instruction */
    PYTHON_ENTRY,      /* ends a run: its address on the C stack, or 0 */
    PYTHON_END,        /* ends a chain that is whole */
};

enum {
    PYTHON_KIND_SHIFT = 56,
    PYTHON_COOKIE_SHIFT = 24,
    PYTHON_NO_INSTRUCTION = (1 << PYTHON_COOKIE_SHIFT) - 1,
    PYTHON_MAY_COLLECT = 1, /* the thread is in the garbage collector, or in what that calls */
    PYTHON_WANTS_GIL = 2,   /* to be believed of a thread that is leaving its CPU */

    /* What all versions agree on. */
    PYTHON_THREAD_NEXT = 8,
    PYTHON_GIL_HOLDER = 8,
    PYTHON_GIL_LOCKED = 16,
    PYTHON_GIL_SIZE = 208,

    PYTHON_PROLOGUE_SIZE = 256,
    PYTHON_THREADS_PER_STEP = 16,
    PYTHON_BRIEF_SEARCH = 32,
};

#define PYTHON_ADDRESS_MASK ((UINT64_C(1) << PYTHON_KIND_SHIFT) - 1)
/* BPF passes no structures and few arguments, so none of these may become a call. */
#ifdef __bpf__
#define PYTHON_INLINE static inline __attribute__((always_inline))
#else
#define PYTHON_INLINE static inline
#endif

struct __attribute__((may_alias)) python_state {
    uint64_t interpreter;
    uint64_t thread;            /* the state that the search has come to */
    uint64_t frame;             /* the next to add; 0 during the search */
    uint64_t run;               /* its _PyCFrame in 3.11 and 3.12; later, the innermost entry */
    uint64_t file, file_digest; /* of the last frame, which its caller often shares */
    bool is_module;             /* that file */
    uint16_t searched;
    uint16_t run_start; /* the count of words before the present run */
    bool has_subinterpreters, is_at_memo, is_brief;
    bool has_frames, has_run; /* so far */
};

_Static_assert(sizeof(struct python_layout) <= sizeof(uint64_t[WALK_SETTINGS_WORDS]), "settings");
_Static_assert(sizeof(struct python_state) <= sizeof(uint64_t[WALK_STATE_WORDS]), "state");

PYTHON_INLINE const struct python_layout *python_layout_of(const struct walk *walk)
{
    return (const struct python_layout *)walk->settings.words;
}

PYTHON_INLINE struct python_state *python_state_of(struct walk *walk)
{
    return (struct python_state *)walk->state;
}

PYTHON_INLINE uint64_t python_word(struct walk *walk, uint64_t address)
{
    uint64_t word;
    return walk_read(walk, address, &word, sizeof word) ? word : 0;
}

PYTHON_INLINE uint32_t python_int(struct walk *walk, uint64_t address)
{
    uint32_t value;
    return walk_read(walk, address, &value, sizeof value) ? value : 0;
}

PYTHON_INLINE bool python_add(struct walk *walk, enum python_item kind, uint64_t address,
                              uint64_t value)
{
    return walk_add(walk, (uint64_t)kind << PYTHON_KIND_SHIFT | (address & PYTHON_ADDRESS_MASK)) &&
           walk_add(walk, value);
}

PYTHON_INLINE uint64_t python_mix(uint64_t digest, uint64_t word)
{
    digest = (digest ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return digest ^ digest >> 32;
}

/* What names a code object. */
struct python_code {
    uint64_t name, file, line_table; /* objects */
    uint64_t members;                /* a digest of those that never change */
    uint32_t first_line;
};

PYTHON_INLINE bool python_read_code(struct walk *walk, uint64_t address, struct python_code *code)
{
    const struct python_layout *layout = python_layout_of(walk);
    uint64_t words[11]; /* that end with the line table */
    if (!walk_read(walk, address + layout->code_line_table - 80, words, sizeof words))
        return false;
    code->members = 0;
    for (int i = 0; i < 11; i++)
        code->members = python_mix(code->members, words[i]);
    code->name = words[9];
    code->line_table = words[10];
    if (layout->minor <= 10) {
        code->file = words[8];
        code->first_line = (uint32_t)words[0];
    } else {
        code->file = words[7];
        code->first_line = (uint32_t)(layout->minor == 11 ? words[2] : words[1] >> 32);
    }
    return true;
}

/* Where a str or a bytes object has its contents. */
struct python_contents {
    uint64_t address, size;
    uint64_t width; /* of a character */
    /* Of a str, unless the build is free-threaded. */
    uint32_t references;
    bool is_absolute_path;
};

PYTHON_INLINE bool python_find_string(struct walk *walk, uint64_t object,
                                      struct python_contents *contents)
{
    enum { KIND = 7, IS_COMPACT = 8, IS_ASCII = 16 };
    const struct python_layout *layout = python_layout_of(walk);
    uint64_t
        words[7]; /* the count of references, the type, the length, the hash, the state, text */
    if (!walk_read(walk, object + layout->object_header - 16, words, sizeof words))
        return false;
    uint64_t state = words[4] >> layout->unicode_kind_shift;
    contents->width = state & KIND;
    contents->size = words[2] * contents->width;
    contents->references = layout->object_header == 16 ? (uint32_t)words[0] : 0;
    contents->is_absolute_path =
        state & IS_ASCII && (uint8_t)(layout->minor <= 11 ? words[6] : words[5]) == '/';
    contents->address = object + (state & IS_ASCII ? layout->ascii_header : layout->unicode_header);
    /* An instance of a subclass has its characters apart. */
    if (!(state & IS_COMPACT))
        contents->address = python_word(walk, object + layout->unicode_header);
    return true;
}

PYTHON_INLINE bool python_find_bytes(struct walk *walk, uint64_t object,
                                     struct python_contents *contents)
{
    uint64_t size_at = object + python_layout_of(walk)->object_header;
    contents->address = size_at + 16;
    contents->width = 1;
    return walk_read(walk, size_at, &contents->size, sizeof contents->size);
}

/* Covers the size and the last bytes, and the address if there are more. 0 if it cannot be read. */
PYTHON_INLINE uint64_t python_digest(struct walk *walk, const struct python_contents *contents)
{
    enum { WORDS = 6 };
    uint64_t words[WORDS], size = contents->size;
    if (!walk_read(walk, contents->address + size - sizeof words, words, sizeof words))
        return 0;
    uint64_t digest = python_mix(python_layout_of(walk)->seed, size);
    for (int i = WORDS - 1; i >= 0; i--, size -= 8) {
        if (size <= 8)
            return python_mix(digest, words[i] >> (32 - 4 * size) >> (32 - 4 * size)) | 1;
        digest = python_mix(digest, words[i]);
    }
    return python_mix(digest, contents->address) | 1;
}

/* Takes the digest of a path, and judges whether it is that of an imported module. */
PYTHON_INLINE void python_take_file(struct walk *walk, uint64_t file)
{
    enum { MANY_FUNCTIONS = 12 };
    struct python_state *state = python_state_of(walk);
    struct python_contents contents;
    if (state->file == file)
        return;
    state->file = file;
    state->file_digest = 0;
    if (!python_find_string(walk, file, &contents))
        return;
    state->file_digest = python_digest(walk, &contents);
    state->is_module = contents.is_absolute_path && contents.references >= MANY_FUNCTIONS;
}

/*
 * A cookie tells a code object from others that have had its address. It is 0 when some part cannot
 * be read. Code that is compiled in a loop gets the same addresses for its strings too, so a *full*
 * cookie, which is odd, takes their contents. That needs three times the reads. So a caller that is
 * in a module gets a brief one, of the object's own members, which from 3.12 have a serial number.
 */
PYTHON_INLINE uint64_t python_cookie(struct walk *walk, const struct python_code *code,
                                     bool is_full)
{
    uint64_t file = python_state_of(walk)->file_digest;
    if (!file)
        return 0;
    if (!is_full)
        return (python_mix(code->members, file) >> PYTHON_COOKIE_SHIFT | 3) - 1;
    struct python_contents contents;
    uint64_t name =
        python_find_string(walk, code->name, &contents) ? python_digest(walk, &contents) : 0;
    if (!name || !python_find_bytes(walk, code->line_table, &contents))
        return 0;
    uint64_t lines = python_digest(walk, &contents);
    if (!lines)
        return 0;
    uint64_t digest = python_mix(python_mix(code->first_line, file), name);
    return python_mix(digest, lines) >> PYTHON_COOKIE_SHIFT | 1;
}

struct python_frame {
    uint64_t code, previous;
    uint64_t instruction; /* its address; up to 3.10, its offset in bytes */
    uint32_t copy;        /* which of the bytecode's */
    bool is_entry;        /* from 3.12 such a frame has no code */
};

PYTHON_INLINE bool python_read_frame(struct walk *walk, uint64_t address,
                                     struct python_frame *frame)
{
    enum { FIRST_ENTRY_OWNER = 3, TAG_BITS = 3 };
    const struct python_layout *layout = python_layout_of(walk);
    uint64_t minor = layout->minor, words[11];
    frame->copy = 0;
    if (minor <= 10) {
        if (!walk_read(walk, address + 24, words, sizeof words))
            return false;
        frame->previous = words[0];
        frame->code = words[1];
        frame->instruction =
            (uint64_t)(minor == 9 ? (int64_t)(int32_t)words[10] : (int64_t)(int32_t)words[9] * 2);
        frame->is_entry = true;
        return true;
    }
    /* A frame may end where its mapping does. */
    if (minor <= 13 ? !walk_read(walk, address, words, 72) : !walk_read(walk, address, words, 80))
        return false;
    frame->instruction = words[7];
    frame->code = minor == 11 ? words[4] : words[0] & ~(uint64_t)TAG_BITS;
    frame->previous = minor == 11 ? words[6] : words[1];
    uint64_t last = words[8];
    if (minor >= 14) {
        last = words[9];
        frame->copy = layout->code_copies ? (uint32_t)last : 0;
    }
    uint8_t owner = (uint8_t)(last >> (layout->frame_owner % 8 * 8));
    frame->is_entry = minor == 11 ? owner != 0 : owner >= FIRST_ENTRY_OWNER;
    return true;
}

/* The index of the frame's instruction. One that has not begun is at its first. */
PYTHON_INLINE uint64_t python_instruction(struct walk *walk, const struct python_frame *frame)
{
    const struct python_layout *layout = python_layout_of(walk);
    uint64_t start = layout->code_bytecode ? frame->code + layout->code_bytecode : 0;
    if (frame->copy) {
        uint64_t copies = python_word(walk, frame->code + layout->code_copies);
        start = python_word(walk, copies + 8 + 8 * (uint64_t)frame->copy);
    }
    int64_t offset = (int64_t)(frame->instruction - start);
    if (offset < -2 || offset >= 2 * (int64_t)PYTHON_NO_INSTRUCTION)
        return PYTHON_NO_INSTRUCTION;
    return offset < 0 ? 0 : (uint64_t)offset / 2;
}

PYTHON_INLINE bool python_add_frame(struct walk *walk, const struct python_frame *frame)
{
    struct python_code code;
    if (!python_read_code(walk, frame->code, &code))
        return false;
    /* From 3.13 a frame that is no function's lies between __init__ and its caller. */
    if (!code.first_line && code.file == code.name)
        return true;
    struct python_state *state = python_state_of(walk);
    python_take_file(walk, code.file);
    bool is_full = !state->has_frames || !state->is_module;
    uint64_t value = python_cookie(walk, &code, is_full) << PYTHON_COOKIE_SHIFT;
    state->has_frames = true;
    return python_add(walk, PYTHON_FRAME, frame->code, value | python_instruction(walk, frame));
}

/* Moves the search on to the next state of this interpreter, if there is one. */
PYTHON_INLINE void python_pass_thread(struct walk *walk)
{
    struct python_state *state = python_state_of(walk);
    uint64_t first = state->interpreter + python_layout_of(walk)->interpreter_threads;
    state->thread =
        python_word(walk, state->is_at_memo ? first : state->thread + PYTHON_THREAD_NEXT);
    state->is_at_memo = false;
}

/* The frame that a _PyCFrame is at. False if there is no such structure. */
PYTHON_INLINE bool python_read_cframe(struct walk *walk, uint64_t cframe, uint64_t *frame)
{
    uint64_t offset = python_layout_of(walk)->minor == 11 ? 8 : 0;
    return walk_read(walk, cframe + offset, frame, sizeof *frame);
}

/*
 * Ends a run of 3.11 or 3.12. Its _PyCFrame is linked in before it is filled, and until then leads
 * to what an earlier call has left. So a run counts only if it ends at the frame that the next is
 * at. The innermost is otherwise left out, and the sample is its caller's.
 */
PYTHON_INLINE bool python_leave_cframe(struct walk *walk, bool is_at_entry)
{
    struct python_state *state = python_state_of(walk);
    uint64_t cframe = state->run, caller = 0;
    state->run = python_word(walk, cframe + (python_layout_of(walk)->minor == 11 ? 16 : 8));
    bool has_caller = python_read_cframe(walk, state->run, &caller);
    if (!is_at_entry || !has_caller || caller != state->frame) {
        walk->count = state->run_start;
        if (state->has_run || !has_caller)
            return false;
        state->frame = caller;
        state->has_frames = false;
    }
    return python_add(walk, PYTHON_ENTRY, cframe, 0);
}

/* Ends a run, at its entry or where its chain breaks. Returns whether the chain goes on soundly. */
PYTHON_INLINE bool python_end_run(struct walk *walk, uint64_t address, bool is_at_entry)
{
    struct python_state *state = python_state_of(walk);
    uint64_t minor = python_layout_of(walk)->minor;
    if (minor == 11 || minor == 12)
        return python_leave_cframe(walk, is_at_entry);
    if (!is_at_entry)
        return false;
    if (minor <= 10)
        return python_add(walk, PYTHON_ENTRY, 0, 0);
    /* An entry that is not yet filled may lead back to itself. */
    if (address == state->run) {
        walk->count = 0;
        return false;
    }
    state->run = state->run ?: address;
    return python_add(walk, PYTHON_ENTRY, address, 0);
}

/* Whether the innermost frame may be one that python_end_run() will not bear out. */
PYTHON_INLINE bool python_is_in_doubt(struct walk *walk)
{
    return walk->pc - python_layout_of(walk)->loop < PYTHON_PROLOGUE_SIZE &&
           !python_state_of(walk)->has_run;
}

PYTHON_INLINE bool python_step_frame(struct walk *walk)
{
    struct python_state *state = python_state_of(walk);
    uint64_t address = state->frame;
    struct python_frame frame = {0};
    bool is_read = python_read_frame(walk, address, &frame);
    if (is_read && (python_layout_of(walk)->minor <= 11 || !frame.is_entry))
        is_read = python_add_frame(walk, &frame);
    state->frame = frame.previous;
    if (!is_read || frame.is_entry || !frame.previous) {
        if (!python_end_run(walk, address, is_read && frame.is_entry))
            return false;
        state->has_run = true;
        state->run_start = (uint16_t)walk->count;
    }
    if (state->has_frames && !walk->wants_callers && !python_is_in_doubt(walk))
        return false;
    if (state->frame)
        return true;
    /* A thread that has called into a subinterpreter has its callers in an older one. */
    if (!python_add(walk, PYTHON_END, 0, 0) || (state->has_frames && !state->has_subinterpreters))
        return false;
    python_pass_thread(walk);
    return true;
}

/*
 * The collector's flag is the interpreter's. It stays set while a finalizer lets other threads run,
 * but those soon make objects, of which a collection starts with none.
 */
PYTHON_INLINE bool python_may_collect(struct walk *walk, uint64_t gil)
{
    const struct python_layout *layout = python_layout_of(walk);
    const struct python_state *state = python_state_of(walk);
    if (!layout->gc_collecting || !python_int(walk, state->interpreter + layout->gc_collecting))
        return false;
    if (layout->gc_frame)
        return python_word(walk, state->interpreter + layout->gc_frame) == state->frame;
    return python_word(walk, gil + PYTHON_GIL_HOLDER) == state->thread &&
           python_int(walk, gil + PYTHON_GIL_LOCKED) &&
           !python_int(walk, state->interpreter + layout->gc_young_count);
}

/* Before 3.15 it shows only in the arguments of the system call: a wait on a futex in the GIL. */
PYTHON_INLINE bool python_wants_gil(struct walk *walk, uint64_t gil)
{
    enum { RDI = 5, RSI = 4, X0 = 0, X1 = 1, OPERATION = 0x7f, WAIT = 0, WAIT_BITSET = 9 };
    const struct python_layout *layout = python_layout_of(walk);
    uint64_t futex = layout->is_arm64 ? walk->registers[X0] : walk->registers[RDI];
    uint64_t operation =
        (layout->is_arm64 ? walk->registers[X1] : walk->registers[RSI]) & OPERATION;
    if (gil && futex - gil < PYTHON_GIL_SIZE && (operation == WAIT || operation == WAIT_BITSET))
        return true;
    return layout->thread_wants_gil &&
           python_int(walk, python_state_of(walk)->thread + layout->thread_wants_gil);
}

/* Starts on the chain of the state that the search has come to, or else passes that. */
PYTHON_INLINE bool python_enter_thread(struct walk *walk)
{
    const struct python_layout *layout = python_layout_of(walk);
    struct python_state *state = python_state_of(walk);
    state->frame = python_word(walk, state->thread + layout->thread_frame);
    state->run = 0;
    if (layout->minor == 11 || layout->minor == 12) {
        uint64_t frame;
        state->run = state->frame;
        state->frame = python_read_cframe(walk, state->run, &frame) ? frame : 0;
    }
    if (!state->frame) {
        python_pass_thread(walk);
        return true;
    }
    walk->memo = state->thread;
    uint64_t gil = layout->gil ?: python_word(walk, state->interpreter + layout->interpreter_gil);
    uint64_t flags = python_may_collect(walk, gil) ? PYTHON_MAY_COLLECT : 0;
    if (python_wants_gil(walk, gil))
        flags |= PYTHON_WANTS_GIL;
    state->run_start = (uint16_t)(walk->count + 2);
    return python_add(walk, PYTHON_THREAD, gil, flags);
}

/* Whether the state that the search has come to is the thread's. */
PYTHON_INLINE bool python_is_own_thread(struct walk *walk)
{
    const struct python_layout *layout = python_layout_of(walk);
    uint64_t thread = python_state_of(walk)->thread;
    uint64_t pthread = python_word(walk, thread + layout->thread_id);
    /* A pthread_t is the thread pointer on x86-64, and lies just below it on arm64. */
    if (walk->thread_pointer)
        return walk->thread_pointer - pthread < 4096;
#ifdef __bpf__
    return false;
#else
        /* The state has no id before 3.11, and some versions keep the parent's after a fork. */
#ifdef __aarch64__
    enum { GLIBC_TID = 208, MUSL_TID = 32 };
#else
    enum { GLIBC_TID = 720, MUSL_TID = 48 };
#endif
    return walk->tid && pthread &&
           ((layout->thread_native_id &&
             python_word(walk, thread + layout->thread_native_id) == walk->tid) ||
            python_int(walk, pthread + GLIBC_TID) == walk->tid ||
            python_int(walk, pthread + MUSL_TID) == walk->tid);
#endif
}

PYTHON_INLINE bool python_step_search(struct walk *walk)
{
    const struct python_layout *layout = python_layout_of(walk);
    struct python_state *state = python_state_of(walk);
    if (!state->thread) {
        state->interpreter = python_word(walk, state->interpreter + layout->interpreter_next);
        state->thread = python_word(walk, state->interpreter + layout->interpreter_threads);
        return state->interpreter != 0;
    }
    for (int i = 0; i < PYTHON_THREADS_PER_STEP && state->thread; i++) {
        if (python_is_own_thread(walk))
            return python_enter_thread(walk);
        python_pass_thread(walk);
    }
    state->searched += PYTHON_THREADS_PER_STEP;
    if (state->is_brief)
        return state->searched < PYTHON_BRIEF_SEARCH;
    walk->memo = (uint64_t)state->searched / PYTHON_BRIEF_SEARCH * 2 + 1;
    return true;
}

/*
 * An even memo is the thread's state. An odd one follows a long search in vain, and counts down the
 * walks that look only at the newest states, so that a thread which has none stays cheap.
 */
PYTHON_INLINE bool python_start(struct walk *walk)
{
    const struct python_layout *layout = python_layout_of(walk);
    struct python_state *state = python_state_of(walk);
    state->interpreter = python_word(walk, layout->interpreters);
    if (!state->interpreter)
        return false;
    state->has_subinterpreters = python_word(walk, state->interpreter + layout->interpreter_next);
    uint64_t memo = state->has_subinterpreters ? 0 : walk->memo;
    if (memo && memo % 2 == 0) {
        state->thread = memo;
        state->is_at_memo = true;
        return true;
    }
    if (memo > 1) {
        state->is_brief = true;
        walk->memo = memo - 2;
    }
    state->thread = python_word(walk, state->interpreter + layout->interpreter_threads);
    return true;
}

PYTHON_INLINE bool python_step(struct walk *walk)
{
    return python_state_of(walk)->frame ? python_step_frame(walk) : python_step_search(walk);
}

#ifndef __bpf__
static inline void python_run_walker(struct walk *walk)
{
    walk_run(walk, python_start, python_step);
}
#endif
