#include "engine/formats/input.h"

#include <fcntl.h>
#include <unistd.h>

#include "engine/formats/folded.h"
#include "engine/formats/perf_source.h"
#include "engine/formats/pprof.h"

#define START(bytes) bytes, sizeof(bytes) - 1
#define CONVERT_WITH_PPROF "convert it with `pprof -proto PROGRAM FILE >FILE.pb.gz`"

/* What is often taken for a file that viewer reads, by how it starts. */
static const struct {
    const char *start;
    size_t size;
    const char *cause, *remedy;
} unread[] = {
    {START("2ELIFREP"), "it was recorded on a machine of the other byte order", ""},
    {START("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0"), "it is a CPU profile in gperftools' legacy format",
     CONVERT_WITH_PPROF},
    {START("\0\0\0\0\3\0\0\0\0\0\0\0"), "it is a CPU profile in gperftools' legacy format",
     CONVERT_WITH_PPROF},
    {START("heap profile: "), "it is a heap profile in pprof's legacy text", CONVERT_WITH_PPROF},
    {START("heap_v2/"), "it is a heap profile in jemalloc's text",
     "convert it with `jeprof --collapsed PROGRAM FILE`"},
    {START("--- contention"), "it is a profile in pprof's legacy text", CONVERT_WITH_PPROF},
    {START("--- mutex:"), "it is a profile in pprof's legacy text", CONVERT_WITH_PPROF},
    {START("goroutine profile: "), "it is a profile in pprof's legacy text", CONVERT_WITH_PPROF},
    {START("FLR\0"), "it is a Java flight recording", "convert it to folded stacks or pprof"},
    {START("\xff\xfe"), "it is UTF-16 text", "convert it with `iconv -f UTF-16 -t UTF-8`"},
    {START("\xfe\xff"), "it is UTF-16 text", "convert it with `iconv -f UTF-16 -t UTF-8`"},
};

static bool starts_with(struct cursor in, const char *start, size_t size)
{
    return in.left >= size && memcmp(in.at, start, size) == 0;
}

static bool check_format(const struct input_request *request, struct contents *contents,
                         struct error *error)
{
    struct cursor start = contents_peek(contents, 64);
    if (!contents_check(contents, error))
        return error_within(error, "cannot open %s", request->path);
    for (size_t i = 0; i < G_N_ELEMENTS(unread); i++) {
        if (starts_with(start, unread[i].start, unread[i].size)) {
            error_set(error, "cannot open %s: %s", request->path, unread[i].cause);
            return error_remedy(error, "%s", unread[i].remedy);
        }
    }
    return !request->weight || error_usage(error, "--weight needs a live run or a perf.data file");
}

struct source *input_open(const struct input_request *request, struct error *error)
{
    bool is_stdin = g_str_equal(request->path, "-"),
         is_folder = !is_stdin && g_file_test(request->path, G_FILE_TEST_IS_DIR);
    /* With --threads or --kcore, perf writes a folder. */
    g_autofree char *path = g_build_filename(request->path, is_folder ? "data" : NULL, NULL);
    int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    gzFile stream = fd >= 0 ? gzdopen(fd, "r") : NULL;
    if (!stream) {
        error_errno(error, "cannot open %s", path);
        if (is_folder)
            error_remedy(error, "the only folders that -i reads are those of `perf record`");
        return NULL;
    }
    char magic[PERF_MAGIC_SIZE];
    int got = gzread(stream, magic, sizeof magic);
    size_t size = (size_t)MAX(got, 0);
    if (starts_with(cursor_over(magic, size), START(PERF_MAGIC)))
        return perf_source_open(request, path, stream, fd, error);
    struct contents *contents = contents_new(stream, fd, magic, size);
    if (!check_format(request, contents, error)) {
        contents_free(contents);
        return NULL;
    }
    return pprof_recognise(contents_peek(contents, 64)) ? pprof_open(request, contents, error)
                                                        : folded_open(request, contents, error);
}
