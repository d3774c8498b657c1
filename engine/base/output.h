/*
 * Every file that viewer writes for the user.
 *
 * A file starts as a draft, which has no name and is private to its owner. It takes its name when
 * it is first published, so a run that fails or is killed before that leaves the folder as it was.
 * Devices, FIFOs and inherited descriptors (/dev/stdout) are written in place, and never emptied.
 * A symbolic link, in any part of a path, is followed only if it is the user's own or root's.
 */
#pragma once

#include <stdio.h>

#include "engine/base/error.h"

struct output {
    FILE *stream;
    char *path;            /* for messages */
    bool is_draft;         /* false once published, and for what is written in place */
    bool keeps_old;        /* set by the caller: the file that it replaces becomes NAME.old */
    int folder;            /* of a draft; open while `name` is set */
    char *name;            /* in that folder */
    const char *extension; /* for a file that must be new */
};

/* A NULL path, or "-", means standard output. A FIFO waits for its reader.
 * Call output_close() whether or not this succeeds. */
bool output_open(struct output *output, const char *path, struct error *error);
/* Likewise, but refuses anything that would be written in place. The stream can seek. */
bool output_open_regular(struct output *output, const char *path, struct error *error);
/* Likewise, for a file named `stem`, a number if that is taken, and `extension`. */
bool output_open_new(struct output *output, const char *stem, const char *extension,
                     struct error *error);
/* Writes out what is buffered, and gives a draft its name; the stream stays open, and must be at
 * its end the first time. Leaves errno set on failure. */
bool output_publish(struct output *output, struct error *error);
/* Drops a draft. Returns false, with errno set, if the last bytes could not be written. */
bool output_close(struct output *output);

/* Whether two paths lead to one regular file, or will once it is written. */
bool output_is_same_file(const char *path, const char *other);
/* Makes a folder and its parents if need be, and checks that files can be written in it. */
bool output_make_folder(const char *path, struct error *error);
/* Removes a file that was published under this path. A failure is ignored. */
void output_remove(const char *path);
