/* What --help and --keys print. The manual page is made from both. */
#pragma once

#include <stdio.h>

/* Writes examples, and the options by group. No line is wider than 80 columns. */
void usage_print_help(FILE *out);
/* Writes the screen's keys in the same form. */
void usage_print_keys(FILE *out);
