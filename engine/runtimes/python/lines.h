/* The table of a code object that leads from an instruction to its line. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The instructions from the end of the previous span up to `end`, which is an index. */
struct python_span {
    uint32_t end;
    int32_t line; /* 0 for none */
};

/* Decodes a table of Python 3.`minor`, as far as it makes sense, into struct python_span. */
GArray *python_lines_decode(const uint8_t *table, size_t size, unsigned minor, int first_line);
/* The line of the instruction with this index, or 0. */
int python_lines_find(const GArray *spans, uint32_t instruction);
