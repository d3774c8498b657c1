/* Each file here is a libFuzzer target. seeds.sh makes the inputs that they start from. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "symbols/elf_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline char *fuzz_string(const uint8_t *data, size_t size)
{
    return g_strndup((const char *)data, size);
}

/* The path of a file that holds the input, until the next call. */
static inline const char *fuzz_file(const uint8_t *data, size_t size)
{
    static char path[64];
    static int fd = -1;
    close(fd);
    fd = file_from_memory(data, size);
    g_snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return path;
}
