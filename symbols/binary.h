/* All that is known about one executable or library. One thread at a time may use it. */
#pragma once

#include "symbols/lines.h"
#include "symbols/origin.h"
#include "symbols/source_file.h"

struct binary;

/*
 * `cache` is a GHashTable from binary_cache_new(), through which origins that turn out to be the
 * same file share one binary. NULL, with the reason in `failure`, when the file cannot be had.
 */
struct binary *binary_open(GHashTable *cache, const struct origin *origin,
                           const struct process_ref *process_ref, enum name_failure *failure);
void binary_close(struct binary *binary);
GHashTable *binary_cache_new(void);

const struct elf_file *binary_file(const struct binary *binary);
/* The same for every opening of the same file. */
const char *binary_identity(const struct binary *binary);

/* The sources that its owner may read. The binary must outlive them. */
struct source_files *binary_source_files(const struct binary *binary);

bool binary_has_all_debug_files(const struct binary *binary);
/*
 * Offers debug files from elsewhere, a list that ends with NULL. They are verified like any other.
 */
void binary_offer(struct binary *binary, const char *const *paths);

/*
 * Finds the function at an ELF address. With NAME_STRIPPED, `symbol` still has the function's
 * bounds if the unwind tables give them, and otherwise a size of 0.
 */
enum name_failure binary_find(struct binary *binary, uint64_t address, struct symbol *symbol);
/* See lines_find(). */
size_t binary_lines(struct binary *binary, uint64_t address,
                    struct source_place places[MAX_INLINE_DEPTH]);
/* See lines_lack_split_unit(). */
bool binary_lacks_split_unit(const struct binary *binary);
