#include "symbols/cfi.h"

#include <dwarf.h>

#include "symbols/cfi_expression.h"

enum { MAX_REMEMBERED = 16 };
/* In bytes of instructions. A file that uses up MOST_LONG_WORK loses its long entries. */
enum { LONG_ENTRY = 8 * 1024, LONGEST_ENTRY = 1 << 20, MOST_LONG_WORK = 256 << 20 };

/* The registers that a rule restores. */
enum column { COLUMN_PC, COLUMN_FP, COLUMN_SPARE, COLUMNS };

/* A row of the table that the instructions describe. */
struct row {
    uint64_t cfa_register, cfa_offset; /* as last set; `cfa` may come from an expression instead */
    struct formula cfa;
    struct saved {
        struct formula formula;
        bool is_undefined;
    } saved[COLUMNS];
};

/* Runs instructions until it has the row for one address. */
struct interpreter {
    const struct cfi *cfi;
    const struct cie *cie;
    uint64_t registers[COLUMNS]; /* their numbers */
    uint64_t address, location;  /* where the row is wanted, and where `row` starts to hold */
    struct row row, initial;     /* the second is as the CIE leaves it */
    struct row remembered[MAX_REMEMBERED];
    size_t remembered_count;
};

static struct cfi_entry entry_at(const struct cfi *cfi, uint64_t offset)
{
    size_t size;
    const void *bytes = g_bytes_get_data(cfi->section, &size);
    struct cursor in = cursor_over(bytes, size);
    if (offset >= size)
        return (struct cfi_entry){0};
    cursor_take(&in, offset);
    return cfi_entry_read(&cfi->format, in, offset);
}

static bool parse_with_cie(const struct cfi *cfi, const struct cfi_entry *entry, struct cie *cie,
                           struct fde *fde)
{
    if (!entry->is_fde)
        return false;
    struct cfi_entry shared = entry_at(cfi, entry->cie);
    return cie_parse(&cfi->format, &shared, cie) && fde_parse(&cfi->format, entry, cie, fde);
}

static uint64_t read_fde(void *cfi, uint64_t offset, struct fde *fde)
{
    struct cfi_entry entry = entry_at(cfi, offset);
    struct cie cie;
    if (!parse_with_cie(cfi, &entry, &cie, fde))
        *fde = (struct fde){0};
    return entry.next;
}

struct cfi cfi_of_eh_frame(const struct machine *machine, GBytes *section, uint64_t address,
                           GBytes *header, uint64_t header_address)
{
    struct cfi cfi = {.machine = machine, .format = {.address = address, .word = machine->word}};
    if (!section)
        return cfi;
    cfi.section = g_bytes_ref(section);
    /* Static programs often have no index. */
    if (!cfi_index_take(&cfi.index, &cfi.format, header, header_address))
        cfi_index_make(&cfi.index, address, read_fde, &cfi);
    return cfi;
}

struct cfi cfi_of_debug_frame(const struct machine *machine, GBytes *section, uint64_t code)
{
    struct cfi cfi = {.machine = machine,
                      .format = {.word = machine->word, .is_debug_frame = true}};
    if (!section)
        return cfi;
    cfi.section = g_bytes_ref(section);
    cfi_index_make(&cfi.index, code, read_fde, &cfi);
    return cfi;
}

void cfi_destroy(struct cfi *cfi)
{
    cfi_index_destroy(&cfi->index);
    g_clear_pointer(&cfi->section, g_bytes_unref);
}

static void set_cfa(struct row *row, uint64_t number, uint64_t offset)
{
    row->cfa_register = number;
    row->cfa_offset = offset;
    row->cfa = formula_of_register(number, offset);
}

static void set_saved(struct interpreter *interpreter, uint64_t number, struct saved saved)
{
    for (size_t column = 0; column < COLUMNS; column++)
        if (interpreter->registers[column] == number)
            interpreter->row.saved[column] = saved;
}

static void restore(struct interpreter *interpreter, uint64_t number)
{
    for (size_t column = 0; column < COLUMNS; column++)
        if (interpreter->registers[column] == number)
            interpreter->row.saved[column] = interpreter->initial.saved[column];
}

