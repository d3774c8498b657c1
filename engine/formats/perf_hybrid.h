/* On a hybrid CPU, perf records an event once for each kind of core. viewer reads them as one. */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>

struct hybrid_part {
    const char *name;
    const struct perf_event_attr *attr;
    size_t first; /* the index of the first part of the same event, which may be its own */
};

/* Sets each part's `first`. */
void hybrid_join(struct hybrid_part *parts, size_t count);
/*
 * The name of the event that begins with part `first`. If it has other parts, that is without the
 * kind of core: cycles:u for cpu_atom/cycles/u. Free with g_free().
 */
char *hybrid_name(const struct hybrid_part *parts, size_t count, size_t first);
