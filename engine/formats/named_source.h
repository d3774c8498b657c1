/* A file whose frames come with their names. It fills the profile directly, without records. */
#pragma once

#include "engine/profile/profile.h"

/* The first member of a reader's own structure. */
struct named_source {
    struct source source;
    struct kinds kinds;
    char *path, *name;
    GBytes *contents;
};

void named_source_init(struct named_source *named, const char *path, GBytes *contents);
/* Call it once the kinds are complete. */
struct source *named_source_ready(struct named_source *named);
/* Frees the reader's whole structure. */
void named_source_destroy(struct source *source);
/* Puts the file's name in front of the error. Returns false. */
bool named_source_blame(const struct named_source *named, struct error *error);

/* The spot of `frame` when called from `caller`, which for the outermost is zeroes. */
struct spot named_call(struct stacks *stacks, struct spot caller, uint32_t frame);
