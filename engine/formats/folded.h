/* Folded stacks as input: `root;...;leaf COUNT`, one stack a line. */
#pragma once

#include "engine/formats/named_source.h"

/* Takes over `contents`. */
struct source *folded_open(const struct input_request *request, struct contents *contents,
                           struct error *error);
