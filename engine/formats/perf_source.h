/* A perf.data file as a source of records. */
#pragma once

#include <zlib.h>

#include "engine/formats/perf_data.h"
#include "engine/source.h"

/* Takes over `stream`, which reads `fd` and has been read past its magic. */
struct source *perf_source_open(const char *path, gzFile stream, int fd, const char *weight,
                                struct error *error);
