/* Names for the running kernel and its modules. */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/symbol.h"

struct kallsyms;

/* `path` is /proc/kallsyms or a copy of it, or NULL for a kernel whose list is not to be had.
 * Nothing is read before the first lookup. */
struct kallsyms *kallsyms_new(const char *path);
void kallsyms_free(struct kallsyms *kallsyms);
enum name_failure kallsyms_find(struct kallsyms *kallsyms, uint64_t address, struct symbol *symbol);
/* Says that modules have come or gone. The list is read again only if an address needs that. */
void kallsyms_outdate(struct kallsyms *kallsyms);

/* The address of one of the first symbols in such a list, such as _text; or 0. */
uint64_t kallsyms_address_of(const char *path, const char *name);
struct build_id kallsyms_running_build_id(void);
