/* pprof, the format of saved profiles. docs/files.md describes the labels and the comment. */
#pragma once

#include "engine/formats/named_source.h"
#include "engine/formats/writers.h"
#include "engine/query/archive.h"

enum { MANIFEST_VERSION = 1 };

#define MANIFEST_PREFIX "#viewer " /* pprof does not print a comment that starts with # */

/* Whether a file that starts so is pprof. 64 bytes are enough. */
bool pprof_recognise(struct cursor start);
/*
 * Reads all but the samples, and returns a source whose `fill` reads those; or NULL with an error.
 * It takes over `contents` in either case.
 */
struct source *pprof_open(const struct input_request *request, struct contents *contents,
                          struct error *error);
