/* What an instruction of x86, in AT&T's syntax, or of arm64 does to the flow of control. */
#pragma once

#include <stdbool.h>

#include "symbols/disassemble.h"

/* `mnemonics` has a space on each side of each. Prefixes that change nothing here are skipped. */
bool is_one_of(const struct decoded_instruction *instruction, const char *mnemonics);
bool is_return(const struct decoded_instruction *instruction);
/* A jump without a condition. */
bool always_jumps(const struct decoded_instruction *instruction);
/* One of those whose target is not in the instruction. */
bool is_indirect_jump(const struct decoded_instruction *instruction);
/* What compilers put between functions and before loops. */
bool is_padding(const struct decoded_instruction *instruction);
/* Whether the instruction after it is never the next to run. */
bool ends_flow(const struct decoded_instruction *instruction);
