/* What the tests of CPython share. */
#pragma once

#include "tests/support/folded.h"
#include "tests/support/process.h"

#define SCENES "tests/fixtures/scenes.py"
#define DEBIAN_PYTHON "/usr/bin/python3"

/* The sum of the counts of the folded stacks that match. */
static inline double count_matching(const char *folded, const char *pattern)
{
    g_auto(GStrv) lines = g_strsplit(folded, "\n", -1);
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    double count = 0;
    for (char **line = lines; *line && **line; line++) {
        char *space = strrchr(*line, ' ');
        *space = '\0';
        count += g_regex_match(regex, *line, 0, NULL) ? strtod(space + 1, NULL) : 0;
    }
    return count;
}

/* Folded stacks from as many runs as it takes for the counts of those that match to reach `least`.
 */
static inline const char *fold_until(const char *options, const char *pattern, double least)
{
    const char *folded = "";
    for (int runs = 1; count_matching(folded, pattern) < least; runs++) {
        check(runs <= 10, "too few stacks match %s in\n%.6000s", pattern, folded);
        folded = format("%s%s", folded, must_run(FOLDED "--duration %dms %s", 250 * runs, options));
    }
    return folded;
}
