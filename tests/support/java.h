/* Runs the workloads in tests/fixtures/Shop.java. */
#pragma once

#include "tests/support/fixtures.h"
#include "tests/support/folded.h"

/* In a pattern for folded stacks, the start of a whole stack of the main thread. */
#define IN_MAIN "^java;(?!\\[cut\\]).*;JavaCalls::call_helper[^;]*;com.shop.Shop.main;"

static inline const char *java_program(void)
{
    return getenv("VIEWER_TEST_JAVA") ?: "java";
}

/* Debian's compiler serves every version. */
static inline void compile_java(const char *source, const char *options)
{
    needs_sampling();
    needs_program("javac");
    must_run("javac -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -J-Xshare:auto -source 11 "
             "-target 11 -d $SCRATCH %s tests/fixtures/%s",
             options, source);
}

/* Returns once it is ready. `as` goes before the command. */
static inline struct child *start_shop(const char *as, const char *options, const char *workload)
{
    struct child *child =
        start("exec %s %s -Xmx64m -XX:-UsePerfData %s -cp $SCRATCH com.shop.Shop %s", as,
              java_program(), options, workload);
    await_ready(child);
    return child;
}
