#include "symbols/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "symbols/cursor.h"

enum { MAX_SECTIONS = 1 << 17, MAX_SEGMENTS = 4096, MAX_NOTES = 64 << 20 };
enum { MAX_SECTION_NAMES = 16 << 20 };
enum { USUAL_STRING = 256, MAX_STRING = 64 * 1024 };

/* Opening a device can act on it and opening a FIFO can block, so look through O_PATH first. */
int file_open_regular(const char *path)
{
    int handle = open(path, O_PATH | O_CLOEXEC);
    if (handle < 0)
        return -1;
    struct stat status;
    int fd = -1;
    errno = EINVAL;
    if (fstat(handle, &status) == 0 && S_ISREG(status.st_mode)) {
        g_autofree char *again = g_strdup_printf("/proc/self/fd/%d", handle);
        fd = open(again, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    }
    close(handle);
    return fd;
}

int file_from_memory(const void *bytes, size_t size)
{
    int fd = memfd_create("image", MFD_CLOEXEC);
    if (fd >= 0 && write(fd, bytes, size) != (ssize_t)size) {
        close(fd);
        return -1;
    }
    return fd;
}

/* NULL unless all of it is in the file. A NUL follows it. Free with g_free(). */
static void *read_part(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    uint64_t file_size = (uint64_t)file->status.st_size;
    if (size > ELF_MAX_TABLE || offset > file_size || size > file_size - offset)
        return NULL;
    g_autofree char *bytes = g_malloc(size + 1);
    bytes[size] = '\0';
    if (pread(file->fd, bytes, size, (off_t)offset) != (ssize_t)size)
        return NULL;
    return g_steal_pointer(&bytes);
}

static bool is_swapped(const struct elf_file *file)
{
    return (file->header.e_ident[EI_DATA] == ELFDATA2MSB) != (G_BYTE_ORDER == G_BIG_ENDIAN);
}

static uint16_t read_half(const struct elf_file *file, struct cursor *in)
{
    return is_swapped(file) ? __builtin_bswap16(cursor_u16(in)) : cursor_u16(in);
}

static uint32_t read_word(const struct elf_file *file, struct cursor *in)
{
    return is_swapped(file) ? __builtin_bswap32(cursor_u32(in)) : cursor_u32(in);
}

/* A field as wide as the file's addresses. */
static uint64_t read_long(const struct elf_file *file, struct cursor *in)
{
    if (!file->is_64_bit)
        return read_word(file, in);
    return is_swapped(file) ? __builtin_bswap64(cursor_u64(in)) : cursor_u64(in);
}

static bool read_header(struct elf_file *file)
{
    uint8_t bytes[sizeof(Elf64_Ehdr)];
    ssize_t got = pread(file->fd, bytes, sizeof bytes, 0);
    struct cursor in = cursor_over(bytes, got > 0 ? (size_t)got : 0);
    Elf64_Ehdr *header = &file->header;
    uint8_t *ident = header->e_ident;
    cursor_copy(&in, ident, EI_NIDENT);
    if (memcmp(ident, ELFMAG, SELFMAG) != 0 || ident[EI_VERSION] != EV_CURRENT ||
        (ident[EI_CLASS] != ELFCLASS32 && ident[EI_CLASS] != ELFCLASS64) ||
        (ident[EI_DATA] != ELFDATA2LSB && ident[EI_DATA] != ELFDATA2MSB))
        return false;
    file->is_64_bit = ident[EI_CLASS] == ELFCLASS64;
    header->e_type = read_half(file, &in);
    header->e_machine = read_half(file, &in);
    header->e_version = read_word(file, &in);
    header->e_entry = read_long(file, &in);
    header->e_phoff = read_long(file, &in);
    header->e_shoff = read_long(file, &in);
    header->e_flags = read_word(file, &in);
    header->e_ehsize = read_half(file, &in);
    header->e_phentsize = read_half(file, &in);
    header->e_phnum = read_half(file, &in);
    header->e_shentsize = read_half(file, &in);
    header->e_shnum = read_half(file, &in);
    header->e_shstrndx = read_half(file, &in);
    return !in.failed;
}

static Elf64_Shdr read_section(const struct elf_file *file, struct cursor *in)
{
    Elf64_Shdr section;
    section.sh_name = read_word(file, in);
    section.sh_type = read_word(file, in);
    section.sh_flags = read_long(file, in);
    section.sh_addr = read_long(file, in);
    section.sh_offset = read_long(file, in);
    section.sh_size = read_long(file, in);
    section.sh_link = read_word(file, in);
    section.sh_info = read_word(file, in);
    section.sh_addralign = read_long(file, in);
    section.sh_entsize = read_long(file, in);
    return section;
}

static Elf64_Phdr read_segment(const struct elf_file *file, struct cursor *in)
{
    Elf64_Phdr segment = {.p_type = read_word(file, in)};
    if (file->is_64_bit)
        segment.p_flags = read_word(file, in);
    segment.p_offset = read_long(file, in);
    segment.p_vaddr = read_long(file, in);
    segment.p_paddr = read_long(file, in);
    segment.p_filesz = read_long(file, in);
    segment.p_memsz = read_long(file, in);
    if (!file->is_64_bit)
        segment.p_flags = read_word(file, in);
    segment.p_align = read_long(file, in);
    return segment;
}

/* A file that is cut short before its section headers has none, and can still be run. */
static bool read_sections(struct elf_file *file)
{
    size_t each = file->is_64_bit ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
    uint64_t offset = file->header.e_shoff, count = file->header.e_shnum;
    if (!offset)
        return true;
    /* Counts that are too large for the file's header are in the first section's. */
    if (!count) {
        g_autofree void *first = read_part(file, offset, each);
        struct cursor in = cursor_over(first, first ? each : 0);
        count = read_section(file, &in).sh_size;
    }
    if (count >= MAX_SECTIONS)
        return false;
    g_autofree void *bytes = read_part(file, offset, count * each);
    file->section_count = bytes ? count : 0;
    file->sections = g_new(Elf64_Shdr, file->section_count);
    struct cursor in = cursor_over(bytes, file->section_count * each);
    for (size_t i = 0; i < file->section_count; i++)
        file->sections[i] = read_section(file, &in);
    return true;
}

static bool read_segments(struct elf_file *file)
{
    size_t each = file->is_64_bit ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
    size_t count = file->header.e_phoff ? file->header.e_phnum : 0;
    if (count >= MAX_SEGMENTS)
        return false;
    g_autofree void *bytes = read_part(file, file->header.e_phoff, count * each);
    file->segment_count = bytes ? count : 0;
    file->segments = g_new(Elf64_Phdr, file->segment_count);
    struct cursor in = cursor_over(bytes, file->segment_count * each);
    for (size_t i = 0; i < file->segment_count; i++)
        file->segments[i] = read_segment(file, &in);
    return file->segment_count == count;
}

static void read_section_names(struct elf_file *file)
{
    size_t index = file->header.e_shstrndx;
    if (index == SHN_XINDEX && file->section_count)
        index = file->sections[0].sh_link;
    Elf64_Shdr names;
    if (!elf_file_section_at(file, index, &names) || names.sh_type != SHT_STRTAB ||
        names.sh_size > MAX_SECTION_NAMES || names.sh_flags & SHF_COMPRESSED)
        return;
    file->section_names = read_part(file, names.sh_offset, names.sh_size);
    file->section_names_size = file->section_names ? names.sh_size : 0;
}

/* Takes the build-id from some notes, unless one is known. False once the budget is overdrawn. */
static bool search_notes(struct elf_file *file, uint64_t offset, uint64_t size, uint64_t alignment,
                         uint64_t *budget)
{
    if (size >= *budget)
        return false;
    *budget -= size;
    g_autofree void *notes = file->build_id.size ? NULL : read_part(file, offset, size);
    uint64_t step = alignment == 8 ? 8 : 4;
    for (struct cursor in = cursor_over(notes, notes ? size : 0); in.left;) {
        uint32_t name_size = read_word(file, &in);
        uint32_t value_size = read_word(file, &in);
        uint32_t type = read_word(file, &in);
        const void *name = cursor_take(&in, name_size);
        cursor_take(&in, (in.left - size) % step); /* the padding */
        const void *value = cursor_take(&in, value_size);
        if (!in.failed && type == NT_GNU_BUILD_ID && name_size == sizeof ELF_NOTE_GNU &&
            memcmp(name, ELF_NOTE_GNU, name_size) == 0) {
            file->build_id = build_id_make(value, value_size);
            break;
        }
        cursor_take(&in, (in.left - size) % step);
    }
    return true;
}

/* The segments of a debug file describe the binary that it was taken from, so sections go first. */
static bool read_build_id(struct elf_file *file)
{
    uint64_t budget = MAX_NOTES;
    for (size_t i = 1; i < file->section_count; i++) {
        const Elf64_Shdr *notes = &file->sections[i];
        if (notes->sh_type == SHT_NOTE &&
            !search_notes(file, notes->sh_offset, notes->sh_size, notes->sh_addralign, &budget))
            return false;
    }
    for (size_t i = 0; file->section_count <= 1 && i < file->segment_count; i++) {
        const Elf64_Phdr *notes = &file->segments[i];
        if (notes->p_type == PT_NOTE &&
            !search_notes(file, notes->p_offset, notes->p_filesz, notes->p_align, &budget))
            return false;
    }
    return true;
}

struct elf_file *elf_file_new(int fd)
{
    if (fd < 0)
        return NULL;
    g_autoptr(ElfFile) file = g_new0(struct elf_file, 1);
    file->fd = fd;
    if (fstat(fd, &file->status) != 0 || !read_header(file) || !read_sections(file) ||
        !read_segments(file) || !read_build_id(file))
        return NULL;
    read_section_names(file);
    return g_steal_pointer(&file);
}

void elf_file_free(struct elf_file *file)
{
    if (!file)
        return;
    elf_file_detach(file);
    g_free(file->segments);
    g_free(file->sections);
    g_free(file->section_names);
    g_free(file);
}

void elf_file_detach(struct elf_file *file)
{
    if (!file || file->fd < 0)
        return;
    close(file->fd);
    file->fd = -1;
}

bool elf_file_changed(const struct elf_file *file)
{
    struct stat now;
    return fstat(file->fd, &now) != 0 || now.st_size != file->status.st_size ||
           memcmp(&now.st_mtim, &file->status.st_mtim, sizeof now.st_mtim) != 0;
}

/* lld and mold give each segment its own distance between offset and address. */
bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
    return elf_file_mapped_address(file, offset, 1, address);
}

