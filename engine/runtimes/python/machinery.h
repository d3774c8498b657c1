/* Tells CPython's own functions from those of libraries that some builds have linked in. */
#pragma once

#include <stdbool.h>

/* See is_machinery in struct runtime_type. */
bool python_is_machinery(const char *symbol);
