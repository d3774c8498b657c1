#pragma once

#include <stdbool.h>

/* If a mapped file's name gives away a runtime, how to make that runtime name its code. Or NULL. */
const char *jit_remedy_for(const char *file_name);
/* Whether it still helps once there is a map. Accepts NULL. */
bool jit_remedy_is_repeated(const char *remedy);
