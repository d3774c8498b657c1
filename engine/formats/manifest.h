/*
 * What pprof has no place for goes into one comment, as JSON: the events, the slices and the notes.
 */
#pragma once

#include <json.h>

#include "engine/formats/named_source.h"
#include "engine/query/archive.h"

/* `mappings` has a frame for each of the file's mappings, in order. Free with g_free(). */
char *manifest_write(const struct snapshot *snapshot, const GPtrArray *mappings);

/* NULL, with an error, when it is malformed or from a later version. */
struct json_object *manifest_parse(const char *text, struct error *error);
void manifest_describe(struct json_object *manifest, struct named_source *named);
void manifest_add_notes(struct json_object *manifest, struct profile *profile);
/* Seals the manifest's slices that end by `time`. */
void manifest_seal_until(struct json_object *manifest, size_t *sealed, uint64_t time,
                         struct profile *profile);
void manifest_mapping(struct json_object *manifest, uint64_t id, enum code_kind *kind,
                      uint8_t *gap);
