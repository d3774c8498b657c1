/*
 * One executable or library: its files, which are found and opened here, and its names and lines,
 * which the helper reads from them. Only one thread may use it.
 */
#pragma once

#include "symbols/origin.h"
#include "symbols/source_file.h"

struct binary;
/* Through it, origins that turn out to be the same file share one binary. */
struct binary_cache;

struct binary_cache *binary_cache_new(void);
/* Its binaries must have been closed. */
void binary_cache_free(struct binary_cache *cache);

/* NULL, with the reason in `failure`, when the file cannot be had. */
struct binary *binary_open(struct binary_cache *cache, const struct origin *origin,
                           const struct process_ref *process_ref, enum name_failure *failure);
void binary_close(struct binary *binary);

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
 * `index` is the address's. The name lasts for the visit; see symbol_is_shown_mangled(). With
 * NAME_STRIPPED, `symbol` still has the function's bounds if the unwind tables give them, and else
 * a size of 0.
 */
typedef void symbol_visitor(void *context, size_t index, enum name_failure failure,
                            const struct symbol *symbol);
/* Visits the function at each ELF address, in order. Ask about many at once: each call is slow. */
void binary_find(struct binary *binary, const uint64_t *addresses, size_t count,
                 symbol_visitor *visit, void *context);

/*
 * The name of the variable at an ELF address, and how far into it that is; or NULL. Free with
 * g_free().
 */
char *binary_find_variable(struct binary *binary, uint64_t address, uint64_t *offset);

/* The place of the code itself, then the place that it was inlined at, and so on outwards. */
typedef void lines_visitor(void *context, size_t index, const struct source_place *places,
                           size_t depth);
/* As binary_find(), but it visits only the addresses that have lines. */
void binary_lines(struct binary *binary, const uint64_t *addresses, size_t count,
                  lines_visitor *visit, void *context);
/* Whether a lookup has gone without the .dwo file that has its inlined functions. */
bool binary_lacks_split_unit(const struct binary *binary);

/* How the helper failed on its names or its lines (see helper_call()), or NULL. That is for good.
 */
const char *binary_trouble(const struct binary *binary);
