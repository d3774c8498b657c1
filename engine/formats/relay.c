#include "engine/formats/relay.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/bell.h"
#include "engine/base/clock.h"
#include "engine/base/error.h"
#include "engine/base/worker.h"

/* Ctrl-C reaches `perf record` too, which then writes what it still holds. */
#define LAST_BYTES_PATIENCE SECOND

enum { PIPE_SIZE = 1 << 20 };

struct relay {
    int fd;       /* the reader's */
    int from, to; /* the writer's pipe, and the way into `fd` */
    int stop_bell;
    pthread_t thread;
    uint64_t deadline; /* 0 until the run is stopped */
    bool has_cut;
};

/* Returns false when there will be no more to pass on. */
static bool await_bytes(struct relay *relay, bool *has_bytes)
{
    enum { BYTES, READER_GONE, STOP };
    struct pollfd fds[] = {
        [BYTES].fd = relay->from, [READER_GONE].fd = relay->to, [STOP].fd = relay->stop_bell};
    if (!relay->deadline) {
        sleep_on_any(fds, G_N_ELEMENTS(fds), FOREVER);
        relay->deadline = fds[STOP].revents ? clock_now() + LAST_BYTES_PATIENCE : 0;
    } else if (clock_now() < relay->deadline) {
        sleep_on_any(fds, STOP, relay->deadline);
    } else {
        relay->has_cut = true;
    }
    *has_bytes = fds[BYTES].revents;
    return !relay->has_cut && !fds[READER_GONE].revents;
}

static void *pass_bytes_on(void *argument)
{
    struct relay *relay = argument;
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, NULL);
    for (bool has_bytes; await_bytes(relay, &has_bytes);)
        if (has_bytes && splice(relay->from, NULL, relay->to, NULL, PIPE_SIZE, 0) <= 0)
            break;
    close(relay->to);
    return NULL;
}

struct relay *relay_start(int fd, int stop_bell)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
        return NULL;
    int ends[2], from = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (from < 0 || pipe2(ends, O_CLOEXEC) != 0 || dup3(ends[0], fd, O_CLOEXEC) < 0) {
        struct error error;
        error_errno(&error, "cannot create a pipe");
        error_fatal(&error);
    }
    close(ends[0]);
    fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE);
    struct relay *relay = g_new(struct relay, 1);
    *relay = (struct relay){.fd = fd, .from = from, .to = ends[1], .stop_bell = stop_bell};
    relay->thread = thread_start("viewer-relay", pass_bytes_on, relay);
    return relay;
}

bool relay_finish(struct relay *relay)
{
    if (!relay)
        return false;
    /* This closes the second pipe, which wakes the thread. */
    dup3(relay->from, relay->fd, O_CLOEXEC);
    pthread_join(relay->thread, NULL);
    close(relay->from);
    bool has_cut = relay->has_cut;
    g_free(relay);
    return has_cut;
}
