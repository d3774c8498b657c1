/* What the decoding of samples shares with that of all other records. */
#pragma once

#include "engine/capture/decode.h"

/* The fields that follow every record other than a sample, one word each. */
#define TRAILER_FIELDS                                                                             \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |                 \
     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

/* How many words these fields take, at one each. */
static inline size_t words_of(uint64_t fields)
{
    size_t words = 0;
    for (; fields; fields &= fields - 1)
        words++;
    return words;
}

/* One record on its way through. */
struct decoding {
    const struct decoder *decoder;
    const struct layout *layout;
    uint16_t misc;
    struct cursor in;
    struct record head;
    void *out;
    struct sample_extras *extras;
    bool may_lend;
};

/* The next word if the layout has that field, and else `otherwise`. */
static inline uint64_t optional_word(struct decoding *d, uint64_t field, uint64_t otherwise)
{
    return d->layout->sample_type & field ? cursor_u64(&d->in) : otherwise;
}

/* Takes the pid and the tid into the head. */
static inline void read_task(struct decoding *d)
{
    d->head.pid = cursor_i32(&d->in);
    d->head.tid = cursor_i32(&d->in);
}

/* Whose code was running, by the `misc` of a record's header. */
static inline enum mode mode_of(uint16_t misc)
{
    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    return mode == PERF_RECORD_MISC_USER     ? MODE_USER
           : mode == PERF_RECORD_MISC_KERNEL ? MODE_KERNEL
                                             : MODE_OTHER;
}

/* Decodes a record that is no sample, whose time is in the head. False if it is not wanted. */
bool decode_side_band(struct decoding *d, uint32_t type);
