#include "symbols/go_module.h"

#include "symbols/cursor.h"

/* The words of runtime.moduledata, since Go 1.16. */
enum { WORD_TABLE, WORD_NAMES, WORD_TEXT = 22 };

/* lld and mold leave a position-independent program's pointers as zeroes, for the loader to fill.
 */
static void relocate(const struct elf_file *file, uint8_t *data, size_t size, uint64_t address)
{
    Elf64_Shdr header;
    g_autoptr(GBytes) bytes =
        elf_file_contents(file, elf_file_section_named(file, ".rela.dyn", &header));
    if (!bytes || !file->is_64_bit || size < sizeof(uint64_t))
        return;
    struct cursor in = cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    while (in.left) {
        Elf64_Rela relocation;
        cursor_copy(&in, &relocation, sizeof relocation);
        uint64_t at = relocation.r_offset - address;
        if (!ELF64_R_SYM(relocation.r_info) && at <= size - sizeof(uint64_t))
            memcpy(data + at, &relocation.r_addend, sizeof(uint64_t));
    }
}

static uint64_t word_at(const uint8_t *record, size_t index, size_t word)
{
    struct cursor in = cursor_over(record + index * word, word);
    return word == 8 ? cursor_u64(&in) : cursor_u32(&in);
}

uint64_t go_module_text(const struct elf_file *file, uint64_t table, uint64_t names)
{
    static const char *const sections[] = {".go.module", ".noptrdata"};
    size_t word = file->is_64_bit ? 8 : 4;
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        Elf64_Shdr header;
        GBytes *bytes = elf_file_contents(file, elf_file_section_named(file, sections[i], &header));
        if (!bytes)
            continue;
        size_t size;
        g_autofree uint8_t *data = g_bytes_unref_to_data(bytes, &size);
        relocate(file, data, size, header.sh_addr);
        for (size_t at = 0; at + (WORD_TEXT + 1) * word <= size; at += word)
            if (word_at(data + at, WORD_TABLE, word) == table &&
                word_at(data + at, WORD_NAMES, word) == names)
                return word_at(data + at, WORD_TEXT, word);
    }
    return 0;
}
