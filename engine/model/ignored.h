#pragma once

#include <stdbool.h>

/* What a query does not tell samples apart by, and what need not be kept for it. */
struct ignored {
    bool stacks, cpus, tasks, cgroups, code;
    bool fields; /* other than those that it names */
};
