#include "engine/capture/walker.bpf.h"
#include "engine/runtimes/python/walk.h"

WALKER(python_start, python_step)
