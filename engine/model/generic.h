/* The events that have the same name on every machine: software, hardware and cache. */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

/* Gives the type and config of the event with this name, in any case. False if there is none. */
bool generic_find(const char *name, uint32_t *type, uint64_t *config);
/* The usual name of an event, or NULL for one that is not generic. Free it with g_free(). */
char *generic_name(uint32_t type, uint64_t config);
/*
 * The number of the generic hardware event that `attr` counts, or PERF_COUNT_HW_MAX. Among a PMU's
 * own events it knows cycles and instructions, by names such as armv8_pmuv3/inst_retired/.
 */
uint64_t generic_hardware_event(const char *name, const struct perf_event_attr *attr);
/* Adds every name, which the array then owns. */
void generic_list(GPtrArray *names);
