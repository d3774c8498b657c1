/* Follows the file in which a runtime describes the code that it generates: a perf map or a
 * jitdump. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "symbols/origin.h"

#define JIT_MAX_FILE ((uint64_t)4 << 30)

struct jit_entry {
    uint64_t start, size;
    uint64_t time;       /* CLOCK_MONOTONIC; a perf map gives only the time of its last write */
    const char *name;    /* valid during the call */
    uint64_t moved_from; /* in place of a name: where the function was before; or 0 */
};

typedef void jit_visitor(void *context, const struct jit_entry *entry);

struct jit_file;

/* A reader of the perf map of the process_ref's process, or with `dump` of that jitdump. */
struct jit_file *jit_file_new(const struct process_ref *process_ref, const struct origin *dump);
void jit_file_free(struct jit_file *file);

enum jit_reading { JIT_NO_FILE, JIT_AT_END, JIT_HAS_MORE };

/* Visits the next portion of the whole entries that are new since the last call. */
enum jit_reading jit_file_read(struct jit_file *file, jit_visitor *visit, void *context);

/* The parsers. Each visits the whole entries at the start of `data` and returns their size. */
size_t jit_parse_map(const char *data, size_t size, uint64_t time, jit_visitor *visit,
                     void *context);
/* SIZE_MAX means corrupt. */
size_t jit_parse_dump(const char *data, size_t size, jit_visitor *visit, void *context);
