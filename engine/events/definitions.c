#include "engine/events/definitions.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/events/tracepoints.h"
#include "engine/host/kernel.h"
#include "engine/host/proc.h"

enum { REMOVAL_TRIES = 2000, REMOVAL_PAUSE = 5000 /* microseconds */ };

struct definitions {
    int file;   /* tracefs's dynamic_events */
    int socket; /* to the janitor, which gets a byte for each tracepoint */
    pid_t janitor;
    GArray *ready; /* the descriptors of events on the janitor, which calls no probed function */
    unsigned count;
    char group[64], name[80];
};

/* False with errno, which is EBUSY while an event of the tracepoint is open. */
static bool remove_tracepoint(int file, const char *group, unsigned number)
{
    char line[128];
    int length = snprintf(line, sizeof line, "-:%s/probe%u\n", group, number);
    return write(file, line, (size_t)length) == length;
}

/* It runs in a fork of a process with threads, so it takes no lock and allocates nothing. */
G_GNUC_NORETURN static void run_janitor(const struct definitions *definitions, int socket)
{
    setsid();
    prctl(PR_SET_NAME, "probe-janitor");
    unsigned low = (unsigned)MIN(socket, definitions->file),
             high = (unsigned)MAX(socket, definitions->file);
    for (unsigned fd = 0; fd < high; fd++)
        if (fd != low)
            close((int)fd);
    closefrom((int)high + 1);
    unsigned count = 0;
    for (char byte; read(socket, &byte, 1) == 1;)
        count++;
    /* A process that is killed may close this socket before its events. */
    for (unsigned number = 0, tries = 0; number < count; number++)
        while (!remove_tracepoint(definitions->file, definitions->group, number) &&
               errno == EBUSY && tries++ < REMOVAL_TRIES)
            usleep(REMOVAL_PAUSE);
    _exit(0);
}

static bool start_janitor(struct definitions *definitions)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    definitions->janitor = fork();
    if (definitions->janitor == 0)
        run_janitor(definitions, ends[1]);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    definitions->socket = ends[0];
    return definitions->janitor > 0;
}

/* `prefix` is that of the groups made in this PID namespace. A PID follows it. */
static void remove_abandoned(int file, const char *prefix)
{
    g_autofree char *text = proc_read("/proc/self/fd/%d", file),
                    *pattern =
                        g_strdup_printf("^[pr][0-9]*:(%s([0-9]+)_[0-9]+)/probe([0-9]+) ", prefix);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, text ?: "", 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) words = g_match_info_fetch_all(match);
        if (!proc_process_runs((int32_t)g_ascii_strtoll(words[2], NULL, 10)))
            remove_tracepoint(file, words[1], (unsigned)g_ascii_strtoull(words[3], NULL, 10));
    }
}

struct definitions *definitions_new(struct error *error)
{
    int file = tracepoints_open_definitions();
    if (file < 0) {
        error_errno(error, "cannot define probes in /sys/kernel/tracing/dynamic_events");
        error_remedy(error, geteuid() ? "run viewer as root"
                                      : "mount -t tracefs tracefs /sys/kernel/tracing");
        return NULL;
    }
    struct stat pid_namespace = {0};
    stat("/proc/self/ns/pid", &pid_namespace);
    g_autofree char *prefix = g_strdup_printf("viewer_%lx_", pid_namespace.st_ino);
    remove_abandoned(file, prefix);

    struct definitions *definitions = g_new(struct definitions, 1);
    *definitions = (struct definitions){.file = file, .socket = -1, .ready = ids_new()};
    g_snprintf(definitions->group, sizeof definitions->group, "%s%d_%u", prefix, getpid(),
               g_random_int());
    if (start_janitor(definitions))
        return definitions;
    error_errno(error, "cannot start the process that removes probes");
    definitions_free(definitions);
    return NULL;
}

void definitions_free(struct definitions *definitions)
{
    if (!definitions)
        return;
    for (size_t i = 0; i < definitions->ready->len; i++)
        close(ids_at(definitions->ready, i));
    g_array_unref(definitions->ready);
    /* A command that has not been started yet holds a copy of the socket. */
    shutdown(definitions->socket, SHUT_WR);
    if (definitions->janitor > 0)
        waitpid(definitions->janitor, NULL, 0);
    close(definitions->socket);
    close(definitions->file);
    g_free(definitions);
}

const char *definitions_begin(struct definitions *definitions)
{
    send(definitions->socket, "", 1, MSG_NOSIGNAL);
    g_snprintf(definitions->name, sizeof definitions->name, "%s:probe%u", definitions->group,
               definitions->count++);
    return definitions->name;
}

bool definitions_add(struct definitions *definitions, bool is_return, const char *site)
{
    g_assert(definitions->count > 0);
    g_autofree char *line = g_strdup_printf("%c:%s/probe%u %s\n", is_return ? 'r' : 'p',
                                            definitions->group, definitions->count - 1, site);
    return write(definitions->file, line, strlen(line)) > 0;
}

void definitions_keep_ready(struct definitions *definitions, const struct perf_event_attr *attr)
{
    struct perf_event_attr disabled = *attr;
    int fd = kernel_open_event(&disabled, definitions->janitor, -1, -1);
    if (fd >= 0)
        g_array_append_val(definitions->ready, fd);
}
