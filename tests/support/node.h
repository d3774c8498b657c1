/* What the tests of V8 share. */
#pragma once

#include "tests/support/folded.h"
#include "tests/support/reports.h"

#define SCRIPT "tests/fixtures/scenes.js"
#define END "(;|$)"

/* An ordinary user has no walker, so both ways of finding frames are tried. */
static inline int start_node(const char *as, const char *flags, const char *scene)
{
    const char *node = g_getenv("VIEWER_TEST_NODE") ?: "node";
    needs_program(node);
    if (*as &&
        run("%s %s --version && ! grep -s '[1-9]' /proc/sys/kernel/yama/ptrace_scope", as, node)
                .status != 0)
        test_skip("an ordinary user cannot run this node, or may not read its memory");
    must_run("install -m 644 " SCRIPT " $SCRATCH");
    return start_ready("%s %s %s $SCRATCH/scenes.js %s", as, node, flags, scene);
}

static inline const char *fold_node(const char *as, int pid, const char *options,
                                    const char *pattern, double least)
{
    const char *folded = "";
    for (int runs = 1; count_matching(folded, pattern) < least; runs++) {
        check(runs <= MOST_RUNS, "too few stacks match %s in\n%.6000s", pattern, folded);
        folded = format("%s%s", folded,
                        must_run("%s $VIEWER --format folded -F 8000 --duration %dms -p %d %s", as,
                                 200 * runs, pid, options));
    }
    return folded;
}
