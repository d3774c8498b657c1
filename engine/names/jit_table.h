/*
 * The functions that one runtime has generated. An address can be used again, so a frame's offset
 * here names the function itself and not where it was.
 */
#pragma once

#include "engine/profile/maps.h"
#include "symbols/jit_file.h"

enum { MAX_JIT_FUNCTIONS = 4 << 20 };

struct jit_table {
    struct maps *maps;
    GArray *functions; /* struct jit_entry; their names must outlive the table */
};

void jit_table_init(struct jit_table *table);
void jit_table_destroy(struct jit_table *table);
/* An entry without a name says that the code is gone. Past the limit, new code has no name. */
void jit_table_add(struct jit_table *table, const struct jit_entry *entry);

/* The frame offset for code that is at `address` now. Without a function there, the address. */
uint64_t jit_table_offset(struct jit_table *table, uint64_t address);
/* The function of a frame offset, and the address that it stands for; or NULL. */
const struct jit_entry *jit_table_function(struct jit_table *table, uint64_t offset,
                                           uint64_t *address);
