/* HotSpot, the JVM of OpenJDK. Its frames are all on the thread's stack, so it needs no walker. */
#pragma once

#include "engine/runtimes/runtime.h"

extern const struct runtime_type hotspot_runtime;
