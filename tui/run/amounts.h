/* Numbers with units, as users type them. */
#pragma once

#include <stdbool.h>

struct suffix {
    const char *text;
    double factor;
};

/* Reads a decimal number and one of `units`, which ends with a NULL suffix, within the limits. */
bool parse_amount(const char *text, const struct suffix *units, double least, double most,
                  double *amount);
