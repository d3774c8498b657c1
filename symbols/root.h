/*
 * Who may open what. A binary names other files: sources, debug files, split DWARF. Its author must
 * not reach through viewer a file that they could not read themselves, so each such name is looked
 * up inside the root that the binary runs in, with the rights of the binary's owner.
 */
#pragma once

#include "symbols/origin.h"

struct root;

/* With no privileges and no groups: only what everybody may read. */
#define ANY_USER ((uid_t)-1)

/* `directory` is "/" or such as "/proc/1/root". If it cannot be opened, the root holds no files. */
struct root *root_new(const char *directory, uid_t owner);
/* The root for the names in `file`, which the process_ref had mapped from `path`. Never NULL. */
struct root *root_of_binary(const struct elf_file *file, const char *path,
                            const struct process_ref *process_ref);
void root_free(struct root *root);

/* Whether it is viewer's own root. */
bool root_is_own(const struct root *root);
uid_t root_owner(const struct root *root);
/* The file's present path, as it is seen from inside the root. Free with g_free(). */
char *root_path_of(const struct root *root, const struct elf_file *file);

/*
 * Opens a regular file for reading, or gives -1. Neither ".." nor a symbolic link leads out of the
 * root, and `reader` must have the right to search each folder and to read the file. A relative
 * path starts in viewer's working directory if the root is its own, and otherwise at the top.
 */
int root_open_as(const struct root *root, uid_t reader, const char *path);
/* The same, as the root's owner. */
int root_open(const struct root *root, const char *path);

typedef struct root Root;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Root, root_free)
