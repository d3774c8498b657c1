/* The text of the source files that debug information names. */
#pragma once

#include "symbols/lines.h"

struct source_files;

/* `root` is the process's, or NULL. `binary` is the status of the file that names the sources. */
struct source_files *source_files_new(const char *root, const struct stat *binary);
void source_files_free(struct source_files *files);
/* The text of a place's line, or NULL. */
const char *source_files_line(struct source_files *files, const struct source_place *place);
/* Whether some file was written after the binary was, so that its lines may have moved. */
bool source_files_are_newer(const struct source_files *files);

/* Free with g_free(). */
char *source_place_path(const struct source_place *place);
