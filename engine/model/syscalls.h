/* The names of system calls, which each architecture numbers in its own way. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { SYSCALL_32_BIT_SHIFT = 41 };

/* A call's number, in the low 32 bits, and the kind of program that made it. Saved files hold it.
 */
static inline uint64_t syscall_value(uint64_t number, bool is_32_bit)
{
    return (uint64_t)is_32_bit << SYSCALL_32_BIT_SHIFT | (uint32_t)number;
}

/*
 * The name of such a value, or else one such as "syscall 999". `machine` is the kernel's, as ELF
 * numbers it. Free with g_free().
 */
char *syscall_name(unsigned machine, uint64_t value);
