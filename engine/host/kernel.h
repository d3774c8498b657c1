/*
 * The calls through which capture learns what the machine can do. Tests put a stand-in behind them.
 */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

/* perf_event_open(2), close-on-exec. */
int kernel_open_event(struct perf_event_attr *attr, int32_t tid, int cpu, int group);
/* The contents of a file in /proc or /sys, or NULL. Free with g_free(). */
char *kernel_read(const char *path);
/*
 * The names in such a folder, sorted; none if it cannot be read. The caller frees the array, which
 * owns the names.
 */
GPtrArray *kernel_list(const char *path);
