/*
 * The functions that one runtime has generated. An address can be used again, so a frame's offset
 * here names the function itself and not where it was. A function takes 32 bytes and its name.
 */
#pragma once

#include "engine/store/maps.h"
#include "symbols/jit_file.h"

/* Bytes, for one table and for all of them together. */
#define JIT_TABLE_LIMIT ((size_t)256 << 20)
#define JIT_TABLES_LIMIT ((size_t)1 << 30)

struct jit_table {
    GArray *functions;
    GByteArray *names;
    GArray *spans;       /* which function is at which address, in order */
    struct maps *recent; /* the same for the latest few, which hide the spans below them */
    size_t recent_count;
    size_t charged; /* against the limits */
    bool is_full;   /* it has turned a function away */
};

void jit_table_init(struct jit_table *table);
void jit_table_destroy(struct jit_table *table);
/* Copies the name. An entry without one says that the code is gone, and so does any past the limit.
 */
void jit_table_add(struct jit_table *table, const struct jit_entry *entry);

/* The frame offset for code that is at `address` now. Without a function there, the address. */
uint64_t jit_table_offset(struct jit_table *table, uint64_t address);
/*
 * Gives the function of a frame offset, if it has one, and the address that it stands for. The name
 * lasts until the next addition.
 */
bool jit_table_function(struct jit_table *table, uint64_t offset, struct jit_entry *function,
                        uint64_t *address);
