/*
 * Go's runtime needs the names of its functions, so even a stripped Go program has a table of them.
 */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/symbol.h"

struct go_table;

/* NULL unless the file was built by Go 1.16 or later. */
struct go_table *go_table_load(const struct elf_file *file);
/* Takes over `bytes`. `text` is where the code starts, for a table that does not say. */
struct go_table *go_table_parse(GBytes *bytes, uint64_t text);
void go_table_free(struct go_table *table);
bool go_table_find(const struct go_table *table, uint64_t address, struct symbol *symbol);

struct go_frame {
    int32_t depth;  /* bytes that the function has taken of the stack, at the address */
    bool has_frame; /* anywhere in it */
    bool writes_sp; /* in a way that the depth does not follow */
};

/* False when the table does not describe the stack at the address. */
bool go_table_frame(const struct go_table *table, uint64_t address, struct go_frame *frame);
