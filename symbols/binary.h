/* All that is known about one executable or library. One thread at a time may use it. */
#pragma once

#include "symbols/origin.h"

struct binary;

/*
 * `shelf` is a GHashTable from binary_shelf_new(), through which origins that turn out to be the
 * same file share one binary. NULL, with the reason in `gap`, when the file cannot be had.
 */
struct binary *binary_open(GHashTable *shelf, const struct origin *origin,
                           const struct witness *witness, enum gap *gap);
void binary_close(struct binary *binary);
GHashTable *binary_shelf_new(void);

/* Finds the function at an offset in the file. */
enum gap binary_find(struct binary *binary, uint64_t offset, struct symbol *symbol);
