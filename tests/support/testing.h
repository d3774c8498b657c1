/* What every test file includes. A TEST registers itself with the runner. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>
#include <math.h>
#include <string.h>

void test_register(const char *file, const char *name, void (*body)(void));

#define TEST(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        test_register(__FILE__, #name, name);                                                      \
    }                                                                                              \
    static void name(void)

_Noreturn void test_skip(const char *why);
_Noreturn void test_fail(const char *file, int line, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Unlike cmocka's own assertions, the compiler and the analyser know that this does not return. */
#define check(condition, ...) ((condition) ? (void)0 : test_fail(__FILE__, __LINE__, __VA_ARGS__))
#define require(condition) check(condition, "%s", #condition)

#define assert_near(value, expected, tolerance)                                                    \
    check_near(value, expected, tolerance, __FILE__, __LINE__)
#define assert_contains(text, part) check_contains(text, part, true, __FILE__, __LINE__)
#define assert_lacks(text, part) check_contains(text, part, false, __FILE__, __LINE__)
void check_near(double value, double expected, double tolerance, const char *file, int line);
void check_contains(const char *text, const char *part, bool wanted, const char *file, int line);

/* Calls `release(pointer)` when the test ends, however it ends. Returns `pointer`. */
void *test_keep(void *pointer, GDestroyNotify release);
void test_release_kept(void);
/* A string that lasts until the test ends. */
char *format(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Seeded from VIEWER_TEST_SEED, or else always the same. */
uint32_t random_below(uint32_t limit);
uint64_t random_word(void);

/* A path in a folder that any user may use, and that goes when the test ends. */
const char *scratch(const char *name);
const char *scratch_file(const char *name, const char *contents);
char *read_file(const char *path);
/* A path in the folder that holds this build of viewer. */
const char *built(const char *name);
