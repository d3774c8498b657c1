#pragma once

/*
 * Fits a C++ or Rust name into `width` columns, as far as that leaves the function's own name:
 * parameters go first, then template arguments, then what stands in front. Free with g_free().
 */
char *shorten_symbol(const char *name, int width);
