#include "engine/host/user_watch.h"

#include <arpa/inet.h>
#include <errno.h>
#include <glib.h>
#include <linux/cn_proc.h>
#include <linux/connector.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <sys/socket.h>
#include <unistd.h>

/* A message is a netlink header, a connector's header, and then a request or an event. */
enum { BODY = NLMSG_HDRLEN + sizeof(struct cn_msg), BUFFER_SIZE = 8 << 20 };

struct user_watch {
    int socket;
    GQueue changes;
};

static bool send_request(int socket, enum proc_cn_mcast_op request)
{
    char message[BODY + sizeof request];
    const struct nlmsghdr header = {.nlmsg_len = sizeof message, .nlmsg_type = NLMSG_DONE};
    const struct cn_msg address = {.id = {CN_IDX_PROC, CN_VAL_PROC}, .len = sizeof request};
    memcpy(message, &header, sizeof header);
    memcpy(message + NLMSG_HDRLEN, &address, sizeof address);
    memcpy(message + BODY, &request, sizeof request);
    return send(socket, message, sizeof message, 0) == sizeof message;
}

static bool receive(int socket, struct proc_event *event)
{
    char message[BODY + sizeof *event] = {0};
    if (recv(socket, message, sizeof message, 0) < 0)
        return false;
    memcpy(event, message + BODY, sizeof *event);
    return true;
}

/* Forks and exits would fill the socket. */
static bool filter_events(int socket, bool with_execs)
{
    uint32_t wanted = PROC_EVENT_UID | PROC_EVENT_GID | (with_execs ? PROC_EVENT_EXEC : 0);
    struct sock_filter program[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, BODY + offsetof(struct proc_event, what)),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, htonl(wanted), 0, 1),
        BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    const struct sock_fprog filter = {G_N_ELEMENTS(program), program};
    setsockopt(socket, SOL_SOCKET, SO_RCVBUFFORCE, &(int){BUFFER_SIZE}, sizeof(int));
    return setsockopt(socket, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0;
}

/* The kernel answers within the call, and not at all if it will not tell. */
static bool subscribe(int socket)
{
    const struct sockaddr_nl from_kernel = {AF_NETLINK, .nl_groups = CN_IDX_PROC};
    if (bind(socket, (const void *)&from_kernel, sizeof from_kernel) != 0 ||
        !send_request(socket, PROC_CN_MCAST_LISTEN))
        return false;
    for (struct proc_event event; receive(socket, &event);)
        if (event.what == PROC_EVENT_NONE)
            return !event.event_data.ack.err;
    return false;
}

struct user_watch *user_watch_new(bool rings_at_execs)
{
    int listener = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_CONNECTOR);
    if (listener < 0)
        return NULL;
    if (!subscribe(listener) || !filter_events(listener, rings_at_execs)) {
        close(listener);
        return NULL;
    }
    struct user_watch *watch = g_new0(struct user_watch, 1);
    watch->socket = listener;
    return watch;
}

void user_watch_free(struct user_watch *watch)
{
    if (!watch)
        return;
    send_request(watch->socket, PROC_CN_MCAST_IGNORE);
    close(watch->socket);
    g_queue_clear_full(&watch->changes, g_free);
    g_free(watch);
}

int user_watch_bell(const struct user_watch *watch)
{
    return watch->socket;
}

bool user_watch_read(struct user_watch *watch)
{
    bool is_whole = true;
    for (;;) {
        struct proc_event event;
        if (!receive(watch->socket, &event)) {
            if (errno != ENOBUFS)
                return is_whole;
            is_whole = false;
            continue;
        }
        /* A process's user is that of its first thread. */
        const struct id_proc_event *id = &event.event_data.id;
        struct user_change change = {event.timestamp_ns, id->process_tgid, id->e.euid};
        if (event.what == PROC_EVENT_UID && id->process_pid == id->process_tgid)
            g_queue_push_tail(&watch->changes, g_memdup2(&change, sizeof change));
    }
}

bool user_watch_next(struct user_watch *watch, uint64_t time, struct user_change *change)
{
    const struct user_change *oldest = g_queue_peek_head(&watch->changes);
    if (!oldest || oldest->time > time)
        return false;
    *change = *oldest;
    g_free(g_queue_pop_head(&watch->changes));
    return true;
}
