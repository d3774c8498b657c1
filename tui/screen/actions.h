/* What the keys do. A new key is an entry in actions.c; the help and the footer follow from it. */
#pragma once

#include "tui/screen/screen.h"

enum { ESCAPE = 27, LAST_HINT = 12 };

#define CONTROL(letter) ((letter)&0x1f)

/* The bit of an enum view_id in a set of views. */
#define IN(view) (UINT64_C(1) << (view))

/* An entry without keys is the heading of those that follow it. One that repeats a key only
 * says what that does in its `views`. */
struct action {
    int keys[4]; /* ASCII, or ncurses key codes */
    void (*run)(struct screen *screen, int argument);
    int argument;
    const char *label; /* NULL when the entry before speaks for it */
    const char *help;
    const char *hint;   /* for the footer, */
    unsigned hint_rank; /* where it stands in this order, room permitting */
    uint64_t views;     /* where the help lists it first, as one of that view's own keys */
};

/* Ends with a NULL help. */
extern const struct action actions[];

/* The action that a byte or an ncurses key code is bound to, or NULL. */
const struct action *action_for(int key);
/* Moves the selection down, or scrolls the overlay if there is one. */
void action_move(struct screen *screen, int lines);
/*
 * Whether it moves up or down, as a key may do during a search or in an overlay. It accepts NULL.
 */
bool action_moves(const struct action *action);
/*
 * Runs the action, which is NULL for a key that has none. In an overlay, any key that does not
 * scroll only closes it.
 */
void action_perform(struct screen *screen, const struct action *action);
