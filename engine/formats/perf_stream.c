#include "engine/formats/perf_stream.h"

#include <unistd.h>

#define MAX_SECTION ((uint64_t)64 << 20)

enum { BUFFER_SIZE = 256 * 1024 };

static GBytes *read_section(const struct perf_stream *stream, struct perf_section section)
{
    if (section.size > MAX_SECTION)
        return NULL;
    void *contents = g_malloc(section.size + 1);
    g_autoptr(GBytes) bytes = g_bytes_new_take(contents, section.size);
    return pread(stream->fd, contents, section.size, (off_t)section.offset) == (ssize_t)section.size
               ? g_steal_pointer(&bytes)
               : NULL;
}

static struct cursor over(GBytes *bytes)
{
    return bytes ? cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes))
                 : cursor_over("", 0);
}

static bool read_events(struct perf_stream *stream, const struct perf_file_header *header)
{
    g_autoptr(GBytes) attrs = read_section(stream, header->attrs);
    uint64_t budget = MAX_SECTION;
    for (struct cursor in = over(attrs);
         in.left && header->attr_size > sizeof(struct perf_section);) {
        struct cursor attr = in;
        struct perf_section section;
        cursor_take(&in, header->attr_size - sizeof section);
        cursor_copy(&in, &section, sizeof section);
        g_autoptr(GBytes) ids = section.size <= budget ? read_section(stream, section) : NULL;
        budget -= section.size;
        if (in.failed || !ids ||
            !perf_features_add_event(&stream->features, &attr, (struct cursor[]){over(ids)}))
            return false;
    }
    return stream->features.events->len > 0;
}

static void read_features(struct perf_stream *stream, const struct perf_file_header *header)
{
    uint64_t at = header->data.offset + header->data.size;
    for (uint64_t feature = 0; feature <= FEATURE_CLOCK_DATA; feature++) {
        struct perf_section section;
        if (!(header->features[0] >> feature & 1) ||
            pread(stream->fd, &section, sizeof section, (off_t)at) != sizeof section)
            continue;
        at += sizeof section;
        if (feature > FEATURE_EVENT_DESC && feature != FEATURE_CLOCK_DATA)
            continue;
        g_autoptr(GBytes) contents = read_section(stream, section);
        perf_features_read(&stream->features, feature, over(contents));
    }
}

static void init(struct perf_stream *stream, gzFile file, int fd)
{
    *stream = (struct perf_stream){.file = file,
                                   .fd = fd,
                                   .size = UINT64_MAX,
                                   .left = UINT64_MAX,
                                   .outer.bytes = g_malloc(BUFFER_SIZE),
                                   .inner.bytes = g_malloc(BUFFER_SIZE)};
    perf_features_init(&stream->features);
}

void perf_stream_open_records(struct perf_stream *stream, int fd, uint64_t size)
{
    init(stream, gzdopen(fd, "r"), fd);
    stream->size = stream->left = size;
}

bool perf_stream_open(struct perf_stream *stream, gzFile file, int fd, struct error *error)
{
    init(stream, file, fd);
    struct perf_file_header header = {0};
    if (gzread(file, &header.size, sizeof header.size) == sizeof header.size &&
        header.size == PIPE_HEADER_SIZE)
        return true;
    if (!gzdirect(file) || lseek(fd, 0, SEEK_CUR) < 0)
        return error_set(error, "unless written with `perf record -o -`, perf.data must be a plain "
                                "file, not a pipe or gzip");
    if (pread(fd, &header, sizeof header, 0) != sizeof header || !read_events(stream, &header) ||
        header.data.offset > INT64_MAX || gzseek(file, (z_off_t)header.data.offset, SEEK_SET) < 0)
        return error_set(error, "its header is damaged or cut short");
    stream->has_parts = header.features[0] >> FEATURE_FOLDER & 1;
    /* The size is written last of all. */
    if (!header.data.size)
        stream->problem = "the recording was not finished";
    else
        stream->size = stream->left = header.data.size;
    if (header.data.size)
        read_features(stream, &header);
    return true;
}

void perf_stream_close(struct perf_stream *stream)
{
    gzclose(stream->file);
    ZSTD_freeDStream(stream->zstd);
    perf_features_destroy(&stream->features);
    g_free(stream->outer.bytes);
    g_free(stream->inner.bytes);
}

static void compact(struct perf_buffer *buffer)
{
    buffer->end -= buffer->start;
    memmove(buffer->bytes, buffer->bytes + buffer->start, buffer->end);
    buffer->start = 0;
}

