/* pprof, the format of snapshots. docs/files.md describes the labels and the comment. */
#pragma once

#include "engine/formats/named_source.h"
#include "engine/formats/writers.h"
#include "engine/query/archive.h"

enum { MANIFEST_VERSION = 1 };

#define MANIFEST_PREFIX "#viewer " /* pprof does not print a comment that starts with # */

/* Whether a file that starts so is pprof. 64 bytes are enough. */
bool pprof_recognise(struct cursor start);
/* Takes over `contents`. */
struct source *pprof_open(const struct input_request *request, struct contents *contents,
                          struct error *error);
