#include "engine/runtimes/hotspot/hotspot.h"
#include "engine/runtimes/php/php.h"
#include "engine/runtimes/python/python.h"
#include "engine/runtimes/runtime.h"
#include "engine/runtimes/v8/v8.h"

const struct runtime_type *const runtime_types[] = {
    &python_runtime, &v8_runtime, &hotspot_runtime, &php_runtime, NULL,
};
