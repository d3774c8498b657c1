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

/* A GArray that covers every byte, or NULL for another architecture or without capstone. `machine`
 * is ELF's. */
GArray *disassemble(unsigned machine, const uint8_t *code, size_t size, uint64_t address);
