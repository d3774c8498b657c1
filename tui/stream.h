/* The front end that --host runs on each host: it writes a stream, and obeys what it reads. */
#pragma once

#include <stdio.h>

#include "tui/run/run.h"

struct stream;

/* Greets, and waits for the first request. NULL if none comes. */
struct stream *stream_open(int input, FILE *output, struct error *error);
/* It accepts NULL. */
void stream_close(struct stream *stream);
/* Writes each interval until the run or the link ends. */
bool stream_loop(struct stream *stream, struct run *run, struct error *error);
