/* The running kernel as a source. Its run function is the reader thread. */
#pragma once

#include "engine/capture/capture.h"

/* The events are running when this returns; their records wait in the rings. */
struct source *live_open(const struct capture_request *request, struct error *error);
