/* The command line. Each option is one entry of the table in options.c. */
#pragma once

#include "tui/run/settings.h"

/* An entry without a name is a heading. */
struct option_entry {
    char letter;
    const char *name, *argument;
    const struct value_kind *kind;
    size_t offset;
    const char *help;
};

/* Returns the table in the order of --help, and sets `count` to its length. */
const struct option_entry *options_entries(size_t *count);

/*
 * Fills in `options`, which then point into `argv`. It fails with a usage error for an unknown
 * option, a bad value, or options that do not go together.
 */
bool options_parse(struct options *options, int argc, char **argv, struct error *error);
