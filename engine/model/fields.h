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
/* The same for the string that a probe's argument is shown as. False when it is shown as a number.
 */
bool field_argument_text(const struct field *field, const struct sample_record *sample,
                         const char **text, size_t *length);
/* Whether a probe's argument is too far from 0 to be anything but an address or a set of bits. */
bool argument_is_address(int64_t number);
/* Overwrites the strings that were fetched only for a filter. */
void fields_blank_matched(const struct event_kind *kind, struct sample_record *sample);

/*
 * Appends the fields that the sample has, as "name=value" with spaces between. The last two
 * arguments tell how system calls are numbered.
 */
void fields_describe(GString *out, const GPtrArray *fields, const struct sample_record *sample,
                     unsigned machine, bool is_32_bit);