static bool read_more(struct perf_stream *stream)
{
    struct perf_buffer *buffer = &stream->outer;
    compact(buffer);
    int got = gzread(stream->file, buffer->bytes + buffer->end,
                     (unsigned)MIN(BUFFER_SIZE - buffer->end, stream->left));
    if (got <= 0)
        return false;
    buffer->end += (size_t)got;
    stream->left -= (size_t)got;
    return true;
}

static bool unpack_more(struct perf_stream *stream)
{
    compact(&stream->inner);
    ZSTD_outBuffer out = {stream->inner.bytes, BUFFER_SIZE, stream->inner.end};
    if (ZSTD_isError(ZSTD_decompressStream(stream->zstd, &out, &stream->packed)))
        return false;
    stream->may_unpack = stream->packed.pos < stream->packed.size || out.pos == out.size;
    stream->inner.end = out.pos;
    return true;
}

/* Sizes need not be multiples of 8 here. */
static const uint8_t *take_record(struct perf_buffer *buffer, struct perf_event_header *header)
{
    struct cursor in = cursor_over(buffer->bytes + buffer->start, buffer->end - buffer->start);
    cursor_copy(&in, header, sizeof *header);
    if (in.failed)
        header->size = sizeof *header;
    if (header->size < sizeof *header || !cursor_take(&in, header->size - sizeof *header) ||
        in.failed)
        return NULL;
    buffer->start += header->size;
    return in.at - header->size;
}

/* For the two records that have data beyond their size. Keeps it in `kept`, if that is given. */
static void take_payload(struct perf_stream *stream, uint64_t size, GByteArray *kept)
{
    for (struct perf_buffer *buffer = &stream->outer;
         size && (buffer->start < buffer->end || read_more(stream));) {
        size_t piece = MIN(size, buffer->end - buffer->start);
        if (kept && kept->len < MAX_SECTION)
            g_byte_array_append(kept, buffer->bytes + buffer->start, (unsigned)piece);
        buffer->start += piece;
        size -= piece;
    }
}

static void read_tool_record(struct perf_stream *stream, uint32_t type, struct cursor record)
{
    struct cursor in = record;
    cursor_take(&in, sizeof(struct perf_event_header));
    if (type == TOOL_ATTR) {
        perf_features_add_event(&stream->features, &in, &in);
    } else if (type == TOOL_FEATURE) {
        uint64_t feature = cursor_u64(&in);
        perf_features_read(&stream->features, feature, in);
    } else if (type == TOOL_BUILD_ID) {
        perf_features_read(&stream->features, FEATURE_BUILD_ID, record);
    } else if (type == TOOL_EVENT_UPDATE) {
        perf_features_update_event(&stream->features, in);
    } else if (type == TOOL_AUXTRACE) {
        take_payload(stream, cursor_u64(&in), NULL);
    } else if (type == TOOL_TRACING_DATA) {
        g_autoptr(GByteArray) data = g_byte_array_sized_new(1);
        take_payload(stream, cursor_u32(&in), data);
        perf_features_read(&stream->features, FEATURE_TRACING_DATA,
                           cursor_over(data->data, data->len));
    } else if (type == TOOL_COMPRESSED || type == TOOL_COMPRESSED2) {
        uint64_t size = type == TOOL_COMPRESSED ? in.left : cursor_u64(&in);
        stream->zstd = stream->zstd ?: ZSTD_createDStream();
        stream->packed = (ZSTD_inBuffer){in.at, MIN(size, in.left), 0};
        stream->may_unpack = true;
    }
}

const void *perf_stream_next(struct perf_stream *stream, struct perf_event_header *header)
{
    for (;;) {
        const uint8_t *record = take_record(&stream->inner, header);
        bool is_outer = !record && header->size >= sizeof *header && !stream->may_unpack;
        if (is_outer)
            record = take_record(&stream->outer, header);
        if (record && (header->type < TOOL_ATTR || header->type == TOOL_FINISHED_ROUND))
            return record;
        if (record && is_outer)
            read_tool_record(stream, header->type, cursor_over(record, header->size));
        if (record)
            continue;
        if (header->size < sizeof *header || (!is_outer && !unpack_more(stream))) {
            stream->problem = stream->problem ?: "a record is damaged";
            return NULL;
        }
        if (is_outer && !read_more(stream))
            break;
    }
    if (!stream->problem &&
        (stream->outer.start < stream->outer.end || (stream->size != UINT64_MAX && stream->left)))
        stream->problem = "the file is cut short";
    return NULL;
}
