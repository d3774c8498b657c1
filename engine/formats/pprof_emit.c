#include "engine/formats/pprof_emit.h"

#include "symbols/source_place.h"

enum { BUFFERED = 64 * 1024 };

static void compress_pending(struct pprof_emitter *emitter, int flush)
{
    emitter->gzip.next_in = emitter->pending->data;
    emitter->gzip.avail_in = emitter->pending->len;
    do {
        uint8_t packed[BUFFERED];
        emitter->gzip.next_out = packed;
        emitter->gzip.avail_out = sizeof packed;
        deflate(&emitter->gzip, flush);
        fwrite(packed, 1, sizeof packed - emitter->gzip.avail_out, emitter->out);
    } while (!emitter->gzip.avail_out);
    g_byte_array_set_size(emitter->pending, 0);
}

static void append(ProtobufCBuffer *sink, size_t size, const uint8_t *bytes)
{
    g_byte_array_append(((struct pprof_emitter *)sink)->pending, bytes, (unsigned)size);
}

void pprof_emit(struct pprof_emitter *emitter, const Pprof__Profile *piece)
{
    emitter->size += pprof__profile__pack_to_buffer(piece, &emitter->sink);
    if (emitter->pending->len >= BUFFERED)
        compress_pending(emitter, Z_NO_FLUSH);
}

int64_t pprof_emit_string(struct pprof_emitter *emitter, const char *string)
{
    void *index;
    if (!g_hash_table_lookup_extended(emitter->strings, string, NULL, &index)) {
        index = GUINT_TO_POINTER(g_hash_table_size(emitter->strings));
        g_hash_table_insert(emitter->strings, g_strdup(string), index);
        EMIT_ONE(emitter, string_table, ((ProtobufCBinaryData){strlen(string), (uint8_t *)string}));
    }
    return GPOINTER_TO_UINT(index);
}

static uint64_t function_id(struct pprof_emitter *emitter, const struct text *name,
                            const struct text *file, uint64_t first_line)
{
    uint64_t key[] = {name->id, hash_pair(file ? file->id : 0, first_line)};
    uint32_t known = emitter->functions.count,
             id = table_intern(&emitter->functions, key, sizeof key);
    if (id > known)
        EMIT_ONE(emitter, function,
                 MESSAGE(Function, function, id, pprof_emit_string(emitter, name->chars),
                         .filename = pprof_emit_string(emitter, file ? file->chars : ""),
                         .start_line = (int64_t)first_line));
    return id;
}

static uint64_t mapping_id(struct pprof_emitter *emitter, const struct frame *frame)
{
    uint32_t id = table_intern(
        &emitter->mappings,
        (uint64_t[]){frame->naming.dso_id, (uint64_t)frame->is_machinery << 16 |
                                               (uint64_t)frame->kind << 8 | frame->naming.failure},
        2 * sizeof(uint64_t));
    if (id > emitter->mapped->len) {
        g_ptr_array_add(emitter->mapped, (void *)frame);
        EMIT_ONE(emitter, mapping,
                 MESSAGE(Mapping, mapping, id, pprof_emit_string(emitter, frame->naming.dso->chars),
                         .has_functions = true));
    }
    return id;
}

void pprof_emit_location(struct pprof_emitter *emitter, uint64_t id, const struct frame *frame)
{
    Pprof__Line lines[MAX_INLINE_DEPTH], *pointers[MAX_INLINE_DEPTH];
    size_t count = frame_level_count(frame);
    uint64_t first_line = frame->kind == CODE_RUNTIME ? frame->naming.address : 0;
    for (size_t i = 0; i < count; i++) {
        const struct frame_line *line =
            frame->lines ? &frame->lines->at[i] : &(struct frame_line){0};
        lines[i] = *MESSAGE(
            Line, line,
            function_id(emitter, line->inlined ?: frame->naming.symbol, line->path, first_line),
            line->number);
        pointers[i] = &lines[i];
    }
    EMIT_ONE(emitter, location,
             MESSAGE(Location, location, id, mapping_id(emitter, frame),
                     first_line ? 0 : frame->naming.address, count, pointers));
}

void pprof_emitter_init(struct pprof_emitter *emitter, FILE *out)
{
    *emitter = (struct pprof_emitter){
        .sink = {append},
        .pending = g_byte_array_new(),
        .out = out,
        .strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .mapped = g_ptr_array_new(),
    };
    deflateInit2(&emitter->gzip, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
    table_init(&emitter->functions, 2 * sizeof(uint64_t), 2 * sizeof(uint64_t));
    table_init(&emitter->mappings, 2 * sizeof(uint64_t), 2 * sizeof(uint64_t));
    pprof_emit_string(emitter, "");
}

void pprof_emitter_finish(struct pprof_emitter *emitter)
{
    compress_pending(emitter, Z_FINISH);
    deflateEnd(&emitter->gzip);
    table_destroy(&emitter->functions);
    table_destroy(&emitter->mappings);
    g_byte_array_unref(emitter->pending);
    g_hash_table_unref(emitter->strings);
    g_ptr_array_unref(emitter->mapped);
}
