#include "symbols/rule.h"

#include <stddef.h>

static const struct formula unknown = {.base = BASE_UNKNOWN};

struct formula formula_sum(uint64_t base, uint64_t offset)
{
    if ((base >= MAX_REGISTERS && base != BASE_CFA && base != BASE_ZERO) ||
        (int64_t)offset != (int32_t)offset)
        return unknown;
    return (struct formula){.offset = (int32_t)offset, .base = (uint8_t)base};
}

struct formula formula_of_register(uint64_t number, uint64_t offset)
{
    return number < MAX_REGISTERS ? formula_sum(number, offset) : unknown;
}

struct formula formula_add(struct formula formula, uint64_t amount)
{
    if (!formula.loads)
        return formula_sum(formula.base, (uint64_t)formula.offset + amount);
    uint64_t addend = (uint64_t)formula.addend + amount;
    formula.addend = (int16_t)addend;
    return formula.addend == (int64_t)addend ? formula : unknown;
}

struct formula formula_load(struct formula formula)
{
    formula.base = formula.loads ? BASE_UNKNOWN : formula.base;
    formula.loads = true;
    return formula;
}

struct rule rule_at_entry(const struct machine *machine)
{
    if (machine->has_link_register)
        return (struct rule){formula_sum(machine->sp, 0), formula_sum(machine->spare, 0),
                             formula_sum(machine->fp, 0), unknown, .kind = RULE_CALL};
    return (struct rule){formula_sum(machine->sp, machine->word),
                         formula_load(formula_sum(machine->sp, 0)), formula_sum(machine->fp, 0),
                         formula_sum(machine->spare, 0), .kind = RULE_CALL};
}

struct rule rule_by_frame_pointer(const struct machine *machine)
{
    return (struct rule){formula_sum(machine->fp, 2UL * machine->word),
                         formula_load(formula_sum(machine->fp, machine->word)),
                         formula_load(formula_sum(machine->fp, 0)), unknown, .kind = RULE_CALL};
}

struct rule rule_for_signal(const struct machine *machine)
{
    /* Where the kernel's signal frame has the interrupted registers. */
    static const struct {
        unsigned elf, sp, pc, fp, spare;
    } frames[] = {
        {EM_X86_64, .sp = 160, .pc = 168, .fp = 120, .spare = 128},
        {EM_AARCH64, .sp = 560, .pc = 568, .fp = 544, .spare = 552},
    };
    for (size_t i = 0; i < sizeof frames / sizeof *frames; i++)
        if (frames[i].elf == machine->elf)
            return (struct rule){.cfa = formula_load(formula_sum(machine->sp, frames[i].sp)),
                                 .pc = formula_load(formula_sum(machine->sp, frames[i].pc)),
                                 .fp = formula_load(formula_sum(machine->sp, frames[i].fp)),
                                 .spare = formula_load(formula_sum(machine->sp, frames[i].spare)),
                                 .kind = RULE_SIGNAL};
    return rule_dead_end();
}

struct rule rule_dead_end(void)
{
    return (struct rule){.cfa = unknown, .kind = RULE_CALL};
}

bool rule_keeps_frame_pointer(const struct machine *machine, const struct rule *rule)
{
    if (rule->flags & RULE_HAS_POINTER)
        return true;
    if (rule->kind != RULE_CALL)
        return rule->kind == RULE_NONE;
    /* On arm64 the frame is described from the stack pointer even when there is a frame record. */
    if (machine->has_link_register)
        return rule->fp.loads && rule->pc.loads &&
               rule->pc.offset == rule->fp.offset + machine->word;
    return rule->cfa.base == machine->fp && rule->fp.loads &&
           (rule->fp.base == machine->fp ? rule->fp.offset == 0
                                         : rule->cfa.offset + rule->fp.offset == 0);
}
