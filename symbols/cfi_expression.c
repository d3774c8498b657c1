#include "symbols/cfi_expression.h"

#include <dwarf.h>

enum { MAX_OPERANDS = 8 };

static const struct formula unknown = {.base = BASE_UNKNOWN};

static struct formula constant(uint64_t value)
{
    return formula_sum(BASE_ZERO, value);
}

static bool is_constant(struct formula formula)
{
    return formula.base == BASE_ZERO && !formula.loads;
}

static struct formula combine(uint8_t opcode, struct formula a, struct formula b)
{
    uint64_t left = (uint64_t)a.offset, right = (uint64_t)b.offset;
    if (opcode == DW_OP_plus && is_constant(b))
        return formula_add(a, right);
    if (opcode == DW_OP_plus && is_constant(a))
        return formula_add(b, left);
    if (!is_constant(a) || !is_constant(b))
        return unknown;
    if (opcode == DW_OP_and)
        return constant(left & right);
    return constant(opcode == DW_OP_ge ? a.offset >= b.offset : left << (right & 63));
}

static struct formula read_constant(uint8_t opcode, struct cursor *in)
{
    switch (opcode) {
    case DW_OP_const1u:
        return constant(cursor_u8(in));
    case DW_OP_const1s:
        return constant((uint64_t)(int8_t)cursor_u8(in));
    case DW_OP_const2u:
        return constant(cursor_u16(in));
    case DW_OP_const2s:
        return constant((uint64_t)(int16_t)cursor_u16(in));
    case DW_OP_const4u:
        return constant(cursor_u32(in));
    case DW_OP_const4s:
        return constant((uint64_t)cursor_i32(in));
    case DW_OP_const8u:
    case DW_OP_const8s:
        return constant(cursor_u64(in));
    case DW_OP_constu:
        return constant(cursor_varint(in));
    case DW_OP_consts:
        return constant(cursor_signed_varint(in));
    default:
        return opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31
                   ? constant(opcode - (unsigned)DW_OP_lit0)
                   : unknown;
    }
}

static struct formula read_operand(const struct machine *machine, uint8_t opcode, struct cursor *in,
                                   uint64_t address)
{
    bool is_short = opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31;
    if (!is_short && opcode != DW_OP_bregx)
        return read_constant(opcode, in);
    uint64_t number = is_short ? opcode - (unsigned)DW_OP_breg0 : cursor_varint(in);
    uint64_t offset = cursor_signed_varint(in);
    /* A rule is for one address, so the program counter is a constant. Stubs test its low bits. */
    return number == machine->pc ? constant(address % 4096 + offset)
                                 : formula_of_register(number, offset);
}

struct formula cfi_evaluate(const struct machine *machine, struct cursor in, uint64_t address,
                            bool starts_with_cfa)
{
    struct formula stack[MAX_OPERANDS] = {formula_sum(BASE_CFA, 0)};
    size_t depth = starts_with_cfa;
    while (in.left) {
        uint8_t opcode = cursor_u8(&in);
        bool is_binary = opcode == DW_OP_plus || opcode == DW_OP_and || opcode == DW_OP_ge ||
                         opcode == DW_OP_shl;
        if (is_binary && depth >= 2) {
            depth--;
            stack[depth - 1] = combine(opcode, stack[depth - 1], stack[depth]);
        } else if (opcode == DW_OP_deref && depth >= 1) {
            stack[depth - 1] = formula_load(stack[depth - 1]);
        } else if (opcode == DW_OP_plus_uconst && depth >= 1) {
            stack[depth - 1] = formula_add(stack[depth - 1], cursor_varint(&in));
        } else {
            struct formula operand = read_operand(machine, opcode, &in, address);
            if (depth == MAX_OPERANDS || operand.base == BASE_UNKNOWN)
                return unknown;
            stack[depth++] = operand;
        }
    }
    return depth && !in.failed ? stack[depth - 1] : unknown;
}
