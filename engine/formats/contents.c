#include "engine/formats/contents.h"

#include <assert.h>
#include <unistd.h>
#include <zstd.h>

#define MOST_KEPT ((uint64_t)512 << 20)

enum { PIECE = 256 * 1024, MOST_HELD_WHOLE = 16 << 20 };

/* Takes account of bytes that are read for the first time. */
static void count_piece(struct contents *contents, const void *bytes, size_t size)
{
    contents->size += size;
    if (!contents->kept) {
        contents->packed = gzdirect(contents->file) ? 0 : (uint64_t)gzoffset(contents->file);
        return;
    }
    g_autofree void *room = g_malloc(ZSTD_compressBound(size));
    size_t packed = ZSTD_compress(room, ZSTD_compressBound(size), bytes, size, 1);
    if (ZSTD_isError(packed))
        g_error("cannot compress: %s", ZSTD_getErrorName(packed));
    g_ptr_array_add(contents->kept, g_bytes_new(room, packed));
    contents->packed += packed;
    if (contents->packed > MOST_KEPT) {
        contents->ended = true;
        error_set(&contents->error, "from a pipe, it exceeds the limit of %lu MB, compressed",
                  MOST_KEPT >> 20);
        error_remedy(&contents->error, "save it to a file, and give -i that");
    }
}

struct contents *contents_new(gzFile file, int fd, const void *start, size_t start_size)
{
    struct contents *contents = g_new0(struct contents, 1);
    contents->file = file;
    contents->buffer =
        g_byte_array_append(g_byte_array_sized_new(2 * PIECE), start, (unsigned)start_size);
    if (lseek(fd, 0, SEEK_CUR) < 0)
        contents->kept = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    if (start_size)
        count_piece(contents, start, start_size);
    return contents;
}

void contents_free(struct contents *contents)
{
    gzclose(contents->file);
    g_byte_array_unref(contents->buffer);
    g_clear_pointer(&contents->kept, g_ptr_array_unref);
    g_free(contents);
}

/* Both fill `room`, which has PIECE bytes, and return how many; 0 at the end. */

static size_t read_piece(struct contents *contents, void *room)
{
    int got = gzread(contents->file, room, PIECE), status;
    if (got > 0 && !contents->is_rewound)
        count_piece(contents, room, (size_t)got);
    gzerror(contents->file, &status);
    if (status == Z_ERRNO && got < 0)
        error_errno(&contents->error, "reading failed");
    else if (status != Z_OK)
        error_set(&contents->error, "its compressed data is %s",
                  status == Z_BUF_ERROR ? "cut short" : "damaged");
    return (size_t)MAX(got, 0);
}

static size_t replay_piece(struct contents *contents, void *room)
{
    if (contents->replayed == contents->kept->len)
        return 0;
    GBytes *piece = contents->kept->pdata[contents->replayed++];
    size_t size =
        ZSTD_decompress(room, PIECE, g_bytes_get_data(piece, NULL), g_bytes_get_size(piece));
    if (ZSTD_isError(size))
        g_error("cannot decompress: %s", ZSTD_getErrorName(size));
    return size;
}

struct cursor contents_peek(struct contents *contents, size_t size)
{
    GByteArray *buffer = contents->buffer;
    while (buffer->len - contents->start < size && !contents->ended) {
        if (contents->size > MOST_HELD_WHOLE) {
            g_byte_array_remove_range(buffer, 0, (unsigned)contents->start);
            contents->start = 0;
        }
        unsigned had = buffer->len;
        void *room = g_byte_array_set_size(buffer, had + PIECE)->data + had;
        size_t got = contents->is_rewound && contents->kept ? replay_piece(contents, room)
                                                            : read_piece(contents, room);
        g_byte_array_set_size(buffer, had + (unsigned)got);
        contents->ended |= !got;
    }
    return cursor_over(buffer->data + contents->start, buffer->len - contents->start);
}

void contents_skip(struct contents *contents, size_t size)
{
    assert(size <= contents->buffer->len - contents->start);
    contents->start += size;
}

void contents_rewind(struct contents *contents)
{
    assert(contents->ended && !contents->is_rewound);
    contents->is_rewound = true;
    if (contents->buffer->len == contents->size) {
        contents->start = 0;
        return;
    }
    contents->start = contents->buffer->len;
    contents->ended = !contents->kept && gzrewind(contents->file) != 0;
    if (contents->ended)
        error_errno(&contents->error, "it cannot be read again");
}

bool contents_check(const struct contents *contents, struct error *error)
{
    if (*contents->error.message)
        *error = contents->error;
    return !*contents->error.message;
}
