/* Static probes (USDT), as the section .note.stapsdt describes them. No number in it is trusted. */
#pragma once

#include "symbols/elf_file.h"

/* One place of a probe. Its addresses are as the file has them. */
struct sdt_site {
    char *provider, *name;
    char **operands; /* in the assembler's syntax, as in "-4@%eax" */
    uint64_t address, offset;
    uint64_t semaphore_offset; /* in the file; 0 when it has none */
};

enum sdt_operand_kind { SDT_CONSTANT, SDT_REGISTER, SDT_MEMORY, SDT_VARIABLE };

/* Where an argument's value is. */
struct sdt_operand {
    enum sdt_operand_kind kind;
    unsigned size; /* 1, 2, 4 or 8 */
    bool is_signed;
    int64_t number; /* the constant, or the distance from the register or the variable */
    char name[128]; /* of the variable; or of the whole register, as the kernel calls it */
};

/*
 * The file's struct sdt_site, in an array that frees them. A site is left out unless it is in the
 * file's code, its semaphore is in the file's data, and its names are plain words.
 */
GArray *sdt_sites(const struct elf_file *file);
/* False for a floating-point number, and for any form other than those of struct sdt_operand. */
bool sdt_parse_operand(const char *text, unsigned elf_machine, struct sdt_operand *operand);
