/* A file that cannot be opened for want of a descriptor would pass for one that is missing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether enough are free to look a binary up, with its debug files. Takes none. */
bool descriptors_are_spare(void);
/* Raises the limit on open files as far as it goes, and returns it. */
size_t descriptors_raise_limit(void);
