/*
 * Lets a blocking read of a pipe be stopped. A thread passes the pipe's bytes on through another,
 * which it closes a moment after the run is stopped.
 */
#pragma once

#include <stdbool.h>

struct relay;

/* From now on `fd` is the second pipe. NULL if it is no pipe or socket, and so needs no relay. */
struct relay *relay_start(int fd, int stop_bell);
/* Gives `fd` its own pipe back and frees the relay, which may be NULL. Returns whether it ended
 * the stream before the writer did. */
bool relay_finish(struct relay *relay);
