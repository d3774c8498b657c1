/* The events that have the same name on every machine: software, hardware and cache. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

bool generic_find(const char *name, uint32_t *type, uint64_t *config);
/* NULL for an event that is not generic. Free with g_free(). */
char *generic_name(uint32_t type, uint64_t config);
/* Adds every name, which the array then owns. */
void generic_list(GPtrArray *names);
