#include "symbols/cfi_file.h"

#include "symbols/helper.h"

/* The bytes from an address to the end of the segment that holds it, or NULL. */
static GBytes *read_rest_of_segment(const struct elf_file *file, uint64_t address)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        uint64_t skipped = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && skipped < segment->p_filesz)
            return elf_file_part(file, segment->p_offset + skipped, segment->p_filesz - skipped);
    }
    return NULL;
}

/* The header says where .eh_frame starts, and nothing says where it ends. */
static struct cfi load_by_header(const struct elf_file *file, const struct machine *machine,
                                 const Elf64_Phdr *segment)
{
    enum { ENCODING_AT = 1, ADDRESS_AT = 4 };
    g_autoptr(GBytes) header = elf_file_part(file, segment->p_offset, segment->p_filesz);
    struct cursor in = message_cursor(header);
    const uint8_t *start = cursor_take(&in, ADDRESS_AT);
    if (!start)
        return (struct cfi){0};
    struct cfi_format format = {.address = segment->p_vaddr, .word = machine->word};
    uint64_t address = cfi_read_address(&format, &in, start[ENCODING_AT], ADDRESS_AT);
    g_autoptr(GBytes) frames = in.failed ? NULL : read_rest_of_segment(file, address);
    return cfi_of_eh_frame(machine, frames, address, header, segment->p_vaddr);
}

struct cfi cfi_load_eh_frame(const struct elf_file *file, const struct machine *machine)
{
    Elf64_Shdr frames, header = {0};
    g_autoptr(GBytes) frames_bytes =
        elf_file_contents(file, elf_file_section_named(file, ".eh_frame", &frames));
    if (frames_bytes) {
        g_autoptr(GBytes) header_bytes =
            elf_file_contents(file, elf_file_section_named(file, ".eh_frame_hdr", &header));
        return cfi_of_eh_frame(machine, frames_bytes, frames.sh_addr, header_bytes, header.sh_addr);
    }
    for (size_t i = 0; i < file->segment_count; i++)
        if (file->segments[i].p_type == PT_GNU_EH_FRAME)
            return load_by_header(file, machine, &file->segments[i]);
    return (struct cfi){0};
}

/* The index of the section, or 0. */
static size_t find_debug_frame(const struct elf_file *file, bool *is_compressed)
{
    Elf64_Shdr header;
    size_t index = elf_file_section_named(file, ".debug_frame", &header);
    *is_compressed = !index || header.sh_flags & SHF_COMPRESSED;
    return index ?: elf_file_section_named(file, ".zdebug_frame", &header);
}

bool cfi_has_debug_frame(const struct elf_file *file)
{
    bool is_compressed;
    return find_debug_frame(file, &is_compressed) != 0;
}

/*
 * HELPER_INFLATE gives the contents of a section, or nothing if it is corrupt or too large. They
 * are trusted no more than the file. Few files need this, so the helper is not kept.
 */
static GBytes *inflate_section(const struct elf_file *file, size_t index, const char **trouble)
{
    g_autoptr(GByteArray) arguments = g_byte_array_new();
    message_add_u64(arguments, index);
    struct helper_call call = {
        .request = HELPER_INFLATE, .arguments = arguments, .files = {file->fd}, .file_count = 1};
    GBytes *contents = helper_call(&call, trouble);
    helper_stop();
    if (contents && !g_bytes_get_size(contents))
        *trouble = "could not inflate a section";
    return contents;
}

struct cfi cfi_load_debug_frame(const struct elf_file *file, const struct machine *machine,
                                uint64_t code, const char **trouble)
{
    bool is_compressed;
    size_t index = find_debug_frame(file, &is_compressed);
    g_autoptr(GBytes) bytes = index && is_compressed ? inflate_section(file, index, trouble)
                                                     : elf_file_contents(file, index);
    return cfi_of_debug_frame(machine, bytes, code);
}
