/* The symbols, of data as well as code, through which a runtime's file describes itself. */
#pragma once

#include "symbols/elf_file.h"

struct exported {
    uint64_t address, size; /* as the file has them; of a thread-local, the offset in its block */
};

struct exports;

/*
 * Reads the defined symbols whose names start with one of `prefixes`, a list that ends with NULL.
 * They are those of the dynamic table, or with `type` SHT_SYMTAB those of the full one. There are
 * none unless the file is 64-bit and has that table.
 */
struct exports *exports_read(const struct elf_file *file, unsigned type,
                             const char *const *prefixes);
/* Accepts NULL. */
void exports_free(struct exports *exports);
/* NULL when there is no such symbol. */
const struct exported *exports_find(const struct exports *exports, const char *name);

/* Reads what the file has at an address of any segment, as it is before relocation. */
bool exports_read_data(const struct elf_file *file, uint64_t address, void *to, size_t size);
