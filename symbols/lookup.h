/* From a function's name, as a person writes it, to every function that has it. */
#pragma once

#include "symbols/golang.h"

struct named_code {
    uint64_t address;
    bool is_cold;     /* the rarely run part of a function, which is jumped to and never called */
    bool is_resolver; /* it only chooses among implementations (STT_GNU_IFUNC) */
};

/*
 * Whether `symbol`, as a table has it, answers to `name`. The name may be mangled or not, and may
 * leave out a version, a compiler's suffix for a clone, parameters, the result's type and template
 * arguments. Spaces do not count.
 */
bool lookup_matches(const char *symbol, const char *name);

/* Whether other files can call a function of that name in this one. */
bool lookup_is_exported(const struct elf_file *file, const char *name);

/* Both append struct named_code to `found`, and accept NULL for the place to look in. */
void lookup_in_symbols(const struct elf_file *file, const char *name, GArray *found);
void lookup_in_go(const struct elf_file *file, const struct go_table *table, const char *name,
                  GArray *found);