bool elf_file_mapped_address(const struct elf_file *file, uint64_t offset, uint64_t size,
                             uint64_t *address)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        Elf64_Phdr segment = file->segments[i];
        bool overlaps = offset - segment.p_offset < segment.p_filesz ||
                        (segment.p_filesz && segment.p_offset - offset < size);
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) && overlaps) {
            *address = offset - segment.p_offset + segment.p_vaddr;
            return true;
        }
    }
    return false;
}

bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset,
                     uint64_t *left)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        Elf64_Phdr segment = file->segments[i];
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
            address - segment.p_vaddr < segment.p_filesz) {
            *offset = address - segment.p_vaddr + segment.p_offset;
            *left = segment.p_filesz - (address - segment.p_vaddr);
            return true;
        }
    }
    return false;
}

bool elf_file_read(const struct elf_file *file, uint64_t address, void *code, size_t size)
{
    uint64_t offset, left;
    return elf_file_offset(file, address, &offset, &left) && size <= left &&
           pread(file->fd, code, size, (off_t)offset) == (ssize_t)size;
}

bool elf_file_section_at(const struct elf_file *file, size_t index, Elf64_Shdr *header)
{
    if (index >= file->section_count)
        return false;
    *header = file->sections[index];
    return true;
}

size_t elf_file_section_typed(const struct elf_file *file, unsigned type, Elf64_Shdr *header)
{
    for (size_t i = 1; elf_file_section_at(file, i, header); i++)
        if (header->sh_type == type)
            return i;
    return 0;
}

