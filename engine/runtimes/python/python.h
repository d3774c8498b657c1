/* CPython, from 3.9 to 3.15. */
#pragma once

#include "engine/runtimes/runtime.h"

extern const struct runtime_type python_runtime;
