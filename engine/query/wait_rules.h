/* What the names on a stack tell about a wait, beyond what the kernel knows. */
#pragma once

#include "engine/store/cells.h"
#include "engine/store/stacks.h"

enum wait_sort {
    WAIT_UNTOLD,
    WAIT_IDLE,  /* for work */
    WAIT_STALL, /* in the middle of work, though the system call is an event loop's */
    WAIT_LOCK,
    WAIT_SLEEP,
};

struct wait_verdict {
    enum wait_sort sort;
    struct text *object; /* what the lock is, where its address would say less; or NULL */
};

/* Remembers what it has found, so it is valid only until the stacks change. It starts as zeroes. */
struct wait_rules {
    uint8_t *rule_of_frame;
    struct table by_stack;
};

/* Judges a whole stack. The verdict's text lasts as long as the program. */
struct wait_verdict wait_rules_judge(struct wait_rules *rules, const struct stacks *stacks,
                                     struct callchain callchain);
void wait_rules_destroy(struct wait_rules *rules);
