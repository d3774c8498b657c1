/* arm64, unwound on any machine: real rules from a cross-built file, over a stack made by hand. */
#include "symbols/unwind.h"
#include "symbols/unwind_table.h"
#include "tests/support/process.h"

static const char program[] =
    ".cfi_sections .eh_frame\n.globl _start\n"
    "_start: .cfi_startproc; .cfi_undefined x30; bl outer; nop; .cfi_endproc\n"
    "outer: .cfi_startproc; hint #25; .cfi_negate_ra_state; stp x29, x30, [sp, -48]!\n"
    ".cfi_def_cfa_offset 48; .cfi_offset x29, -48; .cfi_offset x30, -40; mov x29, sp; bl leaf; "
    "ret; .cfi_endproc\n"
    "leaf: .cfi_startproc; nop; ret; .cfi_endproc\n";

enum { START = 0x1000, OUTER = START + 8, LEAF = OUTER + 20, SP = 0x70000 };

static const struct rule *rule_at(void *table, uint64_t address)
{
    static struct rule rule;
    rule = unwind_table_rule(table, address);
    return address - START < 0x100 ? &rule : NULL;
}

static struct unwind_input in_leaf(const uint64_t *stack, size_t size)
{
    needs_program("ld.lld");
    must_run("clang --target=aarch64-linux-gnu -fuse-ld=lld -nostdlib -pie "
             "-Wl,-z,max-page-size=4096,-Ttext=0x1000 %s -o $SCRATCH/arm",
             scratch_file("arm.s", program));
    struct stat status;
    require(stat(scratch("arm"), &status) == 0);
    void *table =
        test_keep(unwind_table_load(&(struct origin){scratch("arm"), .inode = status.st_ino},
                                    &(struct process_ref){0}),
                  (GDestroyNotify)unwind_table_free);
    return (struct unwind_input){machine_of(EM_AARCH64),
                                 {[29] = SP, OUTER + 16, SP, LEAF},
                                 UINT64_C(15) << 29,
                                 (const uint8_t *)stack,
                                 size,
                                 .rule_at = rule_at,
                                 .context = table};
}

TEST(a_leaf_returns_through_the_link_register_and_signatures_are_taken_off)
{
    const uint64_t stack[6] = {0, (START + 4) | UINT64_C(0x005a) << 48};
    uint64_t addresses[8];
    struct unwind_input input = in_leaf(stack, sizeof stack);
    uint64_t stack_pointers[8];
    struct trace trace = {addresses, stack_pointers, .capacity = 8};
    unwind(&input, &trace);
    require(trace.whole && trace.count == 3);
    assert_memory_equal(stack_pointers, ((uint64_t[]){SP, SP, SP + 48}), 3 * sizeof *addresses);
    assert_memory_equal(addresses, ((uint64_t[]){LEAF, OUTER + 15, START + 3}),
                        3 * sizeof *addresses);
}

TEST(without_a_copy_the_chain_supplies_what_the_link_register_does_not)
{
    uint64_t addresses[8];
    struct unwind_input input = in_leaf(NULL, 0);
    input.chain = (uint64_t[]){LEAF, START + 4, 0xbad};
    input.chain_length = 3;
    struct trace trace = {addresses, .capacity = 8};
    unwind(&input, &trace);
    unwind_check(&input, &trace);
    require(trace.whole && trace.count == 3);
    assert_memory_equal(addresses, ((uint64_t[]){LEAF, OUTER + 15, START + 3}),
                        3 * sizeof *addresses);
}

/* Such as the vdso. Runtimes need the stack pointer to find and to place their frames. */
TEST(the_stack_pointer_is_exact_again_beyond_code_without_rules)
{
    enum { WITHOUT_RULES = START + 0x80, OUTER_FRAME = SP + 32 };
    const uint64_t stack[10] = {OUTER_FRAME, OUTER + 16, 0, 0, 0, START + 4};
    struct unwind_input input = in_leaf(stack, sizeof stack);
    input.registers[input.machine->pc] = WITHOUT_RULES;
    uint64_t addresses[8], stack_pointers[8];
    struct trace trace = {addresses, stack_pointers, .capacity = 8};
    unwind(&input, &trace);
    require(trace.whole && trace.count == 3);
    assert_int_equal(addresses[2], START + 3);
    assert_int_equal(stack_pointers[2], OUTER_FRAME + 48);
}

enum { PROBED_CODE = 0x1000, FIRST_CODE = 0x2000, TRAMPOLINE = 0x7000 };

/* x86-64 code with frame pointers, whose first byte is the entry of a function. */
static const struct rule *rule_with_pointers(void *unused G_GNUC_UNUSED, uint64_t address)
{
    static struct rule rule;
    const struct machine *machine = machine_of(EM_X86_64);
    rule = address == PROBED_CODE ? rule_at_entry(machine) : rule_by_frame_pointer(machine);
    if (address >= FIRST_CODE)
        rule.kind = RULE_OUTERMOST;
    return address >= PROBED_CODE && address < FIRST_CODE + 0x100 ? &rule : NULL;
}

static struct trace unwind_probed(uint64_t pc, const uint64_t *chain, size_t chain_length)
{
    static const uint64_t stack[] = {TRAMPOLINE, SP + 24, TRAMPOLINE, 0, FIRST_CODE + 9};
    static uint64_t addresses[8];
    const struct machine *machine = machine_of(EM_X86_64);
    struct unwind_input input = {machine,
                                 .known = UINT32_MAX,
                                 .stack = (const uint8_t *)stack,
                                 .stack_size = sizeof stack,
                                 .chain = chain,
                                 .chain_length = chain_length,
                                 .rule_at = rule_with_pointers};
    input.registers[machine->pc] = pc;
    input.registers[machine->sp] = SP;
    input.registers[machine->fp] = SP + 8;
    struct trace trace = {addresses, .capacity = G_N_ELEMENTS(addresses)};
    unwind(&input, &trace);
    return trace;
}

TEST(the_chain_gives_the_return_addresses_that_pending_probes_have_taken)
{
    struct trace trace = unwind_probed(0x1010, (uint64_t[]){0x1010, 0x1021, FIRST_CODE + 9}, 3);
    require(trace.whole && trace.count == 3 && trace.addresses[1] == 0x1020);

    trace =
        unwind_probed(PROBED_CODE, (uint64_t[]){PROBED_CODE, 0x1011, 0x1021, FIRST_CODE + 9}, 4);
    require(trace.whole && trace.count == 4);
    require(trace.addresses[1] == 0x1010 && trace.addresses[2] == 0x1020);

    /* Before Linux 6.11 the chain has the trampoline too. */
    trace = unwind_probed(0x1010, (uint64_t[]){0x1010, TRAMPOLINE, FIRST_CODE + 9}, 3);
    require(!trace.whole && trace.count == 1);
}
