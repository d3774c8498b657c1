/* The record in which Go's linker tells the runtime where the parts of the program are. */
#pragma once

#include "symbols/elf_file.h"

/*
 * Where Go's code starts, or 0. `table` is the address of the function table, and `names` that of
 * its names, by which the record is known.
 */
uint64_t go_module_text(const struct elf_file *file, uint64_t table, uint64_t names);
