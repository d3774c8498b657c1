#include "engine/formats/input.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include "engine/formats/folded.h"
#include "engine/formats/perf_source.h"
#include "engine/formats/pprof.h"

#define MAX_CONTENTS ((size_t)1 << 30) /* uncompressed; perf.data is streamed, and has no limit */

enum { CHUNK = 256 * 1024 };

static GBytes *read_rest(gzFile stream, const char *path, const char *start, size_t start_size,
                         struct error *error)
{
    g_autoptr(GByteArray) contents =
        g_byte_array_append(g_byte_array_new(), (const uint8_t *)start, (unsigned)start_size);
    for (int got = 1; got > 0 && contents->len <= MAX_CONTENTS;) {
        unsigned size = contents->len;
        got = gzread(stream, g_byte_array_set_size(contents, size + CHUNK)->data + size, CHUNK);
        g_byte_array_set_size(contents, size + (unsigned)MAX(got, 0));
    }
    int status;
    gzerror(stream, &status);
    if (status == Z_ERRNO)
        error_errno(error, "cannot read %s", path);
    else if (status != Z_OK)
        error_set(error, "cannot open %s: its compressed data is %s", path,
                  status == Z_BUF_ERROR ? "cut short" : "damaged");
    else if (contents->len > MAX_CONTENTS)
        error_set(error, "cannot open %s: uncompressed, it exceeds the limit of 1 GB", path);
    else
        return g_byte_array_free_to_bytes(g_steal_pointer(&contents));
    return NULL;
}

struct source *input_open(const char *path, const char *weight, struct error *error)
{
    int fd = g_str_equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(path, O_RDONLY | O_CLOEXEC);
    gzFile stream = fd >= 0 ? gzdopen(fd, "r") : NULL;
    if (!stream) {
        error_errno(error, "cannot open %s", path);
        return NULL;
    }
    char magic[PERF_MAGIC_SIZE];
    int size = gzread(stream, magic, sizeof magic);
    if (size == sizeof magic && memcmp(magic, PERF_MAGIC, sizeof magic) == 0)
        return perf_source_open(path, stream, fd, weight, error);
    g_autoptr(GBytes) contents = read_rest(stream, path, magic, (size_t)MAX(size, 0), error);
    gzclose(stream);
    if (contents && weight)
        error_usage(error, "--weight needs a live run or a perf.data file");
    else if (contents && size == sizeof magic && memcmp(magic, "2ELIFREP", sizeof magic) == 0)
        error_set(error, "cannot open %s: it was recorded on a machine of the other byte order",
                  path);
    else if (contents)
        return pprof_recognise(contents) ? pprof_open(path, contents, error)
                                         : folded_open(path, contents);
    return NULL;
}
