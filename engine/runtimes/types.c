#include "engine/runtimes/runtime.h"

const struct runtime_type *const runtime_types[] = {
    NULL,
};
