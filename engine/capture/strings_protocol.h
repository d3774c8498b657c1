/* What strings.bpf.c writes into a ring. It is compiled for both sides. */
#pragma once

#include <stdint.h>

/* A system call's tracepoint has its arguments as words from this offset on. */
enum { FIRST_ARGUMENT_OFFSET = 16, SYSCALL_ARGUMENT_COUNT = 6, LONGEST_STRING = 4096 };

/* Only as much of it is written as the string needs, with its NUL. */
struct argument_string {
    uint32_t argument; /* its place, plus SYSCALL_ARGUMENT_COUNT if it could not be read */
    char text[LONGEST_STRING];
};
