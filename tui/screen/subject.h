/* What the selected row is about: a process, and perhaps a function in it. */
#pragma once

#include "tui/screen/screen.h"

struct subject {
    struct value process;        /* of KEY_PID; its text is NULL if the row has none */
    uint64_t host;               /* the id of the name of its host, among several; or 0 */
    bool is_one_of_several;      /* the row has other processes, and this is the heaviest */
    bool is_running;             /* the process is, in a live run */
    struct text *dso, *function; /* both or neither are NULL */
    enum code_kind kind;         /* of the function */
};

/*
 * Describes the selected row, in any view; where nothing is selected, all that the view shows. It
 * waits for one answer from the engine, and then asks the screen's query again.
 */
void subject_find(struct screen *screen, struct subject *subject);
/* Drops its texts, and leaves it zeroes. */
void subject_clear(struct subject *subject);
