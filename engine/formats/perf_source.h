/* A perf.data file as a source of records. */
#pragma once

#include <zlib.h>

#include "engine/formats/input.h"
#include "engine/formats/perf_data.h"
#include "engine/model/source.h"

/*
 * Takes over `stream`, which reads `fd` and has been read past its magic. `path` is that file's:
 * the request's, or in a folder that of the file with the header. Returns NULL, with an error, if
 * the file cannot be used.
 */
struct source *perf_source_open(const struct input_request *request, const char *path,
                                gzFile stream, int fd, struct error *error);
