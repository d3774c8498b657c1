#pragma once

#include "engine/runtimes/runtime.h"

extern const struct runtime_type php_runtime;
