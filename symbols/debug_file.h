/*
 * Finds the files that hold what was stripped from a binary, and makes sure that they are its own.
 */
#pragma once

#include "symbols/root.h"

struct debug_search {
    const struct root *root;   /* the binary's; NULL for viewer's own, as the file's owner */
    const char *const *extras; /* files to try first; ends with NULL, or is NULL */
};

/*
 * By build-id, then by debuglink: inside the root, among the host's debug packages, and in the
 * cache of debuginfod. `path` is the binary's.
 */
struct elf_file *debug_file_find(const struct elf_file *file, const char *path,
                                 const struct debug_search *search);
/*
 * The symbols compressed into .gnu_debugdata, or NULL. They leave out those of .dynsym. The helper
 * unpacks them, and `trouble` is set if that fails.
 */
struct elf_file *debug_file_embedded(const struct elf_file *file, const char **trouble);

/* The name of the file that dwz moved shared debug information to, or NULL if there is none. */
char *debug_file_shared_link(const struct elf_file *debug, struct build_id *id);
struct elf_file *debug_file_find_shared(const struct elf_file *debug,
                                        const struct debug_search *search);

/*
 * A .dwo file, where it was built or else beside the binary `file`; with a NULL name, the package
 * BINARY.dwp. It is not verified: the ids of its units do that.
 */
struct elf_file *debug_file_find_split(const struct elf_file *file, const struct root *root,
                                       const char *directory, const char *name);
