/*
 * What pprof has no place for goes into one comment, as JSON: the events, the slices and the notes.
 */
#pragma once

#include <json.h>

#include "engine/formats/named_source.h"
#include "engine/query/archive.h"

/* `mappings` has a frame for each of the file's mappings, in order. Free with g_free(). */
char *manifest_write(const struct snapshot *snapshot, const GPtrArray *mappings);

/* A bound on the bytes that reading it will take. */
uint64_t manifest_cost(const char *text);
/* NULL, with an error, when it is malformed or from a later version. */
struct json_object *manifest_parse(const char *text, struct error *error);
/* Returns how many events there are. */
size_t manifest_event_names(struct json_object *manifest, const char *names[MAX_EVENTS]);
/* Of the events, only those that are `picked` are described. */
void manifest_describe(struct json_object *manifest, const bool picked[],
                       struct named_source *named);
void manifest_add_notes(struct json_object *manifest, struct profile *profile);
/* Seals the manifest's slices that end by `time`. Their activity is that of the manifest's first
 * event, and is left as it was counted unless that is kept. */
void manifest_seal_until(struct json_object *manifest, size_t *sealed, uint64_t time,
                         bool keeps_first_event, struct profile *profile);
void manifest_mapping(struct json_object *manifest, uint64_t id, enum code_kind *kind,
                      uint8_t *gap);
