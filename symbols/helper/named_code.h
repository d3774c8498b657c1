/* From a function's name, as a person writes it, to every function that has it. */
#pragma once

#include "symbols/golang.h"

struct named_code {
    uint64_t address;
    bool is_cold;     /* the rarely run part of a function, which is jumped to and never called */
    bool is_resolver; /* it only chooses among implementations (STT_GNU_IFUNC) */
};

/* Both append struct named_code to `found`, and accept NULL for the place to look in. */
void lookup_in_symbols(const struct elf_file *file, const char *name, GArray *found);
void lookup_in_go(const struct elf_file *file, const struct go_table *table, const char *name,
                  GArray *found);