size_t elf_file_section_named(const struct elf_file *file, const char *name, Elf64_Shdr *header)
{
    for (size_t i = 1; elf_file_section_at(file, i, header); i++)
        if (header->sh_type != SHT_NOBITS && header->sh_name < file->section_names_size &&
            g_str_equal(file->section_names + header->sh_name, name))
            return i;
    return 0;
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
    Elf64_Shdr header;
    return elf_file_section_named(file, ".debug_info", &header) ||
           elf_file_section_named(file, ".zdebug_info", &header);
}

GBytes *elf_file_part(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    void *contents = size ? read_part(file, offset, size) : NULL;
    return contents ? g_bytes_new_take(contents, size) : NULL;
}

GBytes *elf_file_contents(const struct elf_file *file, size_t index)
{
    Elf64_Shdr header;
    if (!index || !elf_file_section_at(file, index, &header))
        return NULL;
    return elf_file_part(file, header.sh_offset, header.sh_size);
}

GPtrArray *elf_file_dynamic_strings(const struct elf_file *file, uint64_t tag, size_t most)
{
    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
    Elf64_Shdr dynamic = {0}, strings;
    g_autoptr(GBytes) entries =
        elf_file_contents(file, elf_file_section_typed(file, SHT_DYNAMIC, &dynamic));
    if (!entries || !elf_file_section_at(file, dynamic.sh_link, &strings))
        return found;
    struct cursor in = cursor_over(g_bytes_get_data(entries, NULL), g_bytes_get_size(entries));
    while (in.left && most) {
        uint64_t own_tag = read_long(file, &in);
        uint64_t offset = read_long(file, &in);
        if (own_tag != tag || in.failed || offset > UINT32_MAX)
            continue;
        char *string = elf_file_string(file, &strings, (uint32_t)offset);
        if (string)
            g_ptr_array_add(found, string);
        most--;
    }
    return found;
}

char *elf_file_string(const struct elf_file *file, const Elf64_Shdr *strings, uint32_t offset)
{
    for (size_t size = USUAL_STRING; offset < strings->sh_size && size <= MAX_STRING; size *= 16) {
        char *string = g_malloc(size);
        ssize_t got = pread(file->fd, string, MIN(size, strings->sh_size - offset),
                            (off_t)(strings->sh_offset + offset));
        if (got > 0 && *string && memchr(string, 0, (size_t)got))
            return string;
        g_free(string);
    }
    return NULL;
}

struct build_id build_id_make(const void *bytes, size_t size)
{
    struct build_id id = {.size = (uint8_t)MIN(size, sizeof id.bytes)};
    if (id.size)
        memcpy(id.bytes, bytes, id.size);
    return id;
}

char *build_id_hex(const struct build_id *id)
{
    GString *hex = g_string_new(NULL);
    for (size_t i = 0; i < id->size; i++)
        g_string_append_printf(hex, "%02x", id->bytes[i]);
    return g_string_free(hex, FALSE);
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    /* perf.data files pad a short id with zeroes, so the sizes need not agree. */
    return a->size && b->size && memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}
