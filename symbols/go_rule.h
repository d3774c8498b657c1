/* Unwind rules for Go, from its function table and from how its runtime switches stacks. */
#pragma once

#include "symbols/golang.h"
#include "symbols/rule.h"

/* False when the address is not in Go's code. `table` may be NULL. */
bool go_rule_at(const struct go_table *table, const struct machine *machine, uint64_t address,
                struct rule *rule);
