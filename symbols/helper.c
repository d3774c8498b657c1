#include "symbols/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    TICK_MS = 100,
    USUAL_SECONDS = 5,
    /* Ticks are counted, not read off a clock, so that a stop of viewer itself is no hang. */
    MOST_STILL_TICKS = 30,
    MOST_TICKS_ON_DISK = 300,
    MOST_FILES_ASKED = 1024, /* in one call */
    MOST_LISTED = 8,         /* helpers at one time */
};

/* How each trouble begins that comes before any file is read. */
#define NO_START "could not be "

static const char crashed[] = "crashed", hung[] = "stopped answering", too_slow[] = "took too long",
                  no_memory[] = "ran out of memory", nonsense[] = "gave a malformed answer",
                  not_loaded[] = NO_START "started (its libraries did not load)",
                  unconfined[] = NO_START "confined with seccomp";

struct helper {
    pid_t pid; /* 0 while there is none */
    int socket;
    uint64_t serial; /* no two helpers have the same, on whichever thread */
    size_t objects;
    bool has_capstone;
};

/* One call under way. */
struct exchange {
    struct helper *helper;
    int64_t cpu_limit, cpu_seen; /* on the helper's CPU clock */
    unsigned still_ticks;
    const char *trouble;
};

static int own_argument_count;
static atomic_uint_fast64_t last_serial;
static _Atomic pid_t listed[MOST_LISTED]; /* the helpers that run, and zeroes */

static void replace_listed(pid_t old, pid_t new)
{
    for (size_t i = 0; i < MOST_LISTED; i++) {
        pid_t expected = old;
        if (atomic_compare_exchange_strong(&listed[i], &expected, new))
            return;
    }
}

bool helper_is_process(int32_t pid)
{
    for (size_t i = 0; pid > 0 && i < MOST_LISTED; i++)
        if (atomic_load_explicit(&listed[i], memory_order_relaxed) == pid)
            return true;
    return false;
}

/* Returns its wait status. One that is stuck in the kernel is left behind, to die when it can. */
static int end_helper(struct helper *helper)
{
    int status = 0;
    if (!helper->pid)
        return status;
    kill(helper->pid, SIGKILL);
    bool is_gone = poll(&(struct pollfd){.fd = helper->socket}, 1, 4 * TICK_MS) > 0;
    waitpid(helper->pid, &status, is_gone ? 0 : WNOHANG);
    replace_listed(helper->pid, 0);
    close(helper->socket);
    *helper = (struct helper){0};
    return status;
}

static void free_helper(void *helper)
{
    end_helper(helper);
    g_free(helper);
}

static struct helper *own_helper(void)
{
    static GPrivate own = G_PRIVATE_INIT(free_helper);
    if (!g_private_get(&own))
        g_private_set(&own, g_new0(struct helper, 1));
    return g_private_get(&own);
}

/* Only what the program needs in order to load. The rest can hold secrets. */
static char **make_environment(void)
{
    static const char *const names[] = {"LD_LIBRARY_PATH", "G_SLICE", "ASAN_OPTIONS",
                                        "TSAN_OPTIONS"};
    char **environment = g_new0(char *, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_getenv(names[i]))
            environment = g_environ_setenv(environment, names[i], g_getenv(names[i]), TRUE);
    return environment;
}

void helper_set_argument_count(int argc)
{
    own_argument_count = argc;
}

/*
 * After `ld.so OPTIONS viewer`, the executable is the dynamic loader, and the kernel's command line
 * has more words than main() got. The helper is then started with the same ones.
 */
static char **make_arguments(bool with_capstone)
{
    g_autofree char *line = NULL;
    size_t size = 0;
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    if (own_argument_count && g_file_get_contents("/proc/self/cmdline", &line, &size, NULL))
        for (size_t at = 0; at < size; at += strlen(line + at) + 1)
            g_ptr_array_add(words, line + at);
    int loader_words = (int)words->len - own_argument_count;

    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    if (loader_words > 0) {
        for (int i = 0; i < loader_words; i++)
            g_strv_builder_add(arguments, words->pdata[i]);
        g_strv_builder_add_many(arguments, "--argv0", HELPER_NAME, words->pdata[loader_words],
                                NULL);
    } else {
        g_strv_builder_add(arguments, HELPER_NAME);
    }
    if (with_capstone)
        g_strv_builder_add(arguments, HELPER_WITH_CAPSTONE);
    return g_strv_builder_end(arguments);
}

/* Without /proc there is only the path that it was started by, which a set-ID run cannot trust. */
static const char *own_executable(void)
{
    static const char link[] = "/proc/self/exe";
    if (access(link, F_OK) == 0 || getauxval(AT_SECURE))
        return link;
    return GSIZE_TO_POINTER(getauxval(AT_EXECFN));
}

/*
 * A service manager or pkill sends these to the helper along with viewer, which still needs it for
 * the report. They are blocked rather than ignored, since that holds from its first instruction.
 */
static sigset_t signals_meant_for_viewer(void)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGTSTP};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        sigaddset(&signals, numbers[i]);
    return signals;
}

