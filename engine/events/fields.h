/* Reads a tracepoint's raw data. */
#pragma once

#include "engine/events/kinds.h"
#include "engine/record.h"

/* Both are false when the sample has no such field. The text need not end in a NUL. */
bool field_number(const struct field *field, const struct sample_record *sample, uint64_t *number);
bool field_text(const struct field *field, const struct sample_record *sample, const char **text,
                size_t *length);

/* The name of a system call on the architecture that viewer was built for, or NULL. */
const char *syscall_name(uint64_t number);
/* The fields as "name=value". `names_syscalls` is false where the numbers are another table's. */
void fields_describe(GString *out, const GPtrArray *fields, const struct sample_record *sample,
                     bool names_syscalls);
