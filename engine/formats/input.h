/* Opens a file of any format that viewer reads, by its contents. */
#pragma once

#include "engine/formats/request.h"
#include "engine/model/source.h"

struct source *input_open(const struct input_request *request, struct error *error);
