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

/* Adds runs to folded stacks until the counts of those that match reach `least`. */
static inline const char *fold_more(const char *folded, const char *options, const char *pattern,
                                    double least)
{
    for (int runs = 1; count_matching(folded, pattern) < least; runs++) {
        check(runs <= 10, "too few stacks match %s in\n%.6000s", pattern, folded);
        folded = format("%s%s", folded, must_run(FOLDED "--duration %dms %s", 250 * runs, options));
    }
    return folded;
}

static inline const char *fold_until(const char *options, const char *pattern, double least)
{
    return fold_more("", options, pattern, least);
}

/*
 * Expects 99% of some run's stacks to be right. On a slow machine the first are cut, since unwind
 * tables come late, so the runs get longer.
 */
static inline void expect_whole_stacks(const char *options, const char *right, const char *among)
{
    for (int milliseconds = 400;; milliseconds *= 2) {
        const char *folded = must_run(FOLDED "--duration %dms %s", milliseconds, options);
        if (count_matching(folded, among) >= 300 && share_matching(folded, right, among) >= 99)
            return;
        check(milliseconds < 10000, "too few stacks match %s in\n%.6000s", right, folded);
    }
}
