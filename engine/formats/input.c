#include "engine/formats/input.h"

#include <fcntl.h>
#include <unistd.h>

#include "engine/base/error.h"
#include "engine/base/nearest.h"
#include "engine/base/text.h"
#include "engine/formats/folded.h"
#include "engine/formats/perf_source.h"
#include "engine/formats/pprof.h"

/* A comma between slashes separates the terms of one event. */
static size_t name_length(const char *list)
{
    bool is_in_terms = false;
    size_t length = 0;
    for (; list[length] && (list[length] != ',' || is_in_terms); length++)
        is_in_terms ^= list[length] == '/';
    return length;
}

/* Picks the events whose name is `wanted` between the two patterns. Returns whether any is. */
static bool pick_matching(const char *before, const char *wanted, const char *after,
                          const char *const names[], size_t count, bool picked[])
{
    g_autofree char *pattern = g_strconcat(before, wanted, after, NULL);
    bool any = false;
    for (size_t i = 0; i < count; i++)
        if (g_pattern_match_simple(pattern, names[i]))
            any = picked[i] = true;
    return any;
}

/* cpu_core/cycles/ also fits cpu_core/cycles:pp/, and cycles:u fits cpu_core/cycles/u. */
static bool pick_by_pmu(const char *wanted, const char *const names[], size_t count, bool picked[])
{
    g_autofree char *changed = g_strdup(wanted);
    if (!g_str_has_suffix(wanted, "/"))
        return pick_matching("*/", g_strdelimit(changed, ":", '/'), "", names, count, picked);
    changed[strlen(changed) - 1] = '\0';
    bool any = pick_matching("", changed, "/*", names, count, picked);
    any |= pick_matching("", changed, ":*", names, count, picked);
    any |= pick_matching("", changed, ",*", names, count, picked);
    return any;
}

static bool pick(const char *wanted, const char *const names[], size_t count, bool picked[],
                 struct error *error)
{
    static const char *const surroundings[][2] = {
        {"", ":*"}, {"", "/*"}, {"*/", "/*"}, {"*/", ":*"}, {"*/", ",*"}};
    if (pick_matching("", wanted, "", names, count, picked))
        return true;
    bool any = false;
    for (size_t i = 0; i < G_N_ELEMENTS(surroundings); i++)
        any |= pick_matching(surroundings[i][0], wanted, surroundings[i][1], names, count, picked);
    if (any || pick_by_pmu(wanted, names, count, picked))
        return true;
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < count && known->len < sizeof error->remedy; i++)
        g_string_append_printf(known, i ? ", %s" : "%s", names[i]);
    g_autoptr(Text) clean = text_new(known->str);
    error_usage(error, "it has no event '%s'", wanted);
    struct nearest nearest = {.typed = wanted};
    for (size_t i = 0; i < count; i++)
        nearest_offer(&nearest, names[i]);
    if (nearest_if_close(&nearest))
        return error_remedy(error, "the nearest is %s; choose among %s", nearest.name,
                            clean->chars);
    return error_remedy(error, "choose among %s", clean->chars);
}

bool input_pick_events(const struct input_request *request, const char *const names[], size_t count,
                       bool picked[], struct error *error)
{
    for (size_t i = 0; i < count; i++)
        picked[i] = !request->event_list_count;
    for (size_t i = 0; i < request->event_list_count; i++) {
        const char *at = request->event_lists[i];
        do {
            g_autofree char *wanted = g_strndup(at, name_length(at));
            at += strlen(wanted);
            if (!pick(g_strstrip(wanted), names, count, picked, error))
                return false;
        } while (*at++);
    }
    return true;
}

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
