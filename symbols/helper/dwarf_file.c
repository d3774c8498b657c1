#include "symbols/helper/dwarf_file.h"

#include <libdeflate.h>
#include <unistd.h>

#include "symbols/cursor.h"
#include "symbols/helper/libelf_handle.h"

#define MAX_DWARF ((uint64_t)4 << 30) /* uncompressed */

struct dwarf_file *dwarf_file_new(int fd)
{
    struct elf_file *plain = elf_file_new(fd);
    if (!plain)
        return NULL;
    struct dwarf_file *file = g_new(struct dwarf_file, 1);
    *file = (struct dwarf_file){.file = plain,
                                .elf = libelf_open(plain),
                                .inflated = g_ptr_array_new_with_free_func(g_free)};
    return file;
}

void dwarf_file_free(struct dwarf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    g_ptr_array_unref(file->inflated);
    elf_file_free(file->file);
    g_free(file);
}

void dwarf_file_detach(struct dwarf_file *file)
{
    if (!file)
        return;
    elf_cntl(file->elf, ELF_C_FDDONE);
    elf_file_detach(file->file);
}

/* The header is libelf's, which changes when the section is inflated. */
static Elf_Scn *section_named(const struct dwarf_file *file, const char *name, GElf_Shdr *header)
{
    size_t index = elf_file_section_named(file->file, name, header);
    Elf_Scn *section = index ? elf_getscn(file->elf, index) : NULL;
    return gelf_getshdr(section, header) ? section : NULL;
}

/* The memory that libdw would take for the debug sections, uncompressed. */
static uint64_t unpacked_size(const struct dwarf_file *file)
{
    uint64_t total = 0;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(file->elf, section)) && gelf_getshdr(section, &header);) {
        uint8_t start[16] = {0};
        if (header.sh_type == SHT_NOBITS || header.sh_flags & SHF_ALLOC ||
            pread(file->file->fd, start, sizeof start, (off_t)header.sh_offset) < 0)
            continue;
        /* Both ways of compressing begin with the real size. */
        struct cursor in = cursor_over(start + 4, sizeof start - 4),
                      wide = cursor_over(start + 8, 8);
        uint64_t size = memcmp(start, "ZLIB", 4) == 0 ? __builtin_bswap64(cursor_u64(&in)) : 0;
        if (header.sh_flags & SHF_COMPRESSED)
            size = file->file->is_64_bit ? cursor_u64(&wide) : cursor_u32(&in);
        total += MIN(MAX(size, header.sh_size), MAX_DWARF + 1);
    }
    return total;
}

/*
 * libdw reads and inflates every section that it knows. Those about variables and macros are large.
 */
static void hide_unused_sections(const struct dwarf_file *file)
{
    static const char *const unused[] = {".debug_loc",     ".debug_loclists", ".debug_macro",
                                         ".debug_macinfo", ".debug_pubnames", ".debug_aranges"};
    for (size_t i = 0; file && i < G_N_ELEMENTS(unused); i++) {
        Elf64_Shdr header;
        Elf_Scn *section = section_named(file, unused[i], &header);
        header.sh_type = SHT_NOBITS;
        if (section)
            gelf_update_shdr(section, &header);
    }
}

/* NULL unless the section is a 64-bit file's, and sound, and packed by zlib. */
static void *inflate_section(const struct elf_file *file, size_t index, size_t *size)
{
    g_autoptr(GBytes) packed = file->is_64_bit ? elf_file_contents(file, index) : NULL;
    struct cursor in = packed
                           ? cursor_over(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed))
                           : cursor_over("", 0);
    const Elf64_Chdr *header = cursor_take(&in, sizeof *header);
    if (!header || header->ch_type != ELFCOMPRESS_ZLIB || header->ch_size > ELF_MAX_TABLE)
        return NULL;
    *size = header->ch_size;
    void *bytes = g_malloc(*size);
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (!inflater || libdeflate_zlib_decompress(inflater, in.at, in.left, bytes, *size, NULL))
        g_clear_pointer(&bytes, g_free);
    libdeflate_free_decompressor(inflater);
    return bytes;
}

/* libelf would do it with zlib, which takes three times as long and is most of a small run's cost.
 */