/* Returns 0 or an errno. A session of its own keeps the terminal away from the helper. */
static int spawn(pid_t *pid, int socket, bool with_capstone)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_addclose(&actions, STDOUT_FILENO);
    posix_spawn_file_actions_addclose(&actions, STDERR_FILENO);
    sigset_t blocked = signals_meant_for_viewer();
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

    g_auto(GStrv) arguments = make_arguments(with_capstone);
    g_auto(GStrv) environment = make_environment();
    int failure = posix_spawn(pid, own_executable(), &actions, &attributes, arguments, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* Returns 0 or an errno. */
static int start_helper(struct helper *helper, bool with_capstone)
{
    /* One that has died or spoken between calls is replaced too, with no file to blame. */
    struct pollfd socket = {.fd = helper->socket, .events = POLLIN};
    if (helper->pid && ((with_capstone && !helper->has_capstone) || poll(&socket, 1, 0) > 0))
        end_helper(helper);
    if (helper->pid)
        return 0;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    pid_t pid;
    int failure = spawn(&pid, ends[1], with_capstone);
    close(ends[1]);
    if (failure) {
        close(ends[0]);
        return failure;
    }
    *helper = (struct helper){
        .pid = pid, .socket = ends[0], .serial = ++last_serial, .has_capstone = with_capstone};
    replace_listed(0, pid);
    return 0;
}

/* In nanoseconds. */
static int64_t cpu_time_of(const struct helper *helper)
{
    clockid_t clock;
    struct timespec time = {0};
    if (clock_getcpuclockid(helper->pid, &clock) == 0)
        clock_gettime(clock, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

/* Whether it waits for a disk or for a CPU, which is no fault of the file's. */
static bool is_held_up(const struct helper *helper)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", helper->pid);
    g_autofree char *line = NULL;
    const char *name_end = g_file_get_contents(path, &line, NULL, NULL) ? strrchr(line, ')') : NULL;
    return name_end && (g_str_has_prefix(name_end, ") D") || g_str_has_prefix(name_end, ") R"));
}

static bool fail(struct exchange *exchange, const char *trouble)
{
    exchange->trouble = trouble;
    return false;
}

/* Waits for the socket for as long as the helper makes progress within its limit. */
static bool await(struct exchange *exchange, short events)
{
    for (;;) {
        struct pollfd socket = {.fd = exchange->helper->socket, .events = events};
        int ready = poll(&socket, 1, TICK_MS);
        int64_t cpu_time = cpu_time_of(exchange->helper);
        if (cpu_time > exchange->cpu_limit)
            return fail(exchange, too_slow);
        if (ready > 0)
            return true;
        if (cpu_time != exchange->cpu_seen)
            exchange->still_ticks = 0;
        else if (ready == 0)
            exchange->still_ticks++;
        exchange->cpu_seen = cpu_time;
        if (exchange->still_ticks >= MOST_STILL_TICKS &&
            (exchange->still_ticks >= MOST_TICKS_ON_DISK || !is_held_up(exchange->helper)))
            return fail(exchange, hung);
    }
}

static bool send_all(struct exchange *exchange, struct msghdr *message)
{
    while (message->msg_iovlen) {
        ssize_t sent = sendmsg(exchange->helper->socket, message, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0) {
            if (errno != EAGAIN)
                return fail(exchange, crashed);
            if (!await(exchange, POLLOUT))
                return false;
            continue;
        }
        message->msg_controllen = 0;
        size_t done = (size_t)sent;
        while (message->msg_iovlen && done >= message->msg_iov->iov_len) {
            done -= message->msg_iov->iov_len;
            message->msg_iov++;
            message->msg_iovlen--;
        }
        if (done) {
            message->msg_iov->iov_base = (char *)message->msg_iov->iov_base + done;
            message->msg_iov->iov_len -= done;
        }
    }
    return true;
}

static bool send_message(struct exchange *exchange, struct message_header header,
                         const GByteArray *body, const int *files, size_t file_count)
{
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(MESSAGE_MOST_FILES * sizeof(int))];
    } control = {.space = {0}};
    size_t attached = 0;
    for (size_t i = 0; i < file_count; i++) {
        if (files[i] < 0)
            continue;
        header.files |= 1U << i;
        memcpy(control.space + CMSG_LEN(attached), &files[i], sizeof(int));
        attached += sizeof(int);
    }
    control.header.cmsg_len = CMSG_LEN(attached);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;

    header.size = body ? body->len : 0;
    struct iovec parts[] = {{&header, sizeof header}, {body ? body->data : NULL, header.size}};
    struct msghdr message = {.msg_iov = parts,
                             .msg_iovlen = G_N_ELEMENTS(parts),
                             .msg_control = &control,
                             .msg_controllen = attached ? CMSG_SPACE(attached) : 0};
    return send_all(exchange, &message);
}

