/* The options of perf top that viewer does not have, and what to use instead. */
#pragma once

#include <stddef.h>

struct perf_option {
    char letter;
    const char *name;
    const char *argument; /* of one that is accepted; NULL if it takes none */
    const char *instead;  /* NULL if it is accepted, since it would change nothing */
    const char *usual;    /* an argument with which it is accepted all the same; or NULL */
};

/* Ends with a NULL name. docs/from-perf.md has each of them. */
extern const struct perf_option perf_options[];
