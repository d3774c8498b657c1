/* Runs the tests whose "file/name" contains any argument, or all of them. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/host/proc.h"
#include "symbols/helper.h"
#include "symbols/helper/serve.h"
#include "tests/support/testing.h"

struct test {
    char *name;
    void (*body)(void);
};

static GArray *tests;
static int skipped;

void test_register(const char *file, const char *name, void (*body)(void))
{
    if (!tests)
        tests = g_array_new(FALSE, FALSE, sizeof(struct test));
    const char *stem = file + strlen("tests/");
    struct test test = {g_strdup_printf("%.*s/%s", (int)strlen(stem) - 2, stem, name), body};
    g_array_append_val(tests, test);
}

void test_skip(const char *why)
{
    print_message("skipped: %s\n", why);
    skipped++;
    skip();
    abort();
}

void test_fail(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    _fail(file, line);
    abort();
}

static void run_body(void **test)
{
    ((const struct test *)*test)->body();
}

/* Kills this thread's children, but for the runner's own helper. False if there were none. */
static bool kill_children(void)
{
    g_autofree char *list = NULL;
    if (!proc_has_our_ids() ||
        !g_file_get_contents("/proc/thread-self/children", &list, NULL, NULL))
        return false;
    bool has_killed = false;
    char *rest = list;
    for (int child; (child = (int)strtol(rest, &rest, 10)) > 0;) {
        if (helper_is_process(child))
            continue;
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        has_killed = true;
    }
    return has_killed;
}

static int clean_up(void **test G_GNUC_UNUSED)
{
    test_release_kept();
    /* Whatever the test left behind has become the runner's child, a generation at a time. */
    while (kill_children()) {
    }
    return 0;
}

static bool is_chosen(const char *name, char **patterns)
{
    for (char **pattern = patterns; *pattern; pattern++)
        if (strstr(name, *pattern))
            return true;
    return !*patterns;
}

int main(int argc, char **argv)
{
    helper_main(argc, argv);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    setvbuf(stdout, NULL, _IOLBF, 0);
    g_autofree struct CMUnitTest *chosen = g_new0(struct CMUnitTest, tests->len);
    int count = 0;
    for (size_t i = 0; i < tests->len; i++) {
        struct test *test = &g_array_index(tests, struct test, i);
        if (is_chosen(test->name, argv + 1))
            chosen[count++] = (struct CMUnitTest){test->name, run_body, NULL, clean_up, test};
    }
    int failed = _cmocka_run_group_tests("viewer", chosen, (size_t)count, NULL, NULL);
    printf("%d passed, %d failed", count - failed - skipped, failed);
    if (skipped)
        printf(", %d skipped", skipped);
    putchar('\n');
    return failed || !count;
}
