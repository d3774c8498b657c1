/* Folded stacks as input: `root;...;leaf COUNT`, one stack a line. */
#pragma once

#include "engine/formats/named_source.h"

/*
 * Reads the file once to check it, and returns a source whose `fill` reads it again; or NULL with
 * an error. It takes over `contents` in either case.
 */
struct source *folded_open(const struct input_request *request, struct contents *contents,
                           struct error *error);
