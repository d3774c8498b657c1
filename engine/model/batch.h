/*
 * Records made away from the reader thread, kept until it can send them. A batch is a GByteArray.
 */
#pragma once

#include "engine/model/record.h"

/* Room for one record at the end; batch_commit() keeps it. */
static inline void *batch_reserve(GByteArray *batch)
{
    unsigned length = batch->len;
    g_byte_array_set_size(batch, length + (unsigned)RECORD_MAX_SIZE);
    return g_byte_array_set_size(batch, length)->data + length;
}

/* The record that starts `offset` bytes into the batch, valid until the batch grows. */
static inline const struct record *batch_at(const GByteArray *batch, size_t offset)
{
    return (const void *)(batch->data + offset);
}

/* Keeps the record that was written into the last reservation. */
static inline void batch_commit(GByteArray *batch)
{
    g_byte_array_set_size(batch, batch->len + batch_at(batch, batch->len)->size);
}

/* Adds a note whose text is formatted. */
void batch_note(GByteArray *batch, const char *brief, const char *remedy, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
