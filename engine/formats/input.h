/* Opens a file of any format that viewer reads, by its contents. */
#pragma once

#include "engine/source.h"

/* "-" is standard input. `weight` is a tracepoint's field to sum, or NULL. */
struct source *input_open(const char *path, const char *weight, struct error *error);
