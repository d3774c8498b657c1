/* What a perf.data file has before and after its records. */
#pragma once

#include "engine/formats/perf_data.h"
#include "engine/model/source.h"

/* The layout of every sample that viewer writes. A tracepoint's has PERF_SAMPLE_RAW too. */
#define WRITTEN_FIELDS                                                                             \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |                \
     PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN)

/*
 * How many of the source's events are written. Derived events come last and have no samples, so
 * they are left out. The id of each of the others is its number + 1.
 */
size_t perf_header_event_count(const struct source *source);
/*
 * Appends all that comes before the records. With a `data_size` of 0, it is the header of an
 * unfinished file. Its size does not depend on that.
 */
void perf_header_write(GByteArray *out, const struct source *source, uint64_t data_size);
/* Appends the sections that follow the records. `offset` is where they will be in the file. */
void perf_header_write_features(GByteArray *out, const struct source *source, uint64_t offset);

#define PUT(out, type, value)                                                                      \
    g_byte_array_append(out, (const uint8_t *)&(type){value}, sizeof(type))

/* Appends a string with at least one NUL, up to a multiple of 8 bytes. */
void perf_put_padded(GByteArray *out, const char *string);
