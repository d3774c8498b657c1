/* A bell is a descriptor that one thread rings and another sleeps on. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <poll.h>

/* Returns a silent bell, which the caller closes with close(). Having no descriptor is fatal. */
int bell_new(void);
/* Makes the bell readable until it is silenced. It never blocks, and any thread may call it. */
void bell_ring(int bell);
/* Takes back all rings so far. Call it before looking for the work that they announce. */
void bell_silence(int bell);

/*
 * Sleeps until one of `fds` is readable, until `deadline` on clock_now(), or until a signal is
 * handled. The caller sets only each `fd`, where -1 is skipped, and reads `revents` afterwards.
 */
void sleep_on_any(struct pollfd *fds, size_t count, uint64_t deadline);
/* The same for one descriptor. */
void sleep_on(int fd, uint64_t deadline);
