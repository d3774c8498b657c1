#include "engine/model/registers.h"

enum { X86_BP = 6, X86_SP, X86_IP, ARM64_FP = 29, ARM64_LR, ARM64_SP, ARM64_PC, NONE = 0xff };

/* AX, BX, CX, DX, SI, DI, BP, SP, IP, the flags and six segments, then R8 to R15. */
static const uint8_t x86_64_numbers[] = {0,    3,    2,    1,    4, 5, 6,  7,  16, NONE, NONE, NONE,
                                         NONE, NONE, NONE, NONE, 8, 9, 10, 11, 12, 13,   14,   15};
static const uint8_t i386_numbers[] = {0, 3, 1, 2, 6, 7, 5, 4, 8};

uint64_t registers_mask_of_sleeper(void)
{
    return UINT64_C(3) << (OWN_MACHINE == EM_AARCH64 ? ARM64_SP : X86_SP);
}

uint64_t registers_mask(bool all)
{
    if (OWN_MACHINE == EM_AARCH64)
        return all ? (UINT64_C(2) << ARM64_PC) - 1 : UINT64_C(15) << ARM64_FP;
    if (OWN_MACHINE != EM_X86_64)
        return 0;
    /* AX to IP and R8 to R15, or else BP, SP and IP. */
    enum { X86_AX_TO_IP = (2 << X86_IP) - 1, X86_R8_TO_R15 = 0xff << 16 };
    return all ? X86_AX_TO_IP | X86_R8_TO_R15 : 7 << X86_BP;
}

static unsigned dwarf_number(unsigned elf_machine, unsigned number)
{
    if (elf_machine == EM_X86_64)
        return number < sizeof x86_64_numbers ? x86_64_numbers[number] : NONE;
    if (elf_machine == EM_386)
        return number < sizeof i386_numbers ? i386_numbers[number] : NONE;
    return number < MAX_REGISTERS ? number : NONE;
}

bool registers_translate(unsigned elf_machine, const struct sampled_stack *sample,
                         struct unwind_input *input)
{
    if (sample->is_32_bit)
        elf_machine = elf_machine == EM_X86_64 ? EM_386 : EM_NONE;
    const struct machine *machine = machine_of(elf_machine);
    input->machine = machine;
    const uint64_t *value = sampled_registers(sample);
    input->known = 0;
    for (uint64_t mask = machine ? sample->register_mask : 0; mask; mask &= mask - 1, value++) {
        unsigned number = dwarf_number(machine->elf, (unsigned)__builtin_ctzll(mask));
        if (number != NONE) {
            input->registers[number] = *value;
            input->known |= UINT64_C(1) << number;
        }
    }
    return machine && (input->known >> machine->pc & 1) && (input->known >> machine->sp & 1);
}
