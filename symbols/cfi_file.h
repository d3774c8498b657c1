/* Reads call frame information from ELF files. What a file lacks gives a cfi of all zeroes. */
#pragma once

#include "symbols/cfi.h"
#include "symbols/elf_file.h"

/* By its section, or else by the segment that leads to it. */
struct cfi cfi_load_eh_frame(const struct elf_file *file, const struct machine *machine);
bool cfi_has_debug_frame(const struct elf_file *file);
/*
 * `code` is some address in the binary's code. A compressed section is inflated by the helper, and
 * `trouble` is set if that fails, as by helper_call().
 */
struct cfi cfi_load_debug_frame(const struct elf_file *file, const struct machine *machine,
                                uint64_t code, const char **trouble);
