/* An ELF file, through everything that reads one. */
#include "symbols/binary.h"
#include "symbols/disassemble.h"
#include "tests/fuzz/fuzz.h"

static void probe(struct binary *binary, uint64_t address)
{
    struct symbol symbol;
    if (binary_find(binary, address, &symbol) == GAP_NONE)
        g_free(symbol_demangle(symbol.name));
    struct source_place places[MAX_INLINE_DEPTH];
    binary_lines(binary, address, places);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_file(data, size);
    struct stat status;
    enum gap gap;
    g_autoptr(GHashTable) shelf = binary_shelf_new();
    stat(path, &status);
    struct binary *binary = binary_open(shelf, &(struct origin){path, .inode = status.st_ino},
                                        &(struct witness){0}, &gap);
    for (uint64_t offset = 0, address; binary && offset < size; offset += 24)
        if (elf_file_address(binary_file(binary), offset, &address))
            probe(binary, address);
    binary_close(binary);
    return 0;
}
