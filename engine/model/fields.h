/* Reads a tracepoint's raw data. */
#pragma once

#include "engine/model/kinds.h"
#include "engine/model/record.h"
#include "engine/model/syscalls.h"

/* Both are false when the sample has no such field. The text need not end in a NUL. */
bool field_number(const struct field *field, const struct sample_record *sample, uint64_t *number);
bool field_text(const struct field *field, const struct sample_record *sample, const char **text,
                size_t *length);

/* The fields as "name=value". The last two arguments tell how system calls are numbered. */
void fields_describe(GString *out, const GPtrArray *fields, const struct sample_record *sample,
                     unsigned machine, bool is_32_bit);
