/* How an annotation reads: instructions, with a source line wherever the line changes. */
#pragma once

#include "engine/query/snapshot.h"

/* Whether the row's instruction starts another source line. */
bool code_row_starts_line(const struct snapshot *snapshot, size_t row);
/* The place and text of the row's source line, which it must have. Free it with g_free(). */
char *code_row_source(const struct snapshot *snapshot, size_t row);
/*
 * The instruction, with a callee's name in place of its address; or, where there is no code, the
 * offset; or the line of a runtime's function. Free it with g_free().
 */
char *code_row_instruction(const struct snapshot *snapshot, size_t row);

/* The row's address in hexadecimal, without 0x, or its line's number. The snapshot owns it. */
const char *code_row_address(const struct snapshot *snapshot, size_t row);
