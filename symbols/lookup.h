/* Which symbols a function's name means, as a person writes it. */
#pragma once

#include <stdbool.h>

/*
 * Whether `symbol`, as a table has it, answers to `name`. The name may be mangled or not, and may
 * leave out a version, a compiler's suffix for a clone, parameters, the result's type and template
 * arguments. Spaces do not count. `demangler` is symbol_demangle(), or in the helper demangle().
 */
bool lookup_matches(const char *symbol, const char *name, char *(*demangler)(const char *));
/*
 * A piece of the name that every mangling of it holds, so that few symbols need demangling. Free
 * with g_free().
 */
char *lookup_telling_word(const char *name);
