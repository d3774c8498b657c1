/* Fetches debug files in the background, and has their modules named again when they arrive. */
#pragma once

#include "engine/base/mailbox.h"
#include "engine/store/stacks.h"

struct downloads;

struct downloads *downloads_new(struct stacks *stacks, struct mailbox *done);
/* See worker_stop(). The jobs in `done` must be finished before downloads_free(). */
bool downloads_stop(struct downloads *downloads);
void downloads_free(struct downloads *downloads);

/* Distributions set DEBUGINFOD_URLS for everybody, so nothing is fetched until the user asks. */
void downloads_allow(struct downloads *downloads);
/* Fetches the module's debug file, now or once that is allowed. Each build-id is tried once. */
void downloads_start(struct downloads *downloads, struct module *module, const struct build_id *id);
bool downloads_are_busy(const struct downloads *downloads);
/* The module's downloaded files, a list that ends with NULL and never changes; or NULL. */
const char *const *downloads_paths(const struct module *module);
void downloads_add_notes(const struct downloads *downloads, GArray *notes);
