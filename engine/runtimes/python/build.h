/* What a CPython program or library says of itself. Addresses are as the file has them. */
#pragma once

#include "engine/base/error.h"
#include "engine/runtimes/python/walk.h"
#include "symbols/elf_file.h"

struct python_range {
    uint64_t start, size;
};

static inline bool python_range_has(struct python_range range, uint64_t address)
{
    return address - range.start < range.size;
}

struct python_build {
    struct python_layout layout;
    struct python_range text;      /* the segment that has the interpreter */
    struct python_range loop;      /* _PyEval_EvalFrameDefault */
    struct python_range cold_loop; /* the part of it that the compiler moved away, if any */
};

/* False for a file without an interpreter. For one that cannot be read it also sets the error. */
bool python_build_read(const struct elf_file *file, struct python_build *build,
                       struct error *error);

/* Whether the address is in the interpreter loop. */
static inline bool python_is_in_loop(const struct python_build *build, uint64_t address)
{
    return python_range_has(build->loop, address) || python_range_has(build->cold_loop, address);
}
