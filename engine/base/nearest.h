/* Finds the name that a mistyped one was meant to be. */
#pragma once

#include <stddef.h>

/* Set `typed`, leave the rest zero, and offer every name. */
struct nearest {
    const char *typed;
    const char *name; /* the nearest so far, and of equals the first; borrowed */
    size_t distance;
};

/* Offers a name. Case does not count, and a name that begins with what was typed is very near. */
void nearest_offer(struct nearest *nearest, const char *name);
/* The same for a name that people also type as `spelling`. */
void nearest_offer_as(struct nearest *nearest, const char *name, const char *spelling);
/* The nearest name if it is near enough to be a slip of the hand, or else NULL. */
const char *nearest_if_close(const struct nearest *nearest);
