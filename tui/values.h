/*
 * The kinds of value that options take. Each reads `text` into `*value`, or says what it expects.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct value_kind {
    bool (*parse)(const char *text, void *value);
    const char *expected;
    /* Gives the words that it takes, one by one, and then NULL. It may be NULL itself. */
    const char *(*choice)(size_t index);
    bool lists_choices; /* --help and its error name them all, in place of `expected` */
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
    as_range,                           /* struct typed_range */
    as_baseline,                        /* struct baseline_option */
    as_trigger,                         /* struct trigger */
    as_sort_keys,                       /* const char * */
    as_totals, as_no_totals,            /* enum totals */
    as_format;                          /* const struct report_format * */

/* The choices of a kind, joined by `separator`; NULL if it has none. The caller frees them. */
char *value_choices(const struct value_kind *kind, const char *separator);
/* Reads a size from 1 to `most` bytes. `bare` is what a number without a unit counts. */
bool value_parse_bytes(const char *text, double bare, double most, double *bytes);
