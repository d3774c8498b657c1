#include "symbols/machine.h"

#include <stddef.h>

static const struct machine machines[] = {
    {EM_X86_64, 8, .pc = 16, .sp = 7, .fp = 6, .spare = 3, .address_mask = UINT64_MAX},
    {EM_386, 4, .pc = 8, .sp = 4, .fp = 5, .spare = 3, .address_mask = UINT32_MAX},
    {EM_AARCH64, 8, .pc = 32, .sp = 31, .fp = 29, .spare = 30, .has_link_register = 1,
     .address_mask = (UINT64_C(1) << 48) - 1},
};

const struct machine *machine_of(unsigned elf_machine)
{
    for (size_t i = 0; i < sizeof machines / sizeof *machines; i++)
        if (machines[i].elf == elf_machine)
            return &machines[i];
    return NULL;
}
