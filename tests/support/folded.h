/* Checks on folded stacks. */
#pragma once

#include <stdlib.h>

#include "tests/support/process.h"

#define FOLDED "$VIEWER --format folded --no-inline -F 4000 "

/* Each run is longer than the last, so these come to about a minute. */
enum { MOST_RUNS = 20 };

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
        check(runs <= MOST_RUNS, "too few stacks match %s in\n%.6000s", pattern, folded);
        folded = format("%s%s", folded, must_run(FOLDED "--duration %dms %s", 250 * runs, options));
    }
    return folded;
}

static inline const char *fold_until(const char *options, const char *pattern, double least)
{
    return fold_more("", options, pattern, least);
}

/* Gathers stacks that match `among`, however rare they are, and holds them to expect_stacks(). */
static inline void expect_gathered(const char *options, const char *right, const char *among,
                                   double least)
{
    expect_stacks(fold_until(options, among, 150), right, among, least);
}

/*
 * Expects 99% of some run's stacks to be right. On a slow machine the first are cut, since unwind
 * tables come late, so the runs get longer.
 */
static inline void expect_whole_stacks(const char *options, const char *right, const char *among)
{
    const char *folded = "";
    EVER_LONGER (milliseconds, 400, "too few stacks match %s in\n%.6000s", right, folded) {
        folded = must_run(FOLDED "--duration %dms %s", milliseconds, options);
        if (count_matching(folded, among) >= 300 && share_matching(folded, right, among) >= 99)
            return;
    }
}
