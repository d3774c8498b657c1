/* Write the answer to a query of SHAPE_ARCHIVE. Failures show in ferror(out). */
#pragma once

#include <stdio.h>

#include "engine/query/snapshot.h"

/* Writes gzipped pprof with a manifest, which viewer can open again with its whole history. */
void pprof_write(FILE *out, const struct snapshot *snapshot);
/* One paragraph a sample, as `perf script` prints them. */
void script_write(FILE *out, const struct snapshot *snapshot);
