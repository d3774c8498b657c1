#include "symbols/helper/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "symbols/message.h"

/* Room for the largest DWARF that is read at all, and for what libdw makes of it. */
#define MOST_MEMORY ((rlim_t)8 << 30)
#define MOST_OUTPUT ((rlim_t)1 << 30)

enum { NOBODY = 65534 };

/* Standard output and error are filled, so that no message of a library's ends up in a file. */
static bool keep_only_socket(void)
{
    int unread[2];
    closefrom(STDOUT_FILENO);
    return pipe2(unread, O_NONBLOCK) == 0 && chdir("/") == 0;
}

static bool lower_limit(int resource, rlim_t most)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0)
        return false;
    limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_cur, most);
    return setrlimit(resource, &limit) == 0;
}

/* The cap is on top of what is mapped already, which under a sanitizer is terabytes. */
static bool set_limits(void)
{
    g_autofree char *sizes = NULL;
    bool has_proc = g_file_get_contents("/proc/self/statm", &sizes, NULL, NULL);
    rlim_t page = (rlim_t)sysconf(_SC_PAGESIZE);
    rlim_t mapped = has_proc ? g_ascii_strtoull(sizes, NULL, 10) * page : 0;
    rlim_t half_the_machine = (rlim_t)sysconf(_SC_PHYS_PAGES) * page / 2;
    return lower_limit(RLIMIT_AS, mapped + MIN(MOST_MEMORY, half_the_machine)) &&
           lower_limit(RLIMIT_FSIZE, MOST_OUTPUT) && lower_limit(RLIMIT_CORE, 0);
}

/* A container may have no such user, or deny the change. */
static void become_nobody(void)
{
    if (setresgid(NOBODY, NOBODY, NOBODY) != 0)
        return;
    (void)!setgroups(0, NULL);
    (void)!setresuid(NOBODY, NOBODY, NOBODY);
}

static bool drop_privileges(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {{0}};
    if (syscall(SYS_capget, &header, held) != 0)
        return false;
    for (unsigned long capability = 0; prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0;)
        capability++;
    /* Without CAP_KILL, viewer could not end another user's process. */
    if (held[0].effective & CAP_TO_MASK(CAP_KILL))
        become_nobody();
    memset(held, 0, sizeof held);
    return syscall(SYS_capset, &header, held) == 0;
}

/*
 * Any other call fails with EPERM rather than killing, because C libraries try calls that they can
 * do without. Names that an architecture lacks are passed over by libseccomp.
 */
static bool filter_system_calls(void)
{
    static const int always[] = {
        /* The socket, and the files that come over it. */
        SCMP_SYS(recvmsg), SCMP_SYS(read), SCMP_SYS(pread64), SCMP_SYS(write), SCMP_SYS(writev),
        SCMP_SYS(fstat), SCMP_SYS(close),
        /* Memory. */
        SCMP_SYS(brk), SCMP_SYS(munmap), SCMP_SYS(mremap), SCMP_SYS(futex),
        /* The timer that ends a demangler. */
        SCMP_SYS(clock_gettime), SCMP_SYS(gettid), SCMP_SYS(timer_create), SCMP_SYS(timer_settime),
        SCMP_SYS(rt_sigaction), SCMP_SYS(rt_sigprocmask), SCMP_SYS(rt_sigreturn),
        /* qsort() asks how much memory there is, and sanitizers where the signal stack is. */
        SCMP_SYS(sysinfo), SCMP_SYS(sigaltstack), SCMP_SYS(restart_syscall), SCMP_SYS(exit_group)};
    const struct {
        int call;
        struct scmp_arg_cmp condition;
    } sometimes[] = {
        {SCMP_SYS(mmap), SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0)},
        {SCMP_SYS(mprotect), SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0)},
        {SCMP_SYS(madvise), SCMP_A2(SCMP_CMP_EQ, MADV_DONTNEED, 0)},
        {SCMP_SYS(fcntl), SCMP_A1(SCMP_CMP_EQ, F_GETFL, 0)},
        /* This is how glibc spells fstat(). */
        {SCMP_SYS(newfstatat), SCMP_A3(SCMP_CMP_EQ, AT_EMPTY_PATH, 0)},
    };
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    bool is_sound = filter != NULL;
    for (size_t i = 0; is_sound && i < G_N_ELEMENTS(always); i++)
        is_sound = seccomp_rule_add(filter, SCMP_ACT_ALLOW, always[i], 0) == 0;
    for (size_t i = 0; is_sound && i < G_N_ELEMENTS(sometimes); i++)
        is_sound = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, sometimes[i].call, 1,
                                          &sometimes[i].condition) == 0;
    is_sound = is_sound && seccomp_load(filter) == 0; /* which sets no_new_privs too */
    seccomp_release(filter);
    return is_sound;
}

/*
 * A change of user clears the signal for the parent's death, so that is set after it. If viewer has
 * died before, the socket is closed. Not being dumpable keeps out the user's other processes.
 */
bool confine_process(void)
{
    return prctl(PR_SET_NAME, HELPER_NAME) == 0 && keep_only_socket() && set_limits() &&
           drop_privileges() && prctl(PR_SET_DUMPABLE, 0) == 0 &&
           prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && filter_system_calls();
}
