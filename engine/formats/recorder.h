/*
 * Writes perf.data as the engine counts samples. A process is described when it is first sampled,
 * so the file has nothing of any other. Stacks are written unwound: no stack memory is saved.
 * The engine never waits for the disk: what a slow one leaves no room for is recorded as lost.
 */
#pragma once

#include "engine/model/source.h"

struct recorder;

/*
 * Prepares to record a live source to `path`, or returns NULL with an error. Nothing in the folder
 * changes until recorder_begin(). recorder_close() frees it.
 */
struct recorder *recorder_open(const char *path, const struct source *source, struct error *error);
/* What the engine is to pass each record to, on the aggregation thread. The recorder owns it. */
struct observer *recorder_observer(struct recorder *recorder);
/* Says that the run is under way: the file takes its name, and one that had it becomes PATH.old.
 * Any thread may call it. */
void recorder_begin(struct recorder *recorder);
/*
 * After the engine has stopped; it waits for the disk. `run_is_well` is false if `error` is set
 * already. Returns whether the run, with the recording, has succeeded. If not, PATH and PATH.old
 * are the earlier files again.
 */
bool recorder_close(struct recorder *recorder, bool run_is_well, struct error *error);
