/* The text of the source files that debug information names. */
#pragma once

#include "symbols/root.h"
#include "symbols/source_place.h"

struct source_files;

/* Those inside `root`, which must outlive them, that `reader` may read. `built` is the binary's. */
struct source_files *source_files_new(const struct root *root, uid_t reader, time_t built);
void source_files_free(struct source_files *files);
/* A file's lines, as strings that it owns. There are none if the file is not to be had. */
const GPtrArray *source_files_lines(struct source_files *files, const char *path);
/* The text of a place's line without its indent, or NULL. */
const char *source_files_line(struct source_files *files, const struct source_place *place);
/* Whether some file was written after the binary was, so that its lines may have moved. */
bool source_files_are_newer(const struct source_files *files);

/* Free with g_free(). */
char *source_place_path(const struct source_place *place);
