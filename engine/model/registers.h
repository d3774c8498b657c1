/* The kernel numbers registers its own way. */
#pragma once

#include "engine/model/record.h"
#include "symbols/unwind.h"

/* What to sample on this machine: all that rules can use, or the few for frame pointers. */
uint64_t registers_mask(bool all);
/* The mask of the stack pointer and the program counter alone; they come in that order. */
uint64_t registers_mask_of_sleeper(void);
/* Fills in the machine and the registers. False when the sample has too few to start from. */
bool registers_translate(unsigned elf_machine, const struct sampled_stack *sample,
                         struct unwind_input *input);
