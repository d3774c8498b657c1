/*
 * Writes gzipped pprof. Messages that follow one another merge into one, so a profile is written a
 * piece at a time.
 */
#pragma once

#include <stdio.h>
#include <zlib.h>

#include "engine/query/archive.h"
#include "pprof.pb-c.h"

struct pprof_emitter {
    ProtobufCBuffer sink;
    z_stream gzip;
    GByteArray *pending;
    FILE *out;
    size_t size;            /* of all pieces so far, before compression */
    GHashTable *strings;    /* to their index */
    struct table functions; /* by name, file and first line */
    struct table mappings;  /* by name, kind, name failure and whether it is machinery */
    GPtrArray *mapped;      /* a frame of each mapping */
};

#define MESSAGE(type, name, ...)                                                                   \
    (&(Pprof__##type){PROTOBUF_C_MESSAGE_INIT(&pprof__##name##__descriptor), __VA_ARGS__})

/* Adds one item to a repeated field of the profile. */
#define EMIT_ONE(emitter, field, item)                                                             \
    pprof_emit(emitter,                                                                            \
               MESSAGE(Profile, profile, .n_##field = 1, .field = (__typeof__(item)[]){item}))

/* Starts a profile. The emitter must not move afterwards. Failures show in ferror(out). */
void pprof_emitter_init(struct pprof_emitter *emitter, FILE *out);
/* Ends the profile, and frees all but the stream. */
void pprof_emitter_finish(struct pprof_emitter *emitter);

/* Adds the fields that `piece` has. */
void pprof_emit(struct pprof_emitter *emitter, const Pprof__Profile *piece);
/* The index of a string, which is emitted if it is new. */
int64_t pprof_emit_string(struct pprof_emitter *emitter, const char *string);
/* Emits the frame under a new `id`, with those of its functions and its mapping that are new. */
void pprof_emit_location(struct pprof_emitter *emitter, uint64_t id, const struct frame *frame);