/* Without room for them, any descriptors that came along are dropped by the kernel. */
static bool receive_all(struct exchange *exchange, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got =
            recv(exchange->helper->socket, (char *)bytes + done, size - done, MSG_DONTWAIT);
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || errno != EAGAIN)
            return fail(exchange, crashed);
        else if (!await(exchange, POLLIN))
            return false;
    }
    return true;
}

static GBytes *receive_message(struct exchange *exchange, uint32_t *kind)
{
    struct message_header header;
    if (!receive_all(exchange, &header, sizeof header))
        return NULL;
    if (header.size > MESSAGE_MOST_BYTES) {
        fail(exchange, nonsense);
        return NULL;
    }
    *kind = header.kind;
    g_autofree void *body = g_malloc(header.size);
    if (!receive_all(exchange, body, header.size))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&body), header.size);
}

static bool send_wanted_file(struct exchange *exchange, const struct helper_call *call,
                             GBytes *question)
{
    struct cursor in = message_cursor(question);
    int fd = call->open_file(call->context, &in);
    bool is_sent =
        send_message(exchange, (struct message_header){.kind = MESSAGE_FILE}, NULL, &fd, 1);
    if (fd >= 0)
        close(fd);
    return is_sent;
}

static GBytes *converse(struct exchange *exchange, const struct helper_call *call)
{
    struct message_header header = {.kind = MESSAGE_REQUEST,
                                    .request = call->request,
                                    .object = call->object ? call->object->id : 0};
    if (!send_message(exchange, header, call->arguments, call->files, call->file_count))
        return NULL;
    for (unsigned asked = 0;; asked++) {
        uint32_t kind;
        g_autoptr(GBytes) message = receive_message(exchange, &kind);
        if (!message || kind == MESSAGE_REPLY)
            return g_steal_pointer(&message);
        if (kind != MESSAGE_WANTS_FILE || !call->open_file || asked == MOST_FILES_ASKED) {
            fail(exchange, nonsense);
            return NULL;
        }
        if (!send_wanted_file(exchange, call, message))
            return NULL;
    }
}

static const char *cause_of_death(int status)
{
    enum { EXIT_NOT_LOADED = 127 };
    switch (WIFEXITED(status) ? WEXITSTATUS(status) : 0) {
    case HELPER_EXIT_NO_MEMORY:
        return no_memory;
    case HELPER_EXIT_UNCONFINED:
        return unconfined;
    case EXIT_NOT_LOADED:
        return not_loaded;
    default:
        return crashed;
    }
}

static GBytes *call_once(struct helper *helper, const struct helper_call *call,
                         const char **trouble)
{
    int failure = start_helper(helper, call->needs_capstone);
    if (failure) {
        g_autofree char *words = g_strdup_printf(NO_START "started (%s)", strerror(failure));
        *trouble = g_intern_string(words);
        return NULL;
    }
    if (call->object && !helper_has(call->object)) {
        *call->object = (struct helper_object){.helper = helper->serial, .id = ++last_serial};
        helper->objects++;
    }
    struct exchange exchange = {.helper = helper, .cpu_seen = cpu_time_of(helper)};
    exchange.cpu_limit = exchange.cpu_seen + (call->seconds ?: USUAL_SECONDS) * INT64_C(1000000000);
    GBytes *reply = converse(&exchange, call);
    if (!reply) {
        int status = end_helper(helper);
        *trouble = exchange.trouble == crashed ? cause_of_death(status) : exchange.trouble;
    }
    return reply;
}

GBytes *helper_call(const struct helper_call *call, const char **trouble)
{
    g_assert(call->file_count <= MESSAGE_MOST_FILES);
    struct helper *helper = own_helper();
    size_t own_objects = call->object && helper_has(call->object) ? 1 : 0;
    bool holds_others = helper->objects > own_objects;
    const char *cause = NULL;
    GBytes *reply = call_once(helper, call, &cause);
    /* It may have been the other files that took the memory. */
    if (cause == no_memory && holds_others)
        reply = call_once(helper, call, &cause);
    if (!reply)
        *trouble = cause;
    return reply;
}

const char *helper_reject_reply(void)
{
    end_helper(own_helper());
    return nonsense;
}

bool helper_never_started(const char *trouble)
{
    return g_str_has_prefix(trouble, NO_START);
}

bool helper_has(const struct helper_object *object)
{
    return object->helper && object->helper == own_helper()->serial;
}

void helper_forget(struct helper_object *object)
{
    if (helper_has(object)) {
        struct helper *helper = own_helper();
        struct message_header header = {.kind = MESSAGE_FORGET, .object = object->id};
        helper->objects--;
        if (send(helper->socket, &header, sizeof header, MSG_DONTWAIT | MSG_NOSIGNAL) !=
            sizeof header)
            end_helper(helper);
    }
    *object = (struct helper_object){0};
}

void helper_start(bool with_capstone)
{
    start_helper(own_helper(), with_capstone);
}

void helper_stop(void)
{
    end_helper(own_helper());
}

int helper_output_new(void)
{
    return memfd_create("output", MFD_CLOEXEC | MFD_ALLOW_SEALING);
}

bool helper_output_seal(int fd)
{
    return fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW) == 0;
}
