/* Turns the locations of a pprof file into frames, with their names and lines. */
#pragma once

#include "engine/formats/manifest.h"
#include "engine/formats/pprof_tables.h"

/*
 * Adds a frame to the profile for each location. `manifest` may be NULL. Returns the frames' ids by
 * the locations' ids, which the caller frees; or NULL if they do not fit in the source's memory.
 */
GHashTable *pprof_frames_add(const struct pprof_tables *tables, struct json_object *manifest,
                             struct named_source *named, struct profile *profile,
                             struct error *error);
