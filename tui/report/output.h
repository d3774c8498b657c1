/*
 * Where a report goes. A file is private to its owner and takes its name only when its first
 * report is whole, so that a failure leaves an earlier file of that name as it was.
 */
#pragma once

#include <stdio.h>

#include "engine/base/error.h"

struct output {
    FILE *stream;
    char *path;
    char *draft;           /* the file's name until it is published */
    const char *extension; /* for a file that must be new */
};

/* A NULL path, or "-", means standard output. */
bool output_open(struct output *output, const char *path, struct error *error);
/* For a file named `stem`, a number if that is taken, and `extension`. */
bool output_open_new(struct output *output, const char *stem, const char *extension,
                     struct error *error);
/* Writes out what is buffered, and gives the file its name. Leaves errno set on failure. */
bool output_publish(struct output *output, struct error *error);
/* Removes a file that was never published. */
void output_close(struct output *output);
