/* Asks a binary about one address at a time. All that is returned lasts until the test ends. */
#pragma once

#include "symbols/binary.h"

struct binary *try_open_binary(const char *path, enum name_failure *failure);
struct binary *open_binary(const char *path);
enum name_failure find_symbol(struct binary *binary, uint64_t address, struct symbol *symbol);
/* Returns how many places there are. */
size_t find_lines(struct binary *binary, uint64_t address,
                  struct source_place places[MAX_INLINE_DEPTH]);

/* The pid of a living helper process whose parent is `pid`, or 0. */
int helper_of(int pid);
