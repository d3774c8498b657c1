/*
 * What pprof has no place for goes into one comment, as JSON: the events, the slices and the notes.
 */
#pragma once

#include <json.h>

#include "engine/formats/named_source.h"
#include "engine/query/archive.h"

/*
 * Returns the comment for an answer of SHAPE_ARCHIVE. `mappings` has a frame for each of the file's
 * mappings, in order. Free it with g_free().
 */
char *manifest_write(const struct snapshot *snapshot, const GPtrArray *mappings);

/* These two write parts of one, as plain JSON, for a stream. `notes` may be NULL. */
char *manifest_write_source(const struct source *source);
char *manifest_write_slice(const struct slice *slice, const GArray *notes);

/* The words for an enum code_kind and an enum name_failure, and back. */
const char *manifest_kind_name(enum code_kind kind);
const char *manifest_failure_name(uint8_t failure);
enum code_kind manifest_kind_named(const char *name);
uint8_t manifest_failure_named(const char *name);

/* A bound on the bytes that reading it will take. */
uint64_t manifest_cost(const char *text);
/*
 * Parses a comment that starts with MANIFEST_PREFIX. Returns NULL, with an error, when it is
 * malformed or from a later version. Free the result with json_object_put().
 */
struct json_object *manifest_parse(const char *text, struct error *error);
/* Fills in the events' names, which the manifest owns, and returns how many there are. */
size_t manifest_event_names(struct json_object *manifest, const char *names[MAX_EVENTS]);
/* The `topic` of one of them. */
size_t manifest_event_topic(struct json_object *manifest, size_t event);
/* Adds the events that are `picked`, and the names of devices. */
void manifest_add_events(struct json_object *manifest, const bool picked[], struct kinds *kinds);
/* Gives the source the run's host, target and kind. The manifest must outlive it. */
void manifest_describe(struct json_object *manifest, struct source *source);
/* The `hosts` of the source, or NULL. Free them with g_strfreev(). */
char **manifest_hosts(struct json_object *manifest);
/* Appends the saved notes. Here and below, a NULL manifest is an empty one. */
void manifest_add_notes(struct json_object *manifest, GArray *notes);
/* That of manifest_write_slice(), without times or cells. Free it with slice_clear(). */
struct slice manifest_read_slice(struct json_object *manifest, bool *has_notes);
/* Seals the manifest's slices that end by `time`. Their activity is that of the manifest's first
 * event, and is left as it was counted unless that is kept. */
void manifest_seal_until(struct json_object *manifest, size_t *sealed, uint64_t time,
                         bool keeps_first_event, struct profile *profile);
/*
 * Gives the kind of code in the file's mapping `id`, the enum name_failure that says why it lacks
 * names, and whether it is machinery. For a mapping that the manifest does not have, `kind` is left
 * as it is.
 */
void manifest_mapping(struct json_object *manifest, uint64_t id, enum code_kind *kind,
                      uint8_t *failure, bool *is_machinery);
