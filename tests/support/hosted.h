/* Profiles with a runtime's frames, put straight into the store. */
#pragma once

#include "engine/ingest/ingest.h"
#include "tests/support/replay.h"

/*
 * Adds samples of a millisecond each. `stack` has frames from the outermost, between semicolons:
 * NAME@PATH:FIRST:LINE is a runtime's, ~NAME is machinery, ^NAME is the kernel's, and any other is
 * a library's. It may start with "cut;" or, for a sample without a stack, with "flat;".
 */
void hosted_add(struct ingest *ingest, const char *stack, uint64_t samples);
/* A source of one second, whose samples `add` gives. The engine takes it over. */
struct replay *hosted_replay(void (*add)(struct ingest *ingest));
/* The same as an engine, which lasts until the test ends. */
struct engine *hosted_engine(void (*add)(struct ingest *ingest));
/* Saves the whole profile as a snapshot, and returns the file's path. */
const char *hosted_save(struct engine *engine);
/* Opens a saved profile, until the test ends. */
struct engine *hosted_open(const char *path);
