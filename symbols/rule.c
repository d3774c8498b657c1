#include "symbols/rule.h"

#include <dwarf.h>
#include <stddef.h>

enum { MAX_OPERANDS = 8 };

static const struct formula unknown = {.base = BASE_UNKNOWN};

static struct formula sum(uint64_t base, uint64_t offset)
{
    if ((base >= MAX_REGISTERS && base != BASE_CFA && base != BASE_ZERO) ||
        (int64_t)offset != (int32_t)offset)
        return unknown;
    return (struct formula){.offset = (int32_t)offset, .base = (uint8_t)base};
}

static struct formula add(struct formula formula, uint64_t amount)
{
    if (!formula.loads)
        return sum(formula.base, (uint64_t)formula.offset + amount);
    uint64_t addend = (uint64_t)formula.addend + amount;
    formula.addend = (int16_t)addend;
    return formula.addend == (int64_t)addend ? formula : unknown;
}

static struct formula load(struct formula formula)
{
    formula.base = formula.loads ? BASE_UNKNOWN : formula.base;
    formula.loads = true;
    return formula;
}

static bool is_constant(struct formula formula)
{
    return formula.base == BASE_ZERO && !formula.loads;
}

static struct formula combine(unsigned operation, struct formula a, struct formula b)
{
    if (operation == DW_OP_plus && (is_constant(a) || is_constant(b)))
        return is_constant(b) ? add(a, (uint64_t)b.offset) : add(b, (uint64_t)a.offset);
    if (!is_constant(a) || !is_constant(b))
        return unknown;
    uint64_t left = (uint64_t)a.offset, right = (uint64_t)b.offset;
    return operation == DW_OP_and  ? sum(BASE_ZERO, left & right)
           : operation == DW_OP_ge ? sum(BASE_ZERO, a.offset >= b.offset)
                                   : sum(BASE_ZERO, left << (right & 63));
}

/* A rule is for one address, so the program counter is a constant. A stub's rule tests its low
 * bits. */
static struct formula operand(const struct machine *machine, const Dwarf_Op *op, uint64_t address)
{
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        return sum(BASE_ZERO, op->atom - (unsigned)DW_OP_lit0);
    if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        return sum(BASE_ZERO, op->number);
    if (op->atom == DW_OP_call_frame_cfa)
        return sum(BASE_CFA, 0);
    bool is_short = op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31;
    if (!is_short && op->atom != DW_OP_bregx && op->atom != DW_OP_regx)
        return unknown;
    uint64_t base = is_short ? op->atom - (unsigned)DW_OP_breg0 : op->number;
    uint64_t offset = is_short ? op->number : op->atom == DW_OP_bregx ? op->number2 : 0;
    return base == machine->pc    ? sum(BASE_ZERO, address % 4096 + offset)
           : base < MAX_REGISTERS ? sum(base, offset)
                                  : unknown;
}

static struct formula evaluate(const struct machine *machine, const Dwarf_Op *ops, size_t count,
                               uint64_t address)
{
    struct formula stack[MAX_OPERANDS];
    size_t depth = 0;
    for (const Dwarf_Op *op = ops; count-- && op->atom != DW_OP_stack_value; op++) {
        bool is_binary = op->atom == DW_OP_plus || op->atom == DW_OP_and || op->atom == DW_OP_ge ||
                         op->atom == DW_OP_shl;
        if (is_binary && depth >= 2) {
            depth--;
            stack[depth - 1] = combine(op->atom, stack[depth - 1], stack[depth]);
        } else if ((op->atom == DW_OP_deref || op->atom == DW_OP_plus_uconst) && depth >= 1) {
            stack[depth - 1] = op->atom == DW_OP_deref ? load(stack[depth - 1])
                                                       : add(stack[depth - 1], op->number);
        } else if (depth == MAX_OPERANDS ||
                   (stack[depth++] = operand(machine, op, address)).base == BASE_UNKNOWN) {
            return unknown;
        }
    }
    return depth ? stack[depth - 1] : unknown;
}

/* libdw calls some untouched registers undefined, so only the caller can say what that means. */
static struct formula saved_register(const struct machine *machine, Dwarf_Frame *frame, int number,
                                     uint64_t address, bool *undefined)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_register(frame, number, room, &ops, &count) != 0)
        return unknown;
    *undefined = !count && ops;
    if (!count)
        return sum((uint64_t)number, 0);
    struct formula formula = evaluate(machine, ops, count, address);
    return ops[count - 1].atom == DW_OP_stack_value || ops[count - 1].atom == DW_OP_regx
               ? formula
               : load(formula);
}

struct rule rule_from_frame(const struct machine *machine, Dwarf_Frame *frame, uint64_t address)
{
    bool is_signal = false, is_outermost = false, ignored;
    int return_column = dwarf_frame_info(frame, NULL, NULL, &is_signal);
    Dwarf_Op *ops;
    size_t count;
    struct rule rule = {
        .cfa = dwarf_frame_cfa(frame, &ops, &count) == 0 ? evaluate(machine, ops, count, address)
                                                         : unknown,
        .pc = saved_register(machine, frame, return_column, address, &is_outermost),
        .fp = saved_register(machine, frame, machine->fp, address, &ignored),
        .spare = machine->has_link_register
                     ? unknown
                     : saved_register(machine, frame, machine->spare, address, &ignored),
    };
    rule.kind = is_outermost ? RULE_OUTERMOST : is_signal ? RULE_SIGNAL : RULE_CALL;
    return rule;
}

struct rule rule_at_entry(const struct machine *machine)
{
    if (machine->has_link_register)
        return (struct rule){sum(machine->sp, 0), sum(machine->spare, 0), sum(machine->fp, 0),
                             unknown, .kind = RULE_CALL};
    return (struct rule){sum(machine->sp, machine->word), load(sum(machine->sp, 0)),
                         sum(machine->fp, 0), sum(machine->spare, 0), .kind = RULE_CALL};
}

struct rule rule_by_frame_pointer(const struct machine *machine)
{
    return (struct rule){sum(machine->fp, 2UL * machine->word),
                         load(sum(machine->fp, machine->word)), load(sum(machine->fp, 0)), unknown,
                         .kind = RULE_CALL};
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
            return (struct rule){.cfa = load(sum(machine->sp, frames[i].sp)),
                                 .pc = load(sum(machine->sp, frames[i].pc)),
                                 .fp = load(sum(machine->sp, frames[i].fp)),
                                 .spare = load(sum(machine->sp, frames[i].spare)),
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