static void inflate_large_sections(const struct dwarf_file *file)
{
    static const char *const large[] = {".debug_info", ".debug_line",     ".debug_abbrev",
                                        ".debug_str",  ".debug_rnglists", ".debug_ranges"};
    for (size_t i = 0; i < G_N_ELEMENTS(large); i++) {
        Elf64_Shdr header;
        size_t size = 0;
        Elf_Scn *section = section_named(file, large[i], &header);
        void *bytes = section && header.sh_type == SHT_PROGBITS && header.sh_flags & SHF_COMPRESSED
                          ? inflate_section(file->file, elf_ndxscn(section), &size)
                          : NULL;
        if (!bytes)
            continue;
        g_ptr_array_add(file->inflated, bytes);
        /* While the section has no bits, libelf makes its data without reading any. */
        header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
        header.sh_size = size;
        header.sh_type = SHT_NOBITS;
        gelf_update_shdr(section, &header);
        Elf_Data *data = elf_getdata(section, NULL);
        if (!data)
            continue;
        data->d_buf = bytes;
        data->d_size = size;
        header.sh_type = SHT_PROGBITS;
        gelf_update_shdr(section, &header);
    }
}

Dwarf *dwarf_open(const struct dwarf_file *file)
{
    static const char *const strings[] = {".debug_str", ".debug_line_str", ".zdebug_str",
                                          ".zdebug_line_str"};
    hide_unused_sections(file);
    if (!file || unpacked_size(file) > MAX_DWARF)
        return NULL;
    inflate_large_sections(file);
    Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    /* libdw reads past a table of strings whose last one has no end. */
    for (size_t i = 0; dwarf && i < G_N_ELEMENTS(strings); i++) {
        Elf64_Shdr header;
        const Elf_Data *data = elf_getdata(section_named(file, strings[i], &header), NULL);
        if (data && data->d_buf && data->d_size)
            ((char *)data->d_buf)[data->d_size - 1] = '\0';
    }
    return dwarf;
}

static void add_section(struct dwarf_image *image, unsigned type, struct dwarf_section contents,
                        size_t name)
{
    Elf_Scn *section = elf_newscn(image->elf);
    Elf_Data *data = elf_newdata(section);
    if (!data)
        return;
    data->d_buf = (void *)contents.bytes;
    data->d_size = contents.size;
    gelf_update_shdr(
        section,
        &(Elf64_Shdr){.sh_name = (GElf_Word)name, .sh_type = type, .sh_size = contents.size});
}

/* libelf builds the image as if to write it, which never happens. */
struct dwarf_image dwarf_image_make(const struct dwarf_file *model,
                                    const struct dwarf_section *sections, size_t count)
{
    struct dwarf_image image = {.elf = elf_begin(model->file->fd, ELF_C_WRITE, NULL),
                                .names = g_string_new_len("", 1)};
    if (!gelf_newehdr(image.elf, gelf_getclass(model->elf)))
        return image;
    for (size_t i = 0; i < count; i++) {
        add_section(&image, SHT_PROGBITS, sections[i], image.names->len);
        g_string_append_c(g_string_append(image.names, sections[i].name), '\0');
    }
    add_section(&image, SHT_STRTAB,
                (struct dwarf_section){.bytes = image.names->str, .size = image.names->len}, 0);
    GElf_Ehdr header = {.e_shstrndx = (GElf_Half)(count + 1)};
    memcpy(header.e_ident, model->file->header.e_ident, sizeof header.e_ident);
    gelf_update_ehdr(image.elf, &header);
    image.dwarf = dwarf_begin_elf(image.elf, DWARF_C_READ, NULL);
    return image;
}

struct dwarf_image dwarf_image_empty(const struct dwarf_file *model)
{
    return dwarf_image_make(model, &(struct dwarf_section){".debug_line", "", 1}, 1);
}

void dwarf_image_destroy(struct dwarf_image *image)
{
    dwarf_end(image->dwarf);
    elf_end(image->elf);
    if (image->names)
        g_string_free(image->names, TRUE);
}

struct dwarf_section dwarf_section_of(const struct dwarf_file *file, const char *name)
{
    struct dwarf_section found = {.name = name};
    Elf64_Shdr header;
    GElf_Chdr packing;
    Elf_Scn *section = section_named(file, name, &header);
    if (!section || header.sh_size > MAX_DWARF)
        return found;
    if (header.sh_flags & SHF_COMPRESSED &&
        (!gelf_getchdr(section, &packing) || packing.ch_size > ELF_MAX_TABLE ||
         elf_compress(section, 0, 0) < 0))
        return found;
    const Elf_Data *data = elf_getdata(section, NULL);
    if (data && data->d_buf) {
        found.bytes = data->d_buf;
        found.size = data->d_size;
    }
    return found;
}
