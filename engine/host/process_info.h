/* Who a process is and what it uses, from /proc. Any read may block, so only workers call these. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A longer command line keeps its two ends. */
enum { MAX_CMDLINE = 4096 };

/*
 * The arguments as the process last set them, joined by spaces. NULL if it is gone, is in the
 * middle of an exec, or is a kernel thread. Free it with g_free().
 */
char *process_cmdline(int32_t pid);
/* The same for `size` bytes of arguments that end in NULs. */
char *cmdline_join(const char *arguments, size_t size);

/* Returns an empty cache for process_user(), which one thread may use. */
GHashTable *user_names_new(void);
/* The name or else the number of its effective user, which the cache owns. NULL if it is gone. */
const char *process_user(int32_t pid, GHashTable *user_names);

/* The bytes that it has read from storage, and written. False if viewer may not know. */
bool process_io(int32_t pid, uint64_t *read_bytes, uint64_t *written_bytes);
