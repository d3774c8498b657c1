/* Machine code as text, for x86, x86-64 and arm64. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "symbols/machine.h"

enum flow { FLOW_ONWARD, FLOW_JUMP, FLOW_CALL };

struct decoded_instruction {
    uint64_t address;
    uint64_t target; /* of a direct jump or call, else 0 */
    uint8_t size;
    uint8_t flow;
    char text[102];
};

enum x86_syntax { SYNTAX_ATT, SYNTAX_INTEL };

/* Chooses how x86 code is written from now on. Call it before there are threads. */
void disassemble_set_syntax(enum x86_syntax syntax);

/*
 * Has the helper decode the code. `machine` is ELF's. Gives a GArray that covers every byte, or
 * NULL: with `trouble` set if the helper failed (see helper_call()), and otherwise because the
 * architecture is another or capstone is missing.
 */
GArray *disassemble(unsigned machine, const uint8_t *code, size_t size, uint64_t address,
                    const char **trouble);
