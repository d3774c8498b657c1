/* Bytes as machine code, as Go's function table, and as a name. */
#include "engine/base/text.h"
#include "symbols/disassemble.h"
#include "symbols/go_rule.h"
#include "tests/fuzz/fuzz.h"
#include "tui/table/shorten.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const unsigned machines[] = {EM_X86_64, EM_386, EM_AARCH64};
    const char *trouble = NULL;
    g_autoptr(GArray) decoded = disassemble(machines[size % 3], data, size, 0x1000, &trouble);
    g_assert(decoded || !size);

    struct go_table *table = go_table_parse(g_bytes_new(data, size), 0x1000);
    struct symbol symbol;
    if (go_table_find(table, 0x1004, &symbol))
        g_assert(strlen(symbol.name) < size);
    struct rule rule;
    go_rule_at(table, machine_of(machines[size % 3]), 0x1004, &rule);
    go_table_free(table);

    g_autofree char *name = fuzz_string(data, size), *plain = symbol_demangle(name);
    g_autoptr(Text) text = text_new(plain);
    g_autofree char *shorter = shorten_symbol(text->chars, (int)size % 40);
    g_assert(g_utf8_validate(shorter, -1, NULL));
    return 0;
}
