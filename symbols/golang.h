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

enum go_frame { GO_UNKNOWN, GO_FRAMED, GO_FRAMELESS, GO_OUTERMOST };

/* A leaf, a prologue or an epilogue has no frame, and a frame pointer would skip its caller. */
enum go_frame go_table_frame(const struct go_table *table, uint64_t address);
