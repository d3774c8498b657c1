/* A .dwo file or a package, as the other half of the program that seeds.sh builds. */
#include "symbols/helper/line_table.h"
#include "tests/fuzz/fuzz.h"

static struct dwarf_file *open_input(void *path, const char *directory G_GNUC_UNUSED,
                                     const char *name G_GNUC_UNUSED)
{
    return dwarf_file_new(file_open_regular(path));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct dwarf_file *skeleton = dwarf_file_new(file_open_regular("skeleton"));
    Elf64_Shdr text;
    g_assert(skeleton && elf_file_section_named(skeleton->file, ".text", &text));
    struct lines *lines = lines_load(
        skeleton, NULL, (struct split_opener){open_input, (void *)fuzz_file(data, size)});
    struct source_place places[MAX_INLINE_DEPTH];
    for (uint64_t at = 0; at < text.sh_size; at += 2)
        g_assert(lines_find(lines, text.sh_addr + at, places) <= MAX_INLINE_DEPTH);
    lines_free(lines);
    dwarf_file_free(skeleton);
    return 0;
}
