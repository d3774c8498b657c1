/* The unwind rules of one file. Loading reads all that is needed; lookups never touch the file. */
#pragma once

#include "symbols/origin.h"
#include "symbols/rule.h"

struct unwind_table;

/* NULL when the file cannot be had. One thread at a time may use it. */
struct unwind_table *unwind_table_load(const struct origin *origin,
                                       const struct process_ref *process_ref);
void unwind_table_free(struct unwind_table *table);
/* What went wrong with the helper process, if that has cost the file rules; or NULL. */
const char *unwind_table_trouble(const struct unwind_table *table);
/* The rule for this very offset. It runs a function's instructions anew, so keep the answer. */
struct rule unwind_table_rule(struct unwind_table *table, uint64_t offset);
/* A number that the offsets of one function share, or 0 when the table cannot tell. */
uint64_t unwind_table_function(const struct unwind_table *table, uint64_t offset);
