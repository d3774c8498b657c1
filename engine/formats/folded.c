#include "engine/formats/folded.h"

#include <math.h>

#define MAX_COUNT 1e12

enum { MAX_LINE = 4 << 20 };

/* The flame-graph tools mark kinds of code with a suffix. */
static uint32_t frame_named(struct stacks *stacks, const char *name)
{
    bool is_kernel = g_str_has_suffix(name, "_[k]"), is_jit = g_str_has_suffix(name, "_[j]");
    return stacks_named_frame(stacks,
                              is_kernel ? "[kernel]"
                              : is_jit  ? "[jit]"
                                        : "-",
                              *name ? name : "[unknown]", 0,
                              is_kernel ? CODE_KERNEL
                              : is_jit  ? CODE_JIT
                                        : CODE_USER);
}

/* Returns what is wrong with the line, or NULL. */
static const char *add_line(struct profile *profile, char *line)
{
    char *digits = line + strlen(line), *end;
    while (digits > line && !g_ascii_isspace(digits[-1]))
        digits--;
    double count = g_ascii_strtod(digits, &end);
    if (digits == line || *end || !(count >= 0 && count <= MAX_COUNT) || count != floor(count))
        return *line == '#' ? NULL : "it does not end in a space and a whole count up to 10^12";
    digits[-1] = '\0';
    struct spot spot = {0};
    const char *root = line;
    size_t depth = 0;
    for (char *name; (name = strsep(&line, ";")); depth++)
        spot = named_call(&profile->stacks, spot, frame_named(&profile->stacks, g_strstrip(name)));
    if (depth > LARGEST_MAX_STACK)
        return "its stack exceeds the limit of 8192 frames";
    uint32_t task = tasks_intern_named(&profile->tasks,
                                       &(struct named_task){g_str_hash(root), g_str_hash(root),
                                                            .name = root, .process_name = root});
    if (count > 0)
        cells_add(&profile->store.cells, cell_make(task, CPU_UNKNOWN, 0, spot, 0), (uint64_t)count,
                  (uint64_t)count);
    profile->store.open.tallies[TALLY_STACKS]++;
    return NULL;
}

static bool fill(struct source *source, struct profile *profile, struct error *error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    struct named_source *named = (struct named_source *)source;
    size_t size;
    const char *at = g_bytes_get_data(named->contents, &size) ?: "", *end = at + size;
    for (size_t number = 1; at < end; number++) {
        size_t length = 0;
        while (at + length < end && at[length] != '\n' && at[length] != '\r')
            length++;
        g_autofree char *whole = g_strndup(at, MIN(length, MAX_LINE));
        char *line = g_strstrip(
            whole + (g_str_has_prefix(whole, byte_order_mark) ? strlen(byte_order_mark) : 0));
        const char *trouble = memchr(at, 0, length) ? "it is not UTF-8 text"
                              : length > MAX_LINE   ? "it exceeds the limit of 4 MB"
                              : *line               ? add_line(profile, line)
                                                    : NULL;
        if (trouble && !profile->store.open.tallies[TALLY_STACKS])
            return error_set(error,
                             "%s is not perf.data, pprof or folded stacks; as for line %zu, %s",
                             named->path, number, trouble);
        if (trouble)
            return error_set(error, "cannot read line %zu of %s: %s", number, named->path, trouble);
        at += length + 1 + (at + length + 1 < end && at[length] == '\r' && at[length + 1] == '\n');
    }
    store_seal(&profile->store, SECOND);
    return store_slice(&profile->store, 0)->tallies[TALLY_STACKS] ||
           error_set(error, "%s has no stacks in it", named->path);
}

struct source *folded_open(const char *path, GBytes *contents)
{
    struct named_source *named = g_new(struct named_source, 1);
    named_source_init(named, path, contents);
    kinds_add(&named->kinds, "samples", &(struct perf_event_attr){.type = PERF_TYPE_MAX}, NULL);
    named->source.fill = fill;
    named->source.is_timeless = named->source.roots_are_threads = true;
    return named_source_ready(named);
}
