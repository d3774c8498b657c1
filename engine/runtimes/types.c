#include "engine/runtimes/python/python.h"
#include "engine/runtimes/runtime.h"

const struct runtime_type *const runtime_types[] = {
    &python_runtime,
    NULL,
};
