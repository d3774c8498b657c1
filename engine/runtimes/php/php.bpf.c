#include "engine/capture/walker.bpf.h"
#include "engine/runtimes/php/walk.h"

WALKER(php_start, php_step)
