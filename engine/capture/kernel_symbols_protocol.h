/* What kernel_symbols.bpf.c is asked, and answers. It is compiled for both sides. */
#pragma once

#include <stdint.h>

enum { SYMBOL_TEXT_SIZE = 256 };

/* One member is given, and the program fills in the other if the kernel knows it. */
struct symbol_question {
    uint64_t address;
    /* Given: a name. Filled in: "NAME+0xOFFSET/0xSIZE", and in a module then " [MODULE]". */
    char text[SYMBOL_TEXT_SIZE];
};
