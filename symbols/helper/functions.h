/* Where functions start and end, according to the unwind tables that even stripped files keep. */
#pragma once

#include "symbols/elf_file.h"

struct functions;

/* `file` must outlive them. There are none when it has no .eh_frame. */
struct functions *functions_load(const struct elf_file *file);
void functions_free(struct functions *functions);
/*
 * True with the bounds of the function at `address`, or false with those of the gap that it is
 * in.
 */
bool functions_find(struct functions *functions, uint64_t address, uint64_t *start, uint64_t *end);
