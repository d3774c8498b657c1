#include "engine/ingest/object_names.h"

#include <arpa/inet.h>
#include <assert.h>
#include <inttypes.h>
#include <stdbool.h>

#include "engine/model/object_facts.h"

static_assert(FAMILY_UNIX == AF_UNIX && FAMILY_IPV4 == AF_INET && FAMILY_IPV6 == AF_INET6,
              "the kernel's programs number the families as libc does");

/* A relative argument is the innermost name. Its leading dots only repeat the directory. */
static const char *without_leading_dots(const char *name)
{
    while (g_str_has_prefix(name, "./"))
        name += strlen("./");
    return g_str_equal(name, ".") ? "" : name;
}

static struct text *path_name(const char *names, size_t size)
{
    g_autoptr(GString) path = g_string_new(NULL);
    for (size_t at = 0; at < size;) {
        g_autofree char *name = g_strndup(names + at, strnlen(names + at, size - at));
        bool is_innermost = at == 0;
        at += strlen(name) + 1;
        if (path->len)
            g_string_prepend_c(path, '/');
        g_string_prepend(path, is_innermost && at < size ? without_leading_dots(name) : name);
    }
    return size ? text_new(path->len ? path->str : "/") : NULL;
}

/* An IPv4 peer of an IPv6 socket is shown as any other. */
static char *host_name(const struct socket_facts *socket)
{
    enum { MAPPED_IPV4_OFFSET = 12 };
    char host[INET6_ADDRSTRLEN] = "";
    struct in6_addr address;
    memcpy(&address, socket->address, sizeof address);
    if (socket->family == AF_INET)
        return g_strdup(inet_ntop(AF_INET, socket->address, host, sizeof host));
    if (IN6_IS_ADDR_V4MAPPED(&address))
        return g_strdup(
            inet_ntop(AF_INET, socket->address + MAPPED_IPV4_OFFSET, host, sizeof host));
    return g_strdup_printf("[%s]", inet_ntop(AF_INET6, &address, host, sizeof host));
}

static struct text *ip_socket_name(const struct socket_facts *socket)
{
    const char *protocol = socket->protocol == PROTOCOL_TCP   ? ""
                           : socket->protocol == PROTOCOL_UDP ? "udp "
                                                              : "ip ";
    g_autofree char *host = host_name(socket);
    unsigned port = ntohs(socket->port);
    switch (socket->role) {
    case SOCKET_CLIENT:
        return text_format("%s%s:%u", protocol, host, port);
    case SOCKET_SERVER:
        return text_format("%s%s to :%u", protocol, host, port);
    case SOCKET_LISTENING:
        return text_format("%slisten %s:%u", protocol, host, port);
    default:
        return text_format("[%ssocket]", protocol);
    }
}

static struct text *socket_name(const void *facts, size_t size)
{
    struct socket_facts socket;
    if (size != sizeof socket)
        return NULL;
    memcpy(&socket, facts, sizeof socket);
    if (socket.family == AF_INET || socket.family == AF_INET6)
        return ip_socket_name(&socket);
    if (socket.family == AF_NETLINK)
        return text_new("[netlink socket]");
    return text_format("[socket of family %u]", socket.family);
}

/* An abstract address is written with an @ in place of its first NUL, as ss does. */
static struct text *unix_socket_name(uint64_t inode, const char *text, size_t size)
{
    size_t skipped = !inode && size && !*text ? 1 : 0;
    g_autofree char *name = g_strndup(text + skipped, size - skipped);
    if (inode)
        return text_format("unix:[%" PRIu64 "]%s%s", inode, *name ? " " : "", name);
    return text_format("unix:%s%s", skipped ? "@" : "", name);
}

struct text *object_name(const struct object_description *description, int32_t pid)
{
    const char *facts = (const char *)(description + 1);
    switch (description->kind) {
    case OBJECT_IS_PIPE:
        if (description->number)
            return text_format("pipe:[%" PRIu64 "]", description->number);
        return path_name(facts, description->size);
    case OBJECT_IS_FILE:
    case OBJECT_IS_PATH:
    case OBJECT_IS_OTHER_DESCRIPTOR:
    case OBJECT_IS_CGROUP:
        return path_name(facts, description->size);
    case OBJECT_IS_SOCKET:
        return socket_name(facts, description->size);
    case OBJECT_IS_UNIX_SOCKET:
        return unix_socket_name(description->number, facts, description->size);
    case OBJECT_IS_ADDRESS:
        return text_format("0x%" PRIx64 " (pid %d)", description->number, pid);
    case OBJECT_IS_SHARED_ADDRESS:
        return text_format("0x%" PRIx64, description->number);
    case OBJECT_IS_THREAD:
    case OBJECT_IS_DEVICE: {
        g_autofree char *name = g_strndup(facts, description->size);
        return text_new(name);
    }
    default:
        return NULL;
    }
}
