/*
 * Finds the files that hold what was stripped from a binary, and makes sure that they are its own.
 */
#pragma once

#include "symbols/elf_file.h"

struct debug_search {
    const char *root;          /* of the process, as a prefix such as "/proc/1/root"; or NULL */
    const char *const *extras; /* files to try first; ends with NULL, or is NULL */
};

/* By build-id, then by debuglink; inside the root, then on the host. `path` is the binary's. */
struct elf_file *debug_file_find(const struct elf_file *file, const char *path,
                                 const struct debug_search *search);
/* The symbols compressed into .gnu_debugdata, or NULL. They leave out those of .dynsym. */
struct elf_file *debug_file_embedded(const struct elf_file *file);

/*
 * The file that dwz moved shared debug information to. Returns its path, or NULL if there is none.
 */
char *debug_file_shared_link(const struct elf_file *debug, struct build_id *id);
struct elf_file *debug_file_find_shared(const struct elf_file *debug,
                                        const struct debug_search *search);
