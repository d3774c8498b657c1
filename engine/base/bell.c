#include "engine/base/bell.h"

#include <sys/eventfd.h>

#include "engine/base/clock.h"
#include "engine/base/error.h"

int bell_new(void)
{
    int bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (bell < 0) {
        struct error error;
        error_errno(&error, "cannot create an eventfd");
        error_remedy(&error, "raise the limit on open files: ulimit -n");
        error_fatal(&error);
    }
    return bell;
}

void bell_ring(int bell)
{
    eventfd_write(bell, 1);
}

void bell_silence(int bell)
{
    eventfd_t rings;
    eventfd_read(bell, &rings);
}

void sleep_on_any(struct pollfd *fds, size_t count, uint64_t deadline)
{
    struct timespec timeout = clock_timespec(clock_span(clock_now(), deadline));
    for (size_t i = 0; i < count; i++)
        fds[i] = (struct pollfd){.fd = fds[i].fd, .events = POLLIN};
    ppoll(fds, count, deadline >= FOREVER ? NULL : &timeout, NULL);
}

void sleep_on(int fd, uint64_t deadline)
{
    sleep_on_any(&(struct pollfd){.fd = fd}, 1, deadline);
}
