/*
 * Writes perf.data as the engine counts samples. A process is described when it is first sampled,
 * so the file has nothing of any other. Stacks are written unwound: no stack memory is saved.
 */
#pragma once

#include "engine/profile/profile.h"

struct recorder;

/* A file that is there already is kept as PATH.old. */
struct recorder *recorder_open(const char *path, const struct source *source, struct error *error);
/* For the engine to call. */
struct tap *recorder_tap(struct recorder *recorder);
/* After the engine has stopped. False, with the first error, if anything could not be written. */
bool recorder_close(struct recorder *recorder, struct error *error);
