/* Binary search for a place between elements, which bsearch() cannot find. */
#pragma once

#include <stddef.h>

/*
 * The number of leading indexes below `count` for which `holds`, an expression in the variable that
 * `index` names, is true. It must be false for all the indexes after those.
 */
#define PARTITION_POINT(index, count, holds)                                                       \
    ({                                                                                             \
        size_t partition_low = 0, partition_high = (count);                                        \
        while (partition_low < partition_high) {                                                   \
            const size_t(index) = (partition_low + partition_high) / 2;                            \
            if (holds)                                                                             \
                partition_low = (index) + 1;                                                       \
            else                                                                                   \
                partition_high = (index);                                                          \
        }                                                                                          \
        partition_low;                                                                             \
    })
