#include "engine/capture/walker.bpf.h"

#include "engine/runtimes/v8/walk.h"

WALKER(v8_start, v8_step)
