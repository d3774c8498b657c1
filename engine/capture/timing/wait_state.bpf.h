/* What waits.bpf.h keeps for each thread. */
#pragma once

#include <stdint.h>

struct wait_state {
    uint64_t since;
};
