#include <glib.h>
#include <string.h>

#include "engine/runtimes/hotspot/cpu.h"

enum { RAX = 0, RBX = 3, R11 = 11, R13 = 13 };

#define PUSH_RBP "\x55"
#define POP_RBP "\x5d"
#define RET "\xc3"
#define MOV_RBP_RSP "\x48\x8b\xec"
#define SUB_RSP_8 "\x48\x83\xec"
#define SUB_RSP_32 "\x48\x81\xec"
#define JUMP_IF "\x0f....."

/* In a pattern, a full stop stands for any byte. */
static bool matches(const uint8_t *code, const char *pattern)
{
    for (; *pattern; pattern++, code++)
        if (*pattern != '.' && *code != (uint8_t)*pattern)
            return false;
    return true;
}

static bool is_at(const struct code_window *code, const char *pattern)
{
    return matches(code->bytes + CODE_REACH, pattern);
}

static bool is_after(const struct code_window *code, const char *pattern)
{
    return matches(code->bytes + CODE_REACH - strlen(pattern), pattern);
}

static bool follows_call(const struct code_window *code)
{
    enum { CALL_REGISTER = 0xd0, REGISTER_BITS = 7 };
    return is_after(code, "\xe8....") ||
           (is_after(code, "\xff.") &&
            (code->bytes[CODE_REACH - 1] & ~REGISTER_BITS) == CALL_REGISTER);
}

static enum frame_stage stage_in_prologue(const struct code_window *code)
{
    if (is_at(code, "\x48\x89\x6c\x24") || is_at(code, "\x48\x89\xac\x24")) /* mov [rsp+N], rbp */
        return STAGE_ALLOCATED;
    /* A barrier for the collector may follow the frame's allocation. */
    for (size_t back = 1; back <= MIN(code->prologue, CODE_REACH); back++) {
        const uint8_t *earlier = code->bytes + CODE_REACH - back;
        if (matches(earlier, SUB_RSP_8) || matches(earlier, SUB_RSP_32))
            return STAGE_BUILT;
    }
    return code->prologue > CODE_REACH ? STAGE_BUILT : STAGE_NONE;
}

static enum frame_stage stage_at(const struct code_window *code)
{
    static const char *const without_frame[] = {
        PUSH_RBP,
        RET,
        "\x89\x84\x24..\xff\xff", /* the probe for a stack overflow */
        "\x89\x84\x24..\xfe\xff",
        /* Polls for a safepoint, on return. */
        JUMP_IF RET,
        "\x49\x3b\xa7...." JUMP_IF RET,
        "\x49\x3b\x67." JUMP_IF RET,
        "\x41\x85\x02" RET,
        "\x4d\x8b\x97....\x41\x85\x02" RET,
        /* A native wrapper's look for an exception. */
        "\x49\x81\x7f....." JUMP_IF RET,
        "\x49\x83\x7f.." JUMP_IF RET,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(without_frame); i++)
        if (is_at(code, without_frame[i]))
            return STAGE_NONE;
    if (is_after(code, "\x48\x83\xc4." POP_RBP) || is_after(code, "\x48\x81\xc4...." POP_RBP))
        return STAGE_NONE;
    bool allocates = is_at(code, SUB_RSP_8) || is_at(code, SUB_RSP_32);
    if (is_at(code, POP_RBP) ||
        (is_after(code, PUSH_RBP) && (allocates || is_at(code, MOV_RBP_RSP))) ||
        (is_after(code, PUSH_RBP MOV_RBP_RSP) && allocates))
        return STAGE_PUSHED;
    return code->prologue ? stage_in_prologue(code) : STAGE_BUILT;
}

/* Whether a comparison of a register, with another or with a number, ends at the offset. */
static bool follows_comparison(const uint8_t *code, size_t at)
{
    enum { TWO_REGISTERS = 0xc0, COMPARE = 0xf8 };
    return (at >= 2 && code[at - 2] == 0x3b && code[at - 1] >= TWO_REGISTERS) ||
           (at >= 3 && code[at - 3] == 0x83 && code[at - 2] >= COMPARE) ||
           (at >= 6 && code[at - 6] == 0x81 && code[at - 5] >= COMPARE);
}

/* Such a loop ends with a comparison and a jump back: jl, jge, jle or jg. */
static bool has_loop_around(const uint8_t *code, size_t size, size_t offset)
{
    enum { SHORT_JUMP = 2, LONG_JUMP = 6 };
    for (size_t at = offset; at + LONG_JUMP <= size; at++) {
        int32_t distance;
        memcpy(&distance, code + at + 2, sizeof distance);
        int64_t target = -1;
        if ((code[at] & 0xfc) == 0x7c)
            target = (int64_t)at + SHORT_JUMP + (code[at + 1] ^ 0x80) - 0x80;
        else if (code[at] == 0x0f && (code[at + 1] & 0xfc) == 0x8c)
            target = (int64_t)at + LONG_JUMP + distance;
        if (target >= 0 && (size_t)target <= offset && follows_comparison(code, at))
            return true;
    }
    return false;
}

static bool starts_interpreted_frame(const uint8_t *code, size_t size)
{
    static const char enter[] = "\x50" PUSH_RBP MOV_RBP_RSP;
    return memmem(code, size, enter, strlen(enter)) != NULL;
}

/* It leaves, pops the return address into r13, and takes the stack pointer from rbx. */
static bool has_left_interpreted_frame(const struct code_window *code)
{
    return is_at(code, "\x41\x5d\x48\x8b\xe3") || is_after(code, "\xc9\x41\x5d") ||
           is_after(code, "\x41\x5d\x48\x8b\xe3") || is_at(code, "\x41\xff\xe5") ||
           is_at(code, "\x41\x55" RET) || is_at(code, RET) || is_at(code, "\x5f\x49\x8b\xe3") ||
           is_after(code, "\xc9\x5f") || is_after(code, "\x5f\x49\x8b\xe3");
}

static int64_t size_of_locals(const uint8_t *code, size_t size)
{
    enum { LONGEST_PROLOGUE = 64, LONGEST_SUB = 7 };
    for (size_t start = size - MIN(size, 2); start-- > 0;) {
        if (!matches(code + start, "\x48\x89\xe5")) /* mov rbp, rsp, as compilers encode it */
            continue;
        for (size_t at = start; at < start + LONGEST_PROLOGUE && at + LONGEST_SUB <= size; at++) {
            uint32_t amount;
            memcpy(&amount, code + at + strlen(SUB_RSP_32), sizeof amount);
            if (matches(code + at, SUB_RSP_8))
                return amount & INT8_MAX;
            if (matches(code + at, SUB_RSP_32))
                return amount;
        }
        return 0;
    }
    return -1;
}

const struct cpu cpu_x86_64 = {
    .bytecode_slot = -8,
    .fixed_slots = 9,
    .bytecode_register = R13,
    .method_register = RBX,
    .return_registers = {RAX, R13},
    .caller_sp_registers = {R13, RBX, R11, R11},
    .follows_call = follows_call,
    .stage_at = stage_at,
    .has_loop_around = has_loop_around,
    .starts_interpreted_frame = starts_interpreted_frame,
    .has_left_interpreted_frame = has_left_interpreted_frame,
    .size_of_locals = size_of_locals,
};
