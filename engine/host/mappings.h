/* A running process's executable mappings, from /proc, as records. */
#pragma once

#include "engine/model/batch.h"

/*
 * Adds a RECORD_MAP to the batch for each executable mapping of the process `head.pid`, with the
 * time and ids of `head`. It adds none if the process is gone or may not be read.
 */
void mappings_scan(GByteArray *batch, struct record head);
/* Adds a record if `line`, from /proc/PID/maps, is of an executable mapping. */
void mappings_add_line(GByteArray *batch, struct record head, const char *line);
