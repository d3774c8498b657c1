/* Downloads debug files from the servers in DEBUGINFOD_URLS. */
#pragma once

#include <stdatomic.h>

#include "symbols/elf_file.h"

/* Shared between the thread that downloads and one that watches. */
struct download {
    atomic_long done, total; /* bytes; the total is 0 while unknown */
    atomic_bool cancelled;
};

bool debuginfod_has_servers(void);
/* Where an earlier download, by any program, has left the debug file. Free with g_free(). */
char *debuginfod_cached_path(const struct build_id *id);
/*
 * Blocks. Returns the cached paths of the debug file and of its dwz file, as far as they were
 * found, or NULL when libdebuginfod is not installed. Free with g_strfreev().
 */
char **debuginfod_fetch(const struct build_id *id, struct download *download);
