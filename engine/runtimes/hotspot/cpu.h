/* What HotSpot's generated code looks like on each architecture. Registers go by DWARF numbers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How much of its frame a function has at an instruction. */
enum frame_stage {
    STAGE_BUILT,
    STAGE_NONE,      /* all is as just after the call */
    STAGE_PUSHED,    /* only the frame pointer and the return address are on the stack */
    STAGE_ALLOCATED, /* the stack pointer has moved, but no register has been saved */
};

enum { CODE_REACH = 48, LONGEST_INTERPRETER_ENTRY = 512 };

/* The code around an address, which is at `bytes + CODE_REACH`. */
struct code_window {
    uint8_t bytes[2 * CODE_REACH];
    /* Within a prologue, how many bytes of it come before the address. Otherwise 0. */
    size_t prologue;
};

struct cpu {
    int bytecode_slot; /* of an interpreted frame, in words from its frame pointer */
    int fixed_slots;   /* how many words every such frame has below that pointer */
    /* How far an interpreted caller's stack pointer may be below its callee's frame, in bytes. */
    uint32_t largest_overlap;
    uint8_t bytecode_register, method_register;
    /* Where the interpreter and the adapters may hold these while they move the arguments. */
    uint8_t return_registers[2], caller_sp_registers[4];

    bool (*follows_call)(const struct code_window *code);
    enum frame_stage (*stage_at)(const struct code_window *code);
    /* Whether the code has the whole of a counted loop around the offset. */
    bool (*has_loop_around)(const uint8_t *code, size_t size, size_t offset);
    /* Whether these bytes have the instruction with which the interpreter starts a frame. */
    bool (*starts_interpreted_frame)(const uint8_t *code, size_t size);
    /* Whether the interpreter has given up its frame, and has yet to return. */
    bool (*has_left_interpreted_frame)(const struct code_window *code);
    /*
     * May be NULL. For the code before an address in a C function that keeps a frame pointer, the
     * least distance from the stack pointer to that; or -1.
     */
    int64_t (*size_of_locals)(const uint8_t *code, size_t size);
};

extern const struct cpu cpu_x86_64, cpu_arm64;
