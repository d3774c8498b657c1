#include "tests/support/testing.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

struct kept {
    void *pointer;
    GDestroyNotify release;
};

static GQueue kept;
static char *folder;
static GRand *generator;

void *test_keep(void *pointer, GDestroyNotify release)
{
    if (pointer)
        g_queue_push_head(&kept, g_memdup2(&(struct kept){pointer, release}, sizeof(struct kept)));
    return pointer;
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int type G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
    return remove(path);
}

void test_release_kept(void)
{
    for (struct kept *entry; (entry = g_queue_pop_head(&kept)); g_free(entry))
        entry->release(entry->pointer);
    if (folder)
        nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    g_clear_pointer(&folder, g_free);
    g_clear_pointer(&generator, g_rand_free);
}

char *format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return test_keep(text, g_free);
}

void check_near(double value, double expected, double tolerance, const char *file, int line)
{
    if (!(fabs(value - expected) <= tolerance))
        test_fail(file, line, "%g is not within %g of %g", value, tolerance, expected);
}

void check_contains(const char *text, const char *part, bool wanted, const char *file, int line)
{
    if (!text || (strstr(text, part) != NULL) != wanted)
        test_fail(file, line, "'%s' is %s:\n%s", part, wanted ? "not in" : "in", text);
}

uint64_t random_word(void)
{
    if (!generator)
        generator =
            g_rand_new_with_seed((uint32_t)strtoul(g_getenv("VIEWER_TEST_SEED") ?: "1", NULL, 10));
    uint64_t high = g_rand_int(generator);
    return high << 32 | g_rand_int(generator);
}

uint32_t random_below(uint32_t limit)
{
    return (uint32_t)(random_word() % limit);
}

const char *scratch(const char *name)
{
    if (!folder) {
        folder = g_dir_make_tmp("viewer-test-XXXXXX", NULL);
        require(folder && chmod(folder, 0777) == 0);
    }
    return format("%s/%s", folder, name);
}

const char *scratch_file(const char *name, const char *contents)
{
    remove(scratch(name)); /* GLib would leave the end of a longer file */
    require(g_file_set_contents_full(scratch(name), contents, -1, G_FILE_SET_CONTENTS_NONE, 0644,
                                     NULL));
    return scratch(name);
}

char *read_file(const char *path)
{
    char *contents;
    check(g_file_get_contents(path, &contents, NULL, NULL), "cannot read %s", path);
    return test_keep(contents, g_free);
}

const char *built(const char *name)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *build = g_path_get_dirname(self);
    return format("%s/%s", build, name);
}
