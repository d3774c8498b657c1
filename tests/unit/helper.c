#include "symbols/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/host/proc.h"
#include "symbols/helper/confine.h"
#include "tests/support/binaries.h"
#include "tests/support/fixtures.h"

/* A new helper for this thread, which has served one call and holds no file. */
static int fresh_helper(void)
{
    helper_stop();
    assert_string_equal(test_keep(symbol_demangle("_Z1fv"), g_free), "f()");
    int helper = helper_of(getpid());
    require(helper && helper_is_process(helper));
    return helper;
}

static struct binary *built_binary(const char *name, const char *options)
{
    build_fixture(name, "gcc", "spin.c", options);
    return open_binary(scratch(name));
}

static enum name_failure find_entry(struct binary *binary)
{
    struct symbol symbol;
    enum name_failure failure = find_symbol(binary, binary_file(binary)->header.e_entry, &symbol);
    if (failure == NAME_FOUND)
        assert_string_equal(symbol.name, "_start");
    return failure;
}

/* The file stays without names, and the next one gets its own. */
static void expect_only_loss_of(struct binary *binary, const char *trouble)
{
    assert_string_equal(binary_trouble(binary), trouble);
    assert_int_equal(find_entry(built_binary("other", "")), NAME_FOUND);
    assert_int_equal(find_entry(binary), NAME_HELPER_FAILED);
}

static bool is_refused(long result)
{
    return result == -1 && errno == EPERM;
}

static int count_escapes(void)
{
    return !is_refused(open("/etc/passwd", O_RDONLY)) +
           !is_refused(socket(AF_UNIX, SOCK_DGRAM, 0)) + !is_refused(kill(getppid(), 0)) +
           !is_refused(access("/", F_OK)) + !is_refused(execl("/bin/false", "false", NULL)) +
           !is_refused((long)mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

TEST(a_confined_process_cannot_open_connect_signal_or_execute)
{
    enum { ALL_REFUSED = 42 };
    pid_t child = fork();
    if (child == 0)
        _exit(confine_process() && count_escapes() == 0 ? ALL_REFUSED : 0);
    int status;
    require(waitpid(child, &status, 0) == child && WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), ALL_REFUSED);
}

TEST(a_helper_that_dies_between_calls_costs_no_names)
{
    struct binary *binary = built_binary("kept", "");
    int helper = fresh_helper();
    assert_int_equal(find_entry(binary), NAME_FOUND);
    kill(helper, SIGKILL);
    PATIENTLY ("the helper is still there")
        if (!proc_process_runs(helper))
            break;
    assert_int_equal(find_entry(binary), NAME_FOUND);
    assert_null(binary_trouble(binary));
}

TEST(signals_that_are_meant_for_viewer_leave_the_helper_at_work)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGTSTP};
    struct binary *binary = built_binary("signalled", "");
    int helper = fresh_helper();
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        kill(helper, signals[i]);
    assert_int_equal(find_entry(binary), NAME_FOUND);
    assert_int_equal(helper_of(getpid()), helper);
}

/* The first that the test's own thread sleeps is for the reply. */
static void *kill_during_call(void *helper)
{
    struct proc_stat stat;
    while (proc_stat(getpid(), getpid(), &stat) && stat.state != 'S')
        g_usleep(1000);
    g_usleep(100000);
    kill(GPOINTER_TO_INT(helper), SIGKILL);
    return NULL;
}

TEST(a_helper_that_dies_in_a_call_costs_that_file_its_names)
{
    struct binary *binary = built_binary("fatal", "");
    int helper = fresh_helper();
    kill(helper, SIGSTOP);
    GThread *killer = g_thread_new("killer", kill_during_call, GINT_TO_POINTER(helper));
    enum name_failure failure = find_entry(binary);
    g_thread_join(killer);
    assert_int_equal(failure, NAME_HELPER_FAILED);
    expect_only_loss_of(binary, "crashed");
}

/* Root in a container may lack the right to change the limits of another user's process. */
static void starve(int helper)
{
    long user = proc_status_field(helper, "Uid"), group = proc_status_field(helper, "Gid");
    const char *as = user == geteuid()
                         ? ""
                         : format("setpriv --reuid %ld --regid %ld --clear-groups", user, group);
    must_run("%s prlimit --pid %d --as=%ld", as, helper,
             proc_status_field(helper, "VmSize") * 1024 + (4 << 20));
}

/* Its symbol table takes 24 MB. */
static struct binary *greedy_binary(void)
{
    build_fixture("greedy", "gcc", "spin.c", "");
    g_autoptr(ElfFile) file = elf_file_new(file_open_regular(scratch("greedy")));
    Elf64_Shdr table;
    size_t index = elf_file_section_typed(file, SHT_SYMTAB, &table);
    g_autoptr(GBytes) symbols = elf_file_contents(file, index);
    table.sh_offset = 1 << 20;
    table.sh_size = sizeof(Elf64_Sym) << 20;
    int fd = open(scratch("greedy"), O_WRONLY | O_CLOEXEC);
    require(pwrite(fd, &table, sizeof table, (off_t)(file->header.e_shoff + index * sizeof table)) >
            0);
    require(pwrite(fd, g_bytes_get_data(symbols, NULL), g_bytes_get_size(symbols),
                   (off_t)table.sh_offset) > 0);
    require(ftruncate(fd, (off_t)(table.sh_offset + table.sh_size)) == 0);
    close(fd);
    return open_binary(scratch("greedy"));
}

static void needs_plain_allocator(void)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    test_skip("a sanitizer ends the process itself when memory runs out");
#endif
}

TEST(a_file_that_takes_all_the_memory_loses_its_names)
{
    needs_plain_allocator();
    struct binary *binary = greedy_binary();
    starve(fresh_helper());
    assert_int_equal(find_entry(binary), NAME_HELPER_FAILED);
    expect_only_loss_of(binary, "ran out of memory");
}

TEST(a_file_is_not_blamed_for_memory_that_others_took)
{
    needs_plain_allocator();
    struct binary *binary = greedy_binary();
    int helper = fresh_helper();
    assert_int_equal(find_entry(built_binary("earlier", "")), NAME_FOUND);
    starve(helper);
    assert_int_equal(find_entry(binary), NAME_FOUND);
    require(helper_of(getpid()) != helper);
}

TEST(the_helper_starts_without_proc)
{
    enum { SERVED = 42, CANNOT_HIDE_PROC };
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    test_skip("a sanitizer needs /proc");
#endif
    helper_stop();
    pid_t child = fork();
    if (child == 0) {
        if (unshare(CLONE_NEWNS) != 0 ||
            mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL) != 0 ||
            mount("none", "/proc", "tmpfs", 0, NULL) != 0)
            _exit(CANNOT_HIDE_PROC);
        _exit(g_strcmp0(symbol_demangle("_Z1fv"), "f()") == 0 ? SERVED : 0);
    }
    int status;
    require(waitpid(child, &status, 0) == child && WIFEXITED(status));
    if (WEXITSTATUS(status) == CANNOT_HIDE_PROC)
        test_skip("mounting is not allowed");
    assert_int_equal(WEXITSTATUS(status), SERVED);
}
