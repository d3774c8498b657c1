/* What a perf.data file has before and after its records. */
#pragma once

#include "engine/formats/perf_data.h"
#include "engine/model/source.h"

/* The layout of every sample that viewer writes. A tracepoint's has PERF_SAMPLE_RAW too. */
#define WRITTEN_FIELDS                                                                             \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |                \
     PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN)

/*
 * Writes all that comes before the records to `out`, which must be empty. With a `data_size` of 0,
 * it is the header of an unfinished file. Its size does not depend on that, and it has room for the
 * events that a run can add. Derived events are left out; the id of any other is its number + 1.
 */
void perf_header_write(GByteArray *out, const struct source *source, uint64_t data_size);
/* Appends the sections that follow the records. `offset` is where they will be in the file. */
void perf_header_write_features(GByteArray *out, const struct source *source, uint64_t offset);

#define PUT(out, type, value)                                                                      \
    g_byte_array_append(out, (const uint8_t *)&(type){value}, sizeof(type))

/* Appends a string with at least one NUL, up to a multiple of 8 bytes. */
void perf_put_padded(GByteArray *out, const char *string);
