#include <glib.h>
#include <string.h>

#include "engine/runtimes/hotspot/cpu.h"

enum { X9 = 9, X12 = 12, X13 = 13, X19 = 19, X20 = 20, X22 = 22, LR = 30 };
enum { INSTRUCTION_SIZE = 4, LONGEST_EPILOGUE = 8 };

#define PUSH_RECORD 0xa9bf7bfd /* stp x29, x30, [sp, #-16]! */
#define POP_RECORD 0xa8c17bfd  /* ldp x29, x30, [sp], #16 */

static uint32_t instruction_in(const uint8_t *code)
{
    uint32_t instruction;
    memcpy(&instruction, code, sizeof instruction);
    return instruction;
}

static uint32_t instruction_before(const struct code_window *code, size_t count)
{
    return instruction_in(code->bytes + CODE_REACH - count * INSTRUCTION_SIZE);
}

static bool stores_record(uint32_t instruction)
{
    return (instruction & 0xffc07fff) == 0xa9007bfd; /* stp x29, x30, [sp, #N] */
}

static bool loads_record(uint32_t instruction)
{
    return (instruction & 0xffc07fff) == 0xa9407bfd; /* ldp x29, x30, [sp, #N] */
}

/* sub sp, sp, by a number or a register. */
static bool allocates(uint32_t instruction)
{
    return (instruction & 0xff8003ff) == 0xd10003ff || (instruction & 0xffe003ff) == 0xcb2003ff;
}

static bool is_call(uint32_t instruction)
{
    return (instruction & 0xfc000000) == 0x94000000 || (instruction & 0xfffffc1f) == 0xd63f0000;
}

/* b, br or ret. */
static bool never_goes_on(uint32_t instruction)
{
    return (instruction & 0xfc000000) == 0x14000000 || (instruction & 0xffbffc1f) == 0xd61f0000;
}

static bool follows_call(const struct code_window *code)
{
    return is_call(instruction_before(code, 1));
}

static bool has_left_frame(const struct code_window *code)
{
    for (size_t back = 1; back <= LONGEST_EPILOGUE; back++) {
        uint32_t instruction = instruction_before(code, back);
        if (never_goes_on(instruction) || is_call(instruction) || instruction == PUSH_RECORD)
            return false;
        /* After a plain load, the next instruction frees the frame. */
        if (instruction == POP_RECORD || (back > 1 && loads_record(instruction)))
            return true;
    }
    return false;
}

static enum frame_stage stage_in_prologue(const struct code_window *code)
{
    bool has_allocated = code->prologue > CODE_REACH;
    for (size_t back = 1; back <= MIN(code->prologue, CODE_REACH) / INSTRUCTION_SIZE; back++) {
        uint32_t instruction = instruction_before(code, back);
        if (instruction == PUSH_RECORD && !has_allocated)
            return STAGE_PUSHED;
        has_allocated |= allocates(instruction);
    }
    return has_allocated ? STAGE_BUILT : STAGE_NONE;
}

static enum frame_stage stage_at(const struct code_window *code)
{
    uint32_t next = instruction_before(code, 0), last = instruction_before(code, 1);
    if (stores_record(next) && allocates(last))
        return STAGE_ALLOCATED;
    if (next == POP_RECORD || last == PUSH_RECORD)
        return STAGE_PUSHED;
    if (next == PUSH_RECORD || has_left_frame(code) ||
        (allocates(next) && stores_record(instruction_in(code->bytes + CODE_REACH + sizeof next))))
        return STAGE_NONE;
    return code->prologue ? stage_in_prologue(code) : STAGE_BUILT;
}

static bool has_loop_around(const uint8_t *code, size_t size, size_t offset)
{
    for (size_t at = offset; at + INSTRUCTION_SIZE <= size; at += INSTRUCTION_SIZE) {
        uint32_t instruction = instruction_in(code + at);
        bool branches_back = (instruction & 0xff800010) == 0x54800000; /* b.cond */
        size_t distance = (0x80000 - (instruction >> 5 & 0x7ffff)) * (size_t)INSTRUCTION_SIZE;
        if (branches_back && distance <= at && at - distance <= offset)
            return true;
    }
    return false;
}

static bool starts_interpreted_frame(const uint8_t *code, size_t size)
{
    for (size_t at = 0; at + INSTRUCTION_SIZE <= size; at += INSTRUCTION_SIZE) {
        uint32_t instruction = instruction_in(code + at);
        /* add x29, sp, #N, where N is not 0 */
        if ((instruction & 0xffc003ff) == 0x910003fd && instruction != 0x910003fd)
            return true;
    }
    return false;
}

const struct cpu cpu_arm64 = {
    .bytecode_slot = -9,
    .fixed_slots = 10,
    /* A frame has room for all of its operands, and a callee starts right after those in use. */
    .largest_overlap = 65536 * 8,
    .bytecode_register = X22,
    .method_register = X12,
    .return_registers = {LR, LR},
    .caller_sp_registers = {X13, X19, X9, X20},
    .follows_call = follows_call,
    .stage_at = stage_at,
    .has_loop_around = has_loop_around,
    .starts_interpreted_frame = starts_interpreted_frame,
    .has_left_interpreted_frame = has_left_frame,
};
