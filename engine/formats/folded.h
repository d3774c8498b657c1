/* Folded stacks as input: `root;...;leaf COUNT`, one stack a line. */
#pragma once

#include "engine/formats/named_source.h"

struct source *folded_open(const char *path, GBytes *contents);
