/* What unwinding needs to know about an architecture. Registers go by their DWARF numbers. */
#pragma once

#include <elf.h>
#include <stdint.h>

enum { MAX_REGISTERS = 33 };

struct machine {
    uint16_t elf;
    uint8_t word;
    uint8_t pc, sp, fp;
    uint8_t spare; /* one more that rules need: the link register, or the one that ld.so keeps a
                      frame in */
    uint8_t has_link_register;
    uint64_t address_mask; /* takes off a pointer's signature */
};

/* NULL for an architecture that cannot be unwound. */
const struct machine *machine_of(unsigned elf_machine);

#if defined(__x86_64__)
#define OWN_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define OWN_MACHINE EM_AARCH64
#else
#define OWN_MACHINE EM_NONE
#endif
