/* Machine code as text, through capstone. */
#pragma once

#include "symbols/disassemble.h"

/* Loads capstone, if it is installed. That opens files, so it comes before confinement. */
void decoder_load(void);
/* As disassemble(). */
GArray *decode_instructions(unsigned machine, enum x86_syntax syntax, const uint8_t *code,
                            size_t size, uint64_t address);
