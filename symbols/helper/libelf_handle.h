/* Hands a file to libelf. */
#pragma once

#include <gelf.h>

#include "symbols/elf_file.h"

/* libelf frees what it has read only with the handle, so each job takes one of its own. */
static inline Elf *libelf_open(const struct elf_file *file)
{
    elf_version(EV_CURRENT);
    return elf_begin(file->fd, ELF_C_READ, NULL);
}
