/* pprof, the format of snapshots. docs/files.md describes the labels and the comment. */
#pragma once

#include <stdio.h>

#include "engine/formats/named_source.h"
#include "engine/query/archive.h"

enum { SNAPSHOT_VERSION = 1 };

#define MANIFEST_PREFIX "#viewer " /* pprof does not print a comment that starts with # */

/* Failures show in ferror(out). */
void pprof_write(FILE *out, const struct snapshot *snapshot);
bool pprof_recognise(GBytes *contents);
struct source *pprof_open(const char *path, GBytes *contents, struct error *error);
