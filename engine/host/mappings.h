/* A running process's executable mappings, from /proc, as records. */
#pragma once

#include "engine/model/batch.h"

void mappings_scan(GByteArray *batch, struct record head);
/* Adds a record if `line`, from /proc/PID/maps, is of an executable mapping. */
void mappings_add_line(GByteArray *batch, struct record head, const char *line);