static struct formula past_cfa(const struct interpreter *interpreter, uint64_t factor)
{
    return formula_sum(BASE_CFA, factor * interpreter->cie->data_alignment);
}

/* Reads the rest of an instruction that says where the caller's register `number` is. */
static struct formula read_place(const struct interpreter *interpreter, uint8_t opcode,
                                 uint64_t number, struct cursor *in)
{
    const struct machine *machine = interpreter->cfi->machine;
    switch (opcode) {
    case DW_CFA_offset:
    case DW_CFA_offset_extended:
        return formula_load(past_cfa(interpreter, cursor_varint(in)));
    case DW_CFA_offset_extended_sf:
        return formula_load(past_cfa(interpreter, cursor_signed_varint(in)));
    case DW_CFA_GNU_negative_offset_extended:
        return formula_load(past_cfa(interpreter, -cursor_varint(in)));
    case DW_CFA_val_offset:
        return past_cfa(interpreter, cursor_varint(in));
    case DW_CFA_val_offset_sf:
        return past_cfa(interpreter, cursor_signed_varint(in));
    case DW_CFA_register:
        return formula_of_register(cursor_varint(in), 0);
    case DW_CFA_expression:
        return formula_load(cfi_evaluate(machine, cursor_block(in), interpreter->address, true));
    case DW_CFA_val_expression:
        return cfi_evaluate(machine, cursor_block(in), interpreter->address, true);
    case DW_CFA_undefined:
    case DW_CFA_same_value:
        return formula_of_register(number, 0);
    default:
        in->failed = true;
        return (struct formula){.base = BASE_UNKNOWN};
    }
}

static void save(struct interpreter *interpreter, uint8_t opcode, uint64_t number,
                 struct cursor *in)
{
    set_saved(interpreter, number,
              (struct saved){.formula = read_place(interpreter, opcode, number, in),
                             .is_undefined = opcode == DW_CFA_undefined});
}

/* Each of these three returns false for an instruction that is not of its kind. */
static bool define_cfa(struct interpreter *interpreter, uint8_t opcode, struct cursor *in)
{
    struct row *row = &interpreter->row;
    uint64_t number = row->cfa_register;
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf ||
        opcode == DW_CFA_def_cfa_register)
        number = cursor_varint(in);
    switch (opcode) {
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_offset:
        set_cfa(row, number, cursor_varint(in));
        return true;
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_offset_sf:
        set_cfa(row, number, cursor_signed_varint(in) * interpreter->cie->data_alignment);
        return true;
    case DW_CFA_def_cfa_register:
        set_cfa(row, number, row->cfa_offset);
        return true;
    case DW_CFA_def_cfa_expression:
        row->cfa_register = BASE_UNKNOWN;
        row->cfa =
            cfi_evaluate(interpreter->cfi->machine, cursor_block(in), interpreter->address, false);
        return true;
    default:
        return false;
    }
}

static bool advance(struct interpreter *interpreter, uint8_t opcode, struct cursor *in)
{
    const struct cfi *cfi = interpreter->cfi;
    uint64_t unit = interpreter->cie->code_alignment;
    const uint8_t *section;
    switch (opcode) {
    case DW_CFA_advance_loc1:
        interpreter->location += cursor_u8(in) * unit;
        return true;
    case DW_CFA_advance_loc2:
        interpreter->location += cursor_u16(in) * unit;
        return true;
    case DW_CFA_advance_loc4:
        interpreter->location += cursor_u32(in) * unit;
        return true;
    case DW_CFA_set_loc:
        section = g_bytes_get_data(cfi->section, NULL);
        interpreter->location = cfi_read_address(&cfi->format, in, interpreter->cie->encoding,
                                                 (uint64_t)(in->at - section));
        return true;
    default:
        return false;
    }
}

static bool remember_or_restore(struct interpreter *interpreter, uint8_t opcode, struct cursor *in)
{
    switch (opcode) {
    case DW_CFA_remember_state:
        in->failed |= interpreter->remembered_count == MAX_REMEMBERED;
        if (!in->failed)
            interpreter->remembered[interpreter->remembered_count++] = interpreter->row;
        return true;
    case DW_CFA_restore_state:
        in->failed |= interpreter->remembered_count == 0;
        if (!in->failed)
            interpreter->row = interpreter->remembered[--interpreter->remembered_count];
        return true;
    case DW_CFA_restore_extended:
        restore(interpreter, cursor_varint(in));
        return true;
    default:
        return false;
    }
}

