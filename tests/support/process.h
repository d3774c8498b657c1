/*
 * Runs shell commands for tests. In them $VIEWER, $WORKLOAD and $SCRATCH are paths, and
 * $UNPRIVILEGED is a prefix that runs a command as an ordinary user.
 */
#pragma once

#include "tests/support/testing.h"

struct outcome {
    int status; /* the exit status, or 128 plus a signal */
    char *out, *err;
};

struct child {
    int pid;
    const char *out_path, *err_path;
};

/* The child and its descendants are killed when the test ends. */
struct child *start(const char *command, ...) G_GNUC_PRINTF(1, 2);
struct outcome finish(struct child *child);
#define run(...) finish(start(__VA_ARGS__))
/* Fails the test unless the command succeeds, and returns its output. */
#define must_run(...) succeeded(run(__VA_ARGS__))
char *succeeded(struct outcome outcome);

/* Waits for a child to print `text`, and returns all that it has printed. */
char *await_output(const struct child *child, const char *text);
/* Starts a command that prints "ready", and returns its pid. */
#define start_ready(...) await_ready(start("exec " __VA_ARGS__))
int await_ready(const struct child *child);

/* Loops until the body breaks out, failing the test if that takes absurdly long. */
#define PATIENTLY(...)                                                                             \
    for (int64_t since = g_get_monotonic_time();; g_usleep(5000),                                  \
                 check(g_get_monotonic_time() - since < 90 * G_TIME_SPAN_SECOND, __VA_ARGS__))

/*
 * The same for a body that runs viewer for `milliseconds`, which starts at `first` and doubles. On
 * a slow machine no number of short runs would do, since each spends its time on starting.
 */
#define EVER_LONGER(milliseconds, first, ...)                                                      \
    for (int milliseconds = (first);; check(milliseconds < 10000, __VA_ARGS__), milliseconds *= 2)

/* These skip the test where they do not hold. */
void needs_root(void);
void needs_sampling(void);
void needs_unprivileged_sampling(void);
void needs_timing(void); /* of waits and system calls, in the kernel */
void needs_uprobes(void);
void needs_two_cpus(void);
void needs_program(const char *name);

/* As root events follow CPUs, and otherwise threads, so most behaviour is checked both ways. */
#define TEST_BOTH_WAYS(name)                                                                       \
    static void name(const char *as);                                                              \
    TEST(name##_as_root)                                                                           \
    {                                                                                              \
        needs_root();                                                                              \
        name("");                                                                                  \
    }                                                                                              \
    TEST(name##_unprivileged)                                                                      \
    {                                                                                              \
        needs_unprivileged_sampling();                                                             \
        name("$UNPRIVILEGED");                                                                     \
    }                                                                                              \
    static void name(const char *as)
