/*
 * The kinds of value that options take. Each reads `text` into `*value`, or says what it expects.
 */
#pragma once

#include <stdbool.h>

struct value_kind {
    bool (*parse)(const char *text, void *value);
    const char *expected;
};

extern const struct value_kind as_flag, /* bool */
    as_flag_off,                        /* bool, which it clears */
    as_syntax,                          /* enum x86_syntax */
    as_string,                          /* const char * */
    as_count,                           /* uint64_t */
    as_frequency,                       /* uint64_t */
    as_span,                            /* uint64_t nanoseconds, in whole hundredths of a second */
    as_window,                          /* the same, or FOREVER */
    as_percent,                         /* double */
    as_ring_size,                       /* size_t bytes, a power of two */
    as_events, as_filter,               /* struct event_request */
    as_history,                         /* size_t bytes */
    as_range,                           /* struct time_range */
    as_baseline,                        /* struct baseline_option */
    as_trigger,                         /* struct trigger */
    as_stacks,                          /* struct stack_request */
    as_format;                          /* const struct report_format * */
