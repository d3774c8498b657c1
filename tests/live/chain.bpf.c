#include "engine/capture/walker.bpf.h"
#include "tests/live/chain_walk.h"

WALKER(chain_start, chain_step)
