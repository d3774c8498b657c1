#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "symbols/cursor.h"

enum { MAX_SECTIONS = 1 << 17, MAX_SEGMENTS = 4096, MAX_NOTES = 64 << 20 };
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

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

static bool headers_are_sane(Elf *elf)
{
    size_t sections, segments;
    if (elf_getshdrnum(elf, &sections) != 0 || sections >= MAX_SECTIONS ||
        elf_getphdrnum(elf, &segments) != 0 || segments >= MAX_SEGMENTS)
        return false;
    /* The search for a build-id reads every note. */
    uint64_t notes = 0;
    GElf_Phdr segment;
    GElf_Shdr header;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        notes += segment.p_type == PT_NOTE ? MIN(segment.p_filesz, ELF_MAX_TABLE) : 0;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);)
        notes += header.sh_type == SHT_NOTE ? MIN(header.sh_size, ELF_MAX_TABLE) : 0;
    return notes < MAX_NOTES;
}

struct elf_file *elf_file_new(int fd)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);
    if (fd < 0)
        return NULL;
    struct elf_file *file = g_new0(struct elf_file, 1);
    file->fd = fd;
    file->elf = elf_begin(fd, ELF_C_READ, NULL);
    if (fstat(fd, &file->status) != 0 || !gelf_getehdr(file->elf, &file->header) ||
        !headers_are_sane(file->elf)) {
        elf_file_free(file);
        return NULL;
    }
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);
    if (size > 0)
        file->build_id = build_id_make(id, (size_t)size);
    return file;
}

void elf_file_free(struct elf_file *file)
{
    if (!file)
        return;
    elf_file_detach(file);
    elf_end(file->elf);
    g_free(file);
}

void elf_file_detach(struct elf_file *file)
{
    if (!file || file->fd < 0)
        return;
    elf_cntl(file->elf, ELF_C_FDDONE);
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
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
            offset - segment.p_offset < segment.p_filesz) {
            *address = offset - segment.p_offset + segment.p_vaddr;
            return true;
        }
    }
    return false;
}

bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset,
                     uint64_t *left)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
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

static Elf_Scn *next_section(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header)
{
    while ((section = elf_nextscn(file->elf, section)))
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS)
            break;
    return section;
}

Elf_Scn *elf_file_section_typed(const struct elf_file *file, unsigned type, GElf_Shdr *header)
{
    Elf_Scn *section = NULL;
    while ((section = next_section(file, section, header)) && header->sh_type != type) {
    }
    return section;
}

Elf_Scn *elf_file_section_named(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) != 0 ||
        !gelf_getshdr(elf_getscn(file->elf, names), header) || header->sh_size > ELF_MAX_TABLE ||
        header->sh_flags & SHF_COMPRESSED)
        return NULL;
    Elf_Scn *section = NULL;
    while ((section = next_section(file, section, header)) &&
           g_strcmp0(elf_strptr(file->elf, names, header->sh_name), name) != 0) {
    }
    return section;
}

GBytes *elf_file_contents(const struct elf_file *file, Elf_Scn *section)
{
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || !header.sh_size ||
        header.sh_size > MIN(ELF_MAX_TABLE, (size_t)file->status.st_size))
        return NULL;
    void *contents = g_malloc(header.sh_size);
    g_autoptr(GBytes) bytes = g_bytes_new_take(contents, header.sh_size);
    return pread(file->fd, contents, header.sh_size, (off_t)header.sh_offset) ==
                   (ssize_t)header.sh_size
               ? g_steal_pointer(&bytes)
               : NULL;
}

char *elf_file_string(const struct elf_file *file, const GElf_Shdr *strings, uint32_t offset)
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

uint64_t elf_file_unpacked_size(const struct elf_file *file)
{
    uint64_t total = 0;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = next_section(file, section, &header));) {
        uint8_t start[16] = {0};
        if (header.sh_flags & SHF_ALLOC ||
            pread(file->fd, start, sizeof start, (off_t)header.sh_offset) < 0)
            continue;
        /* Both ways of compressing begin with the real size. */
        struct cursor in = cursor_over(start + 4, sizeof start - 4),
                      wide = cursor_over(start + 8, 8);
        uint64_t size = memcmp(start, "ZLIB", 4) == 0 ? __builtin_bswap64(cursor_u64(&in)) : 0;
        if (header.sh_flags & SHF_COMPRESSED)
            size = gelf_getclass(file->elf) == ELFCLASS64 ? cursor_u64(&wide) : cursor_u32(&in);
        total += MIN(MAX(size, header.sh_size), UINT64_MAX / MAX_SECTIONS);
    }
    return total;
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
