/* Reads a tracepoint's raw data. */
#pragma once

#include "engine/model/kinds.h"
#include "engine/model/record.h"
#include "engine/model/syscalls.h"

/*
 * Reads a numeric field, with its sign extended. False when the sample's event has no such field,
 * or its raw data is too short.
 */
bool field_number(const struct field *field, const struct sample_record *sample, uint64_t *number);
/* The same for a text, which points into the sample and need not end in a NUL. */
bool field_text(const struct field *field, const struct sample_record *sample, const char **text,
                size_t *length);

/*
 * Appends the fields that the sample has, as "name=value" with spaces between. The last two
 * arguments tell how system calls are numbered.
 */
void fields_describe(GString *out, const GPtrArray *fields, const struct sample_record *sample,
                     unsigned machine, bool is_32_bit);
