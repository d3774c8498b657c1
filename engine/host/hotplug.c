#include "engine/host/hotplug.h"

#include <errno.h>
#include <linux/netlink.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

int hotplug_listen(void)
{
    const struct sockaddr_nl from_kernel = {AF_NETLINK, .nl_groups = 1};
    int listener =
        socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_KOBJECT_UEVENT);
    if (listener < 0 || bind(listener, (const void *)&from_kernel, sizeof from_kernel) == 0)
        return listener;
    close(listener);
    return -1;
}

/* A message begins "ACTION@PATH". After an overflow, anything may have happened. */
struct hotplug hotplug_take(int listener)
{
    struct hotplug news = {0};
    for (;;) {
        char message[64] = "";
        bool failed = recv(listener, message, sizeof message - 1, 0) < 0;
        if (failed && errno != ENOBUFS)
            return news;
        news.of_cpus |= failed || strstr(message, "line@/devices/system/cpu/");
        news.of_modules |= failed || strstr(message, "@/module/");
    }
}
