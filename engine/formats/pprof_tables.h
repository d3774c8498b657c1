/* Reads a pprof file in two passes: first the tables that its samples refer to, and then those. */
#pragma once

#include "engine/formats/named_source.h"
#include "pprof.pb-c.h"
#include "symbols/cursor.h"

struct pprof_tables {
    Pprof__Profile *message; /* without its samples */
    char **strings;
    GHashTable *functions, *mappings; /* by their ids in the file */
};

/*
 * Reads the source's contents, and charges it for the memory. Call pprof_tables_destroy() whether
 * or not it succeeds.
 */
bool pprof_tables_read(struct pprof_tables *tables, struct named_source *named,
                       struct error *error);
void pprof_tables_destroy(struct pprof_tables *tables);
/* The string with that index, or "" if there is none. */
const char *pprof_string(const struct pprof_tables *tables, int64_t index);

/* Gets a sample that is still packed. Returns false, with an error, to end the reading. */
typedef bool pprof_sample_visitor(void *context, struct cursor packed, struct error *error);
/* Reads the contents again from their start, and visits each sample. */
bool pprof_each_sample(struct contents *contents, pprof_sample_visitor *visit, void *context,
                       struct error *error);
