/* The small text parsers: mappings, CPU lists, the kernel's symbols, and foreign names. */
#include "engine/base/text.h"
#include "engine/host/cpu_map.h"
#include "engine/host/mappings.h"
#include "symbols/kallsyms.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *line = fuzz_string(data, size);
    g_autoptr(GByteArray) batch = g_byte_array_new();
    mappings_add_line(batch, (struct record){0}, line);
    struct error error;
    cpu_map_unref(cpu_map_parse(line, &error));
    g_autoptr(Text) text = text_new(line);
    g_assert(g_utf8_validate(text->chars, -1, NULL));

    struct kallsyms *kallsyms = kallsyms_new(fuzz_file(data, size));
    struct symbol symbol;
    for (uint64_t address = 0x80; address < 0x1000; address += 0x180)
        if (kallsyms_find(kallsyms, address, &symbol) == NAME_FOUND)
            g_assert(address - symbol.start < symbol.size && strlen(symbol.name) < size);
    kallsyms_free(kallsyms);
    return 0;
}
