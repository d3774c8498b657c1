/* Checks on folded stacks. */
#pragma once

#include <stdlib.h>

#include "tests/support/testing.h"

#define FOLDED "$VIEWER --format folded --no-inline -F 4000 "

/* The percentage of samples whose stack matches `right`, among those that match `among`. */
static inline double share_matching(const char *folded, const char *right, const char *among)
{
    g_auto(GStrv) lines = g_strsplit(folded, "\n", -1);
    g_autoptr(GRegex) wanted = g_regex_new(right, 0, 0, NULL),
                      counted = g_regex_new(among, 0, 0, NULL);
    double matching = 0, all = 0;
    for (char **line = lines; *line && **line; line++) {
        char *space = strrchr(*line, ' ');
        double count = strtod(space, NULL);
        *space = '\0';
        if (!g_regex_match(counted, *line, 0, NULL))
            continue;
        all += count;
        matching += g_regex_match(wanted, *line, 0, NULL) ? count : 0;
    }
    check(all >= 50, "only %g samples match %s in\n%.3000s", all, among, folded);
    return 100 * matching / all;
}

static inline void expect_stacks(const char *folded, const char *right, const char *among,
                                 double least)
{
    double share = share_matching(folded, right, among);
    check(share >= least, "%.1f%% of stacks match %s in\n%.6000s", share, right, folded);
}
