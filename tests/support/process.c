#include "tests/support/process.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/host/refusal.h"

static void kill_child(void *pointer)
{
    struct child *child = pointer;
    kill(-child->pid, SIGKILL);
    waitpid(child->pid, NULL, 0);
    g_free(child);
}

static const char *shared_copy(const char *path)
{
    const char *copy = scratch(strrchr(path, '/') + 1);
    g_autofree char *contents = NULL;
    size_t size;
    require(access(copy, F_OK) == 0 ||
            (g_file_get_contents(path, &contents, &size, NULL) &&
             g_file_set_contents_full(copy, contents, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0755,
                                      NULL)));
    return copy;
}

/* Another user may not be able to reach the build folder, so that user runs copies. */
static char **environment_for(const char *command)
{
    const char *viewer = built("viewer"), *workload = built("workloads/workload");
    if (strstr(command, "$UNPRIVILEGED")) {
        viewer = shared_copy(viewer);
        workload = shared_copy(workload);
    }
    char **environment = g_environ_unsetenv(g_get_environ(), "DEBUGINFOD_URLS");
    environment = g_environ_setenv(environment, "VIEWER", viewer, TRUE);
    environment = g_environ_setenv(environment, "WORKLOAD", workload, TRUE);
    environment = g_environ_setenv(environment, "SCRATCH", scratch(""), TRUE);
    environment = g_environ_setenv(
        environment, "UNPRIVILEGED",
        geteuid() ? "env" : "setpriv --reuid=64123 --regid=64123 --clear-groups", TRUE);
    return test_keep(environment, (GDestroyNotify)g_strfreev);
}

struct child *start(const char *command, ...)
{
    static unsigned serial;
    va_list arguments;
    va_start(arguments, command);
    char *line = test_keep(g_strdup_vprintf(command, arguments), g_free);
    va_end(arguments);
    char **environment = environment_for(line);
    struct child child = {.out_path = scratch(format("out.%u", ++serial))};
    child.err_path = scratch(format("err.%u", serial));

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, child.out_path, O_WRONLY | O_CREAT,
                                     0644);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, child.err_path, O_WRONLY | O_CREAT,
                                     0644);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    require(posix_spawnp(&child.pid, "bash", &files, &attributes,
                         (char *[]){format("bash"), format("-c"), line, NULL}, environment) == 0);
    posix_spawn_file_actions_destroy(&files);
    return test_keep(g_memdup2(&child, sizeof child), kill_child);
}

/* The child is left a zombie, so that its pid is not another's by the time it is killed. */
static bool has_ended(const struct child *child, siginfo_t *info)
{
    *info = (siginfo_t){0};
    return waitid(P_PID, (id_t)child->pid, info, WEXITED | WNOWAIT | WNOHANG) == 0 && info->si_pid;
}

struct outcome finish(struct child *child)
{
    siginfo_t info;
    for (int64_t since = g_get_monotonic_time(); !has_ended(child, &info); g_usleep(2000))
        check(g_get_monotonic_time() - since < 10 * G_TIME_SPAN_MINUTE, "a command hangs:\n%s",
              read_file(child->err_path));
    struct outcome outcome = {info.si_status + (info.si_code == CLD_EXITED ? 0 : 128),
                              read_file(child->out_path), read_file(child->err_path)};
    assert_lacks(outcome.err, "Sanitizer");
    return outcome;
}

char *succeeded(struct outcome outcome)
{
    check(outcome.status == 0, "exit status %d:\n%s%s", outcome.status, outcome.out, outcome.err);
    return outcome.out;
}

char *await_output(const struct child *child, const char *text)
{
    PATIENTLY ("'%s' never came:\n%s", text, read_file(child->err_path)) {
        siginfo_t info;
        bool ended = has_ended(child, &info);
        char *output = read_file(child->out_path);
        if (strstr(output, text))
            return output;
        check(!ended, "a command ended before '%s':\n%s%s", text, output,
              read_file(child->err_path));
    }
}

int await_ready(const struct child *child)
{
    await_output(child, "ready");
    return child->pid;
}

void needs_root(void)
{
    if (geteuid() != 0)
        test_skip("needs root");
}

void needs_unprivileged_sampling(void)
{
    if (paranoid_level() > 2)
        test_skip("kernel.perf_event_paranoid forbids sampling without privileges");
}

void needs_sampling(void)
{
    if (geteuid() != 0)
        needs_unprivileged_sampling();
}

void needs_timing(void)
{
    needs_root();
    /* A program that the verifier refuses is a failure, and no reason to skip. */
    if (access("/sys/kernel/btf/vmlinux", R_OK) != 0 ||
        strstr(run("$VIEWER --check").out, "may not load BPF"))
        test_skip("needs BPF");
}

void needs_uprobes(void)
{
    needs_root();
    if (!strstr(run("$VIEWER --check").out, "uprobes            yes"))
        test_skip("needs uprobes");
}

void needs_two_cpus(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || !CPU_ISSET(0, &allowed) ||
        !CPU_ISSET(1, &allowed))
        test_skip("needs CPUs 0 and 1");
}

void needs_program(const char *name)
{
    if (!test_keep(g_find_program_in_path(name), g_free))
        test_skip(format("needs %s", name));
}
