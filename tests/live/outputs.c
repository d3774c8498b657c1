/* Where reports go: nothing is destroyed, no other user's link is followed, no error is missed. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "engine/base/output.h"
#include "tests/support/process.h"

#define IN_SCRATCH "cd $SCRATCH && echo 'main;work 3' >in && "
#define REPORT "$VIEWER -i in --stdio "

TEST(a_failed_run_leaves_a_file_and_a_links_target_as_they_were)
{
    must_run(IN_SCRATCH "echo earlier >file && ln -s file link");
    assert_int_equal(run(IN_SCRATCH "$VIEWER -i missing -o file").status, 1);
    assert_int_equal(run(IN_SCRATCH "$VIEWER -i missing -o link").status, 1);
    /* TSan writes to a temporary file before main(), if it can open one. */
    assert_int_equal(run(IN_SCRATCH "ulimit -f 0 && TMPDIR=missing " REPORT "-o link").status, 1);
    assert_string_equal(read_file(scratch("file")), "earlier\n");
    assert_contains(must_run(IN_SCRATCH REPORT "-o link && test -L link && cat file"), "work");
}

TEST(devices_fifos_and_descriptors_are_written_in_place)
{
    must_run(IN_SCRATCH REPORT "-o /dev/null && test -c /dev/null");
    assert_contains(must_run(IN_SCRATCH REPORT "-o /dev/stdout | cat"), "work");
    assert_contains(must_run(IN_SCRATCH "mkfifo fifo && { " REPORT "-o fifo & cat fifo; }"),
                    "work");
    const char *log =
        must_run(IN_SCRATCH "echo first >log && " REPORT "-o /dev/fd/3 3>>log; cat log");
    require(g_str_has_prefix(log, "first\n#"));
}

TEST(no_part_of_a_path_may_be_another_users_link)
{
    needs_root();
    must_run(IN_SCRATCH "mkdir private theirs && echo secret >private/file && ln -s ../private "
                        "theirs/folder && ln -s ../private/file theirs/file && ln -s theirs/file "
                        "own && chown -h 65534 theirs theirs/*");
    static const char *const ways[] = {"-i in -o theirs/file", "-i in -o theirs/folder/file",
                                       "-i in -o own", "--trigger 'cpu>1' -o theirs/folder/new"};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        struct outcome outcome = run(IN_SCRATCH "$VIEWER %s", ways[i]);
        assert_int_equal(outcome.status, 1);
        assert_contains(outcome.err, "another user's symbolic link");
    }
    assert_string_equal(must_run("cd $SCRATCH/private && ls -A && cat file"), "file\nsecret\n");
}

TEST(one_file_cannot_be_two_of_a_runs_files)
{
    static const char *const ways[] = {"-i in -o ./in",
                                       "-i in >>in",
                                       "-i - -o in <in",
                                       "--baseline in -o in -- true",
                                       "--record new -o ./new -- true",
                                       "--record old -o old.old -- true",
                                       "--record old --baseline old.old -- true",
                                       "-o in -- ./in"};
    must_run(IN_SCRATCH "touch old old.old; chmod +x in");
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        struct outcome outcome = run(IN_SCRATCH "$VIEWER %s", ways[i]);
        assert_int_equal(outcome.status, 2);
        assert_contains(outcome.err, "are one file");
        assert_string_equal(read_file(scratch("in")), "main;work 3\n");
    }
}

TEST(a_write_error_fails_the_run)
{
    static const char *const ways[] = {"--help", "--version", "--completion zsh", "-i in"};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        assert_int_equal(run(IN_SCRATCH "$VIEWER %s >/dev/full", ways[i]).status, 1);
        assert_int_equal(run(IN_SCRATCH "$VIEWER %s >&-", ways[i]).status, 1);
    }
}

/* For this thread, as on FAT or NFS: no hard links, no O_TMPFILE and no flags for renaming. */
static bool pretend_plain_file_system(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_linkat, 6, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_renameat2, 0, 2),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[4])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 4, 3),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_TMPFILE & ~O_DIRECTORY, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EOPNOTSUPP),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                 &(struct sock_fprog){G_N_ELEMENTS(filter), filter}) == 0;
}

/* Saves three files under one stem. Returns NULL, or what went wrong. */
static void *save_three(void *folder)
{
    g_autofree char *stem = g_build_filename(folder, "saved", NULL);
    for (int i = 1; i <= 3; i++) {
        struct output output;
        struct error error;
        if (!output_open_new(&output, stem, ".txt", &error))
            return g_strdup(error.message);
        fprintf(output.stream, "draft %d", i);
        fflush(output.stream);
        int names = 0;
        g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
        while (g_dir_read_name(listing))
            names++;
        if (names != i - 1)
            return g_strdup("a draft has a name, which kill -9 would leave behind");
        if (!output_publish(&output, &error))
            return g_strdup(error.message);
        fputs(", more\n", output.stream);
        output_close(&output);
    }
    return NULL;
}

static void *save_three_plainly(void *folder)
{
    return pretend_plain_file_system() ? save_three(folder) : g_strdup("no seccomp filter");
}

TEST(drafts_have_no_name_and_new_files_replace_none_on_any_file_system)
{
    void *(*const ways[])(void *) = {save_three, save_three_plainly};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        const char *folder = scratch(format("%zu", i));
        require(output_make_folder(folder, &(struct error){0}));
        pthread_t thread;
        void *failure;
        require(pthread_create(&thread, NULL, ways[i], (void *)folder) == 0);
        pthread_join(thread, &failure);
        check(!failure, "%s", (char *)failure);
        assert_string_equal(
            must_run("cd %s && ls -A | wc -l && cat saved.txt saved-2.txt saved-3.txt", folder),
            "3\ndraft 1, more\ndraft 2, more\ndraft 3, more\n");
    }
}
