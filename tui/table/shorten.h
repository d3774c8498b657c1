#pragma once

#include "engine/model/code.h"

/*
 * Fits a C++ or Rust name into `width` columns, as far as that leaves the function's own name:
 * parameters go first, then template arguments, then what stands in front. Free with g_free().
 */
char *shorten_symbol(const char *name, int width);
/* The same for any kind of code. A runtime's function loses its packages and classes, in order. */
char *shorten_function(const char *name, enum code_kind kind, int width);
/* Fits FILE:LINE into `width` columns at the cost of the file's end. Other names stay whole. */
char *shorten_file(const char *name, int width);
/* Fits a path into `width` columns at the cost of its start. */
char *shorten_path(const char *path, int width);
