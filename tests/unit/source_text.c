/* Which source files of a runtime's process are read, and what is said of the others. */
#include "engine/names/source_text.h"

#include <fcntl.h>
#include <unistd.h>

#include "tests/support/process.h"

static struct code *read_source(const char *path, int pid)
{
    struct code *code = g_new0(struct code, 1);
    code->references = 1;
    source_text_read(code, &(struct module){.origin.path = path},
                     &(struct sample_origin){.process_ref = {.pid = pid, .tid = pid}});
    return test_keep(code, (GDestroyNotify)code_unref);
}

static const char *first_line(const struct code *code)
{
    return code->source->len ? ((const struct text *)code->source->pdata[0])->chars : "";
}

static int start_in_scratch(const char *as)
{
    return start_ready("%s sh -c 'cd $SCRATCH; echo ready; read line < fifo'", as);
}

TEST(a_source_is_found_by_a_relative_path_or_a_url_and_is_said_to_be_newer)
{
    const char *path = scratch_file("my app.js", "\tgo()\n");
    require(mkfifo(scratch("fifo"), 0644) == 0);
    int pid = start_in_scratch("");
    const struct code *code = read_source("my app.js", pid);
    assert_string_equal(first_line(code), "    go()");
    require(!code->caveat);
    g_autofree char *url = g_filename_to_uri(path, NULL, NULL);
    assert_string_equal(first_line(read_source(url, pid)), "    go()");

    struct timespec later = {.tv_sec = time(NULL) + 60};
    require(utimensat(AT_FDCWD, path, (struct timespec[]){later, later}, 0) == 0);
    assert_contains(read_source(path, pid)->caveat->chars, "newer than the process");
    assert_contains(read_source("<string>", pid)->caveat->chars, "<string> is not a file");
    assert_contains(read_source("fifo", pid)->caveat->chars, "The source is not here");
}

TEST(root_shows_no_file_that_the_process_or_a_snapshots_author_could_not_read)
{
    needs_root();
    const char *path = scratch_file("private.py", "secret\n");
    require(chmod(path, 0600) == 0 && mkfifo(scratch("fifo"), 0644) == 0);
    require(symlink(path, scratch("link.py")) == 0);
    int pid = start_in_scratch("$UNPRIVILEGED");
    assert_string_equal(first_line(read_source(path, pid)), "");
    assert_string_equal(first_line(read_source("link.py", pid)), "");
    assert_string_equal(first_line(read_source(path, 0)), "");
    assert_string_equal(first_line(read_source(path, getpid())), "secret");

    require(chmod(path, 0644) == 0);
    assert_string_equal(first_line(read_source(path, pid)), "secret");
    assert_string_equal(first_line(read_source(path, 0)), "secret");
}
