/* Hands debug sections to libdw, in a way that gives it no cause to open a file by itself. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/elf_file.h"

/* A file, and libelf's handle that holds the sections read from it. */
struct dwarf_file {
    struct elf_file *file;
    Elf *elf;
    GPtrArray *inflated; /* the contents of those of its sections that libelf did not inflate */
};

/* Takes over `fd`, which may be -1. NULL when it is no ELF file. */
struct dwarf_file *dwarf_file_new(int fd);
/* Both accept NULL. Detaching closes the descriptor, and what has been read stays usable. */
void dwarf_file_free(struct dwarf_file *file);
void dwarf_file_detach(struct dwarf_file *file);

/*
 * Reads a file's debug sections, unless they are absurdly large. Accepts NULL. Before a DIE is
 * read, dwarf_setalt() must have been called: libdw would else open what the file names, a FIFO
 * say.
 */
Dwarf *dwarf_open(const struct dwarf_file *file);

struct dwarf_section {
    const char *name;
    const void *bytes; /* borrowed for as long as the image lives */
    size_t size;
};

/* DWARF that is put together from pieces in memory. */
struct dwarf_image {
    Dwarf *dwarf; /* NULL when libdw has no use for the pieces */
    Elf *elf;
    GString *names;
};

/* `model`, which must not be detached yet, gives the byte order and the word size. */
struct dwarf_image dwarf_image_make(const struct dwarf_file *model,
                                    const struct dwarf_section *sections, size_t count);
/* One that holds nothing, for dwarf_setalt() where there is no dwz file. */
struct dwarf_image dwarf_image_empty(const struct dwarf_file *model);
/* Accepts one that is all zeroes. */
void dwarf_image_destroy(struct dwarf_image *image);

/* A section, uncompressed, that lasts as long as the file. Its size is 0 if there is none. */
struct dwarf_section dwarf_section_of(const struct dwarf_file *file, const char *name);
