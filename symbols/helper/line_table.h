/* Source lines and inlined functions, from DWARF. */
#pragma once

#include "symbols/helper/dwarf_file.h"
#include "symbols/source_place.h"

struct lines;

/* Gives the .dwo file that a unit names, or the package for a NULL name; or NULL. */
struct split_opener {
    struct dwarf_file *(*open)(void *context, const char *directory, const char *name);
    void *context;
};

/* `shared` is the dwz file, if `file` has one. Both must outlive the lines. NULL without DWARF. */
struct lines *lines_load(const struct dwarf_file *file, const struct dwarf_file *shared,
                         struct split_opener opener);
void lines_free(struct lines *lines);

/*
 * The place of the code itself, then the place that it was inlined at, and so on outwards. The
 * strings last as long as the lines do, and the functions' names are still mangled.
 */
size_t lines_find(struct lines *lines, uint64_t address,
                  struct source_place places[MAX_INLINE_DEPTH]);
/* Whether a lookup has gone without the .dwo file that has its inlined functions. Accepts NULL. */
bool lines_lack_split_unit(const struct lines *lines);
