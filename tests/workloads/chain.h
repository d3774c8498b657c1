/* Each thread of the workload `chain` keeps a list on the heap, whose head says what it is doing.
 */
#pragma once

#include <stdint.h>

enum { CHAIN_LENGTH = 100 };

/* The values of the head. The other links count down to 1. */
enum { IN_FIRST = 1000, IN_SECOND, SLEEPING, TOUCHING };

struct link {
    struct link *next;
    uint64_t value;
};
