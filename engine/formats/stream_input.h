/* Takes the bytes of a stream apart, and checks each part before anything else sees it. */
#pragma once

#include <json.h>

#include "engine/base/error.h"
#include "stream.pb-c.h"

/* A part in which every number refers to something that has been sent. */
struct stream_part {
    Stream__Part *message;
    struct json_object *events, *slices; /* each may be NULL */
    size_t bytes;                        /* of memory */
};

struct stream_input;

struct stream_input *stream_input_new(void);
/* It accepts NULL. */
void stream_input_free(struct stream_input *input);
/* Keeps a copy of the next bytes. Take all parts before giving more. */
void stream_input_give(struct stream_input *input, const void *bytes, size_t size);

/* Whether the bytes that have been taken had STREAM_GREETING. */
bool stream_input_is_greeted(const struct stream_input *input);

enum stream_result { STREAM_PART, STREAM_NEEDS_MORE, STREAM_DAMAGED };

/* Gives the next part, to be freed with stream_part_clear(); or an error, after which there is
 * none. */
enum stream_result stream_input_take(struct stream_input *input, struct stream_part *part,
                                     struct error *error);
void stream_part_clear(struct stream_part *part);
