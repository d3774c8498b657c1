/* What is asked of a host, as the lines that it reads. stream.proto describes them. */
#pragma once

#include <glib.h>

#include "engine/base/clock.h"
#include "stream.pb-c.h"

#define STREAM_HEARTBEAT (5 * SECOND) /* between requests, at most */

/* Returns the line, with its end. Free it with g_free(). */
char *stream_request_write(const Stream__Request *request);
/* NULL if the line is none. Free the result with stream_request_free(). */
Stream__Request *stream_request_read(const char *line);
/* It accepts NULL. */
void stream_request_free(Stream__Request *request);
