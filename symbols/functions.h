/* Where functions start and end, according to the unwind tables that even stripped files keep. */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/index.h"

/* An index without names; empty when the file has no .eh_frame. */
GArray *functions_from_eh_frame(const struct elf_file *file);
