/* The note that tells of the first failure of a worker's helper process. */
#pragma once

#include "engine/model/notes.h"

/* It starts as zeroes. */
struct helper_note {
    struct text *text; /* NULL while nothing has failed */
    const char *remedy;
};

/*
 * Takes in the `trouble` of helper_call(), unless that is NULL or there has been one before. `what`
 * was being read, and `outcome` goes on from "so".
 */
void helper_note_keep(struct helper_note *note, const char *trouble, const char *what,
                      const char *outcome);
/* Appends the note, if anything has failed. */
void helper_note_add(const struct helper_note *note, const char *brief, GArray *notes);
/* Frees its text. */
void helper_note_destroy(struct helper_note *note);