/* A bad instruction fails `in`. */
static void run_instruction(struct interpreter *interpreter, struct cursor *in)
{
    uint8_t opcode = cursor_u8(in);
    /* The three commonest have their operand in the low bits. */
    uint8_t short_opcode = opcode & 0xc0, operand = opcode & 0x3f;
    if (short_opcode == DW_CFA_advance_loc)
        interpreter->location += operand * interpreter->cie->code_alignment;
    else if (short_opcode == DW_CFA_offset)
        save(interpreter, DW_CFA_offset, operand, in);
    else if (short_opcode == DW_CFA_restore)
        restore(interpreter, operand);
    else if (opcode == DW_CFA_GNU_args_size)
        cursor_varint(in);
    else if (opcode == DW_CFA_nop || opcode == DW_CFA_AARCH64_negate_ra_state)
        return; /* a signature is taken off every return address anyway */
    else if (!define_cfa(interpreter, opcode, in) && !advance(interpreter, opcode, in) &&
             !remember_or_restore(interpreter, opcode, in))
        save(interpreter, opcode, cursor_varint(in), in);
}

static bool run(struct interpreter *interpreter, struct cursor in)
{
    while (in.left && !in.failed && interpreter->location <= interpreter->address)
        run_instruction(interpreter, &in);
    return !in.failed;
}

static bool interpret(const struct cfi *cfi, const struct cie *cie, const struct fde *fde,
                      uint64_t address, struct row *row)
{
    const struct machine *machine = cfi->machine;
    struct interpreter interpreter = {
        .cfi = cfi,
        .cie = cie,
        .registers = {[COLUMN_PC] = cie->return_column,
                      [COLUMN_FP] = machine->fp,
                      [COLUMN_SPARE] = machine->spare},
        .address = address,
        .location = fde->start,
    };
    set_cfa(&interpreter.row, BASE_UNKNOWN, 0);
    for (size_t column = 0; column < COLUMNS; column++)
        interpreter.row.saved[column].formula =
            formula_of_register(interpreter.registers[column], 0);
    interpreter.initial = interpreter.row;
    if (!run(&interpreter, cie->instructions))
        return false;
    interpreter.initial = interpreter.row;
    if (!run(&interpreter, fde->instructions))
        return false;
    *row = interpreter.row;
    return true;
}

static bool can_afford(struct cfi *cfi, size_t length)
{
    if (length <= LONG_ENTRY)
        return true;
    if (length > LONGEST_ENTRY || cfi->long_work > MOST_LONG_WORK)
        return false;
    cfi->long_work += length;
    return true;
}

bool cfi_rule_at(struct cfi *cfi, uint64_t address, struct rule *rule)
{
    size_t rank = cfi_index_rank(&cfi->index, address);
    if (!rank)
        return false;
    struct cfi_entry entry = entry_at(cfi, cfi_index_fde(&cfi->index, rank - 1));
    struct cie cie;
    struct fde fde;
    struct row row;
    if (!parse_with_cie(cfi, &entry, &cie, &fde) || address - fde.start >= fde.size ||
        !can_afford(cfi, cie.instructions.left + fde.instructions.left) ||
        !interpret(cfi, &cie, &fde, address, &row))
        return false;
    *rule = (struct rule){.cfa = row.cfa,
                          .pc = row.saved[COLUMN_PC].formula,
                          .fp = row.saved[COLUMN_FP].formula,
                          .spare = row.saved[COLUMN_SPARE].formula,
                          .kind = cie.is_signal ? RULE_SIGNAL : RULE_CALL};
    if (cfi->machine->has_link_register)
        rule->spare = (struct formula){.base = BASE_UNKNOWN};
    if (row.saved[COLUMN_PC].is_undefined)
        rule->kind = RULE_OUTERMOST;
    return true;
}
