/* A bell is a descriptor that one thread rings and another sleeps on. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <poll.h>

int bell_new(void);
void bell_ring(int bell);
void bell_silence(int bell);

/* Sleeps until one of `fds` is ready, or until `deadline` on clock_now(). */
void sleep_on_any(struct pollfd *fds, size_t count, uint64_t deadline);
void sleep_on(int fd, uint64_t deadline);
