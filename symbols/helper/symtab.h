/*
 * The code symbols of one ELF symbol table. Only their ranges are held in memory: a profile needs
 * few of the names, and those are read from the file when asked for.
 */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/symbol.h"

struct symtab;

/* `type` is SHT_SYMTAB or SHT_DYNSYM. NULL when there is no such table. `file` must outlive it. */
struct symtab *symtab_load(const struct elf_file *file, unsigned type);
/* The same for the symbols of its variables. */
struct symtab *symtab_load_variables(const struct elf_file *file, unsigned type);
void symtab_free(struct symtab *symtab);
bool symtab_find(struct symtab *symtab, uint64_t address, struct symbol *symbol);
/* Finds a symbol without a size, taking it to reach to the next symbol, within the given bounds. */
bool symtab_find_label(struct symtab *symtab, uint64_t address, uint64_t floor, uint64_t ceiling,
                       struct symbol *symbol);
/* Whether it has the local symbols too, so that no function hides between two of its symbols. */
bool symtab_is_complete(const struct symtab *symtab);
