/* A file whose frames come with their names. It fills the profile directly, without records. */
#pragma once

#include "engine/formats/contents.h"
#include "engine/formats/input.h"
#include "engine/ingest/ingest.h"

/* The first member of a reader's own structure. */
struct named_source {
    struct source source;
    struct kinds kinds;
    struct ingest *ingest; /* while it is filled; else NULL */
    char *path, *name;
    struct contents *contents; /* NULL once it has been read */
    size_t history;            /* the request's */
    uint64_t charged;          /* bytes of memory, beside the profile's tables */
};

/*
 * Sets up a recorded source without events, for the reader to complete. It takes over `contents`.
 */
void named_source_init(struct named_source *named, const struct input_request *request,
                       struct contents *contents);
/* Returns the source, for the engine. Call it once the kinds are complete. */
struct source *named_source_ready(struct named_source *named);
/* Begins the filling. Returns the profile to fill. */
struct profile *named_source_begin(struct named_source *named, struct ingest *ingest);
/* Frees the reader's whole structure. */
void named_source_destroy(struct source *source);
/* Puts the file's name in front of the error. Returns false. */
bool named_source_blame(const struct named_source *named, struct error *error);

/* Closes the file at the end of its second reading. False if that failed. */
bool named_source_finish(struct named_source *named, struct error *error);

/*
 * A few compressed bytes can describe gigabytes, so a file may take memory only in proportion to
 * its size. This says whether what has been charged, and the tables of `profile` if it is not NULL,
 * are within that limit. Call it between steps that take a few megabytes at most. Where --history
 * was given, it thins the profile to fit, after which stacks and tasks have other ids.
 */
bool named_source_fits(const struct named_source *named, struct profile *profile,
                       struct error *error);
/* The bytes of a struct text that is made of `foreign`. */
uint64_t foreign_text_cost(const char *foreign);
/* Charges for one. */
void named_source_charge_text(struct named_source *named, const char *foreign);
/* Interns a task, and charges for it if it is new. */
uint32_t named_source_task(struct named_source *named, struct profile *profile,
                           const struct named_task *task);

struct named_frame {
    const char *dso, *symbol;
    uint64_t address;
    enum code_kind kind;
    struct frame_lines *lines; /* or NULL */
    uint8_t failure;           /* enum name_failure */
    bool is_machinery;
};

/* Returns the frame's id, and adds it if it is new. It takes over the lines. */
uint32_t named_frame_add(struct stacks *stacks, const struct named_frame *named);
/* The callchain of `frame` when called from `caller`, which for the outermost is zeroes. */
struct callchain named_call(struct stacks *stacks, struct callchain caller, uint32_t frame);
