/* Reduces the DWARF expressions in call frame information to formulas. No input is trusted. */
#pragma once

#include "symbols/cursor.h"
#include "symbols/rule.h"

/*
 * What the expression `in` computes at `address`; BASE_UNKNOWN if it is corrupt or too intricate.
 * An expression for a saved register `starts_with_cfa` on its stack.
 */
struct formula cfi_evaluate(const struct machine *machine, struct cursor in, uint64_t address,
                            bool starts_with_cfa);
