/* JavaScript in V8, as Node has it. */
#pragma once

#include "engine/runtimes/runtime.h"

extern const struct runtime_type v8_runtime;
