#include "engine/base/clock.h"

#include <glib.h>
#include <pthread.h>
#include <stdlib.h>

static uint64_t namespace_offset;

/* The file's first line is "monotonic SECONDS NANOSECONDS". */
static void read_namespace_offset(void)
{
    g_autofree char *text = NULL;
    if (g_file_get_contents("/proc/self/timens_offsets", &text, NULL, NULL)) {
        char *at = strchrnul(text, ' ');
        uint64_t seconds = (uint64_t)strtoll(at, &at, 10);
        namespace_offset = seconds * SECOND + strtoull(at, NULL, 10);
    }
}

uint64_t clock_now(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_namespace_offset);
    return clock_read(CLOCK_MONOTONIC) - namespace_offset;
}
