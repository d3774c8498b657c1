/* Builds the programs in tests/fixtures with the real toolchains, into the scratch folder. */
#pragma once

#include "tests/support/reports.h"

/* `compiler` may have options. The output is $SCRATCH/`name`. */
static inline void build_fixture(const char *name, const char *compiler, const char *source,
                                 const char *options)
{
    needs_program(format("%.*s", (int)strcspn(compiler, " "), compiler));
    must_run("%s -D_GNU_SOURCE -I. -O2 -o $SCRATCH/%s tests/fixtures/%s %s", compiler, name, source,
             options);
}

#define NAPS_BUILD_ID "6e6170736e6170736e6170736e6170736e617073"

/* Makes $SCRATCH/naps. Its code is always at 0x401000, and a page into the file. */
static inline void build_naps(void)
{
#ifndef __x86_64__
    test_skip("the code is x86-64");
#endif
    build_fixture("naps", "gcc", "naps.s",
                  "-nostdlib -static -Wl,-e,naps_start,--eh-frame-hdr,-z,separate-code,"
                  "--build-id=0x" NAPS_BUILD_ID);
}

#define PROFILE "$VIEWER --format json -F 4000 "

/* Nearly all of the program's own time must be in rows that match `where`. */
static inline void expect_hot(struct json_object *report, const char *where)
{
    double hot = sum_of(report, "samples", where), all = number_at(report, "/events/0/samples");
    check(hot >= 50 && hot > 0.7 * all, "%g of %g samples match '%s' in %.3000s", hot, all, where,
          json_text(report));
}

/* The same for a program that is running already. `command` ends in viewer's options. */
static inline struct json_object *watch_hot(const char *command, const char *where)
{
    struct json_object *report = report_with(100, "", 100, command);
    expect_hot(report, where);
    return report;
}
