/* Bytes as call frame information, which is also what the helper gives for a compressed section. */
#include "symbols/cfi.h"

#include "symbols/cfi_expression.h"
#include "tests/fuzz/fuzz.h"

static void check_formula(struct formula formula)
{
    g_assert(formula.base < MAX_REGISTERS ||
             (formula.base >= BASE_CFA && formula.base <= BASE_UNKNOWN));
}

static void ask_everywhere(struct cfi cfi)
{
    static const uint64_t distances[] = {0, 1, 5, 20, 300};
    for (size_t i = 0; i < MIN(cfi.index.count, 16); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(distances); j++) {
            struct rule rule;
            if (!cfi_rule_at(&cfi, cfi_index_function(&cfi.index, i) + distances[j], &rule))
                continue;
            check_formula(rule.cfa);
            check_formula(rule.pc);
            check_formula(rule.fp);
            check_formula(rule.spare);
        }
    }
    cfi_destroy(&cfi);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const unsigned machines[] = {EM_X86_64, EM_386, EM_AARCH64};
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    for (size_t i = 0; i < G_N_ELEMENTS(machines); i++) {
        const struct machine *machine = machine_of(machines[i]);
        ask_everywhere(cfi_of_eh_frame(machine, bytes, 0x2000, NULL, 0));
        ask_everywhere(cfi_of_eh_frame(machine, bytes, 0x2000, bytes, 0x2000));
        ask_everywhere(cfi_of_debug_frame(machine, bytes, 0x1000));
        check_formula(cfi_evaluate(machine, cursor_over(data, size), 0x1000, size % 2));
    }
    return 0;
}
