/*
 * Asks the running kernel about single symbols. That takes microseconds for each, where writing
 * /proc/kallsyms takes it longer than all else in a short run.
 */
#pragma once

#include "symbols/symbol.h"

struct kernel_symbols;

/* NULL without BPF, before Linux 5.16, and where the kernel hides its addresses. */
struct kernel_symbols *kernel_symbols_open(void);
/* It accepts NULL. */
void kernel_symbols_close(struct kernel_symbols *symbols);

/*
 * The symbol has no name if the kernel knows none. False if its answer is not plainly a function,
 * and only the list can tell.
 */
bool kernel_symbols_find(struct kernel_symbols *symbols, uint64_t address, struct symbol *symbol);
/* 0 if there is none of that name. */
uint64_t kernel_symbols_address_of(const struct kernel_symbols *symbols, const char *name);
