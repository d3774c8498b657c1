/*
 * An open ELF file: its headers, its build-id and the plain bytes of its sections. This runs in
 * viewer as well as in the helper, so it uses no library and trusts no number in the file. The file
 * is read, never mapped, so that truncating it cannot raise SIGBUS.
 */
#pragma once

#include <elf.h>
#include <glib.h>
#include <stdbool.h>
#include <sys/stat.h>

/* Tables larger than this are taken for corrupt. */
#define ELF_MAX_TABLE ((size_t)512 << 20)

struct build_id {
    uint8_t size; /* 0 when there is none */
    uint8_t bytes[20];
};

/* The headers are widened to 64 bits, and in this machine's byte order. */
struct elf_file {
    int fd;
    bool is_64_bit;
    Elf64_Ehdr header;
    Elf64_Phdr *segments;
    Elf64_Shdr *sections;
    size_t segment_count, section_count;
    char *section_names; /* with a NUL after the last byte */
    size_t section_names_size;
    struct stat status; /* when it was opened */
    struct build_id build_id;
};

/* Opens a regular file for reading; anything else fails with EINVAL and is never opened. */
int file_open_regular(const char *path);
/* A descriptor for a copy of `bytes`, or -1. */
int file_from_memory(const void *bytes, size_t size);

/* Takes over `fd`. NULL when it is no ELF file. */
struct elf_file *elf_file_new(int fd);
void elf_file_free(struct elf_file *file);
/* Closes the descriptor. The headers stay usable. Accepts NULL. */
void elf_file_detach(struct elf_file *file);
bool elf_file_changed(const struct elf_file *file);

/* Translates an offset in the file to an address, through the executable segment that holds it. */
bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address);
/* The same for the start of a mapping of code, which is rounded down to a page. */
bool elf_file_mapped_address(const struct elf_file *file, uint64_t offset, uint64_t size,
                             uint64_t *address);
/* The reverse of elf_file_address(). `left` is how much of the segment follows. */
bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset,
                     uint64_t *left);
/* Reads code at an address. */
bool elf_file_read(const struct elf_file *file, uint64_t address, void *code, size_t size);
/* The index and the header of the first section of a type or name that has contents, or 0. */
size_t elf_file_section_typed(const struct elf_file *file, unsigned type, Elf64_Shdr *header);
size_t elf_file_section_named(const struct elf_file *file, const char *name, Elf64_Shdr *header);
/* False when there is no such section. */
bool elf_file_section_at(const struct elf_file *file, size_t index, Elf64_Shdr *header);
bool elf_file_has_dwarf(const struct elf_file *file);

/* A copy of some of the file. NULL when that is empty, absurdly large or cut short. */
GBytes *elf_file_part(const struct elf_file *file, uint64_t offset, uint64_t size);
/* A copy of a section as it is in the file. NULL when `index` is 0, or it is empty or cut short. */
GBytes *elf_file_contents(const struct elf_file *file, size_t index);
/* The first `most` strings of the dynamic section that have a tag, such as DT_NEEDED. */
GPtrArray *elf_file_dynamic_strings(const struct elf_file *file, uint64_t tag, size_t most);
/* Reads one string of a table. NULL when it is empty or has no end. Free with g_free(). */
char *elf_file_string(const struct elf_file *file, const Elf64_Shdr *strings, uint32_t offset);

struct build_id build_id_make(const void *bytes, size_t size);
/* Free with g_free(). */
char *build_id_hex(const struct build_id *id);
bool build_id_equal(const struct build_id *a, const struct build_id *b);

typedef struct elf_file ElfFile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfFile, elf_file_free)
