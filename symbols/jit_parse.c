#include "symbols/cursor.h"
#include "symbols/jit_file.h"

enum { MAX_NAME = 4096, CODE_LOAD = 0, CODE_MOVE = 1, RECORD_HEADER = 16 };

/* "START SIZE NAME", both numbers in hex. */
static void parse_line(char *line, uint64_t time, jit_visitor *visit, void *context)
{
    char *after_start, *after_size;
    struct jit_entry entry = {.start = g_ascii_strtoull(line, &after_start, 16), .time = time};
    entry.size = g_ascii_strtoull(after_start, &after_size, 16);
    if (after_start == line || after_size == after_start || !g_ascii_isspace(*after_size))
        return;
    entry.name = g_strstrip(after_size);
    if (*entry.name)
        visit(context, &entry);
}

size_t jit_parse_map(const char *data, size_t size, uint64_t time, jit_visitor *visit,
                     void *context)
{
    const char *at = data;
    for (const char *end; (end = memchr(at, '\n', size - (size_t)(at - data))); at = end + 1) {
        char line[MAX_NAME];
        *(char *)mempcpy(line, at, MIN((size_t)(end - at), sizeof line - 1)) = '\0';
        parse_line(line, time, visit, context);
    }
    return (size_t)(at - data);
}

static void parse_code(struct cursor in, uint32_t kind, uint64_t time, jit_visitor *visit,
                       void *context)
{
    struct jit_entry entry = {.time = time};
    char name[MAX_NAME];
    *name = '\0';
    cursor_take(&in, 16); /* pid, tid and vma */
    if (kind == CODE_MOVE)
        entry.moved_from = cursor_u64(&in);
    entry.start = cursor_u64(&in);
    entry.size = cursor_u64(&in);
    cursor_u64(&in); /* its index */
    if (kind == CODE_LOAD) {
        g_strlcpy(name, cursor_string(&in), sizeof name);
        entry.name = name;
    }
    if (!in.failed && (*name || entry.moved_from))
        visit(context, &entry);
}

size_t jit_parse_dump(const char *data, size_t size, jit_visitor *visit, void *context)
{
    size_t used = 0;
    for (;;) {
        struct cursor in = cursor_over(data + used, size - used);
        uint32_t kind = cursor_u32(&in), length = cursor_u32(&in);
        uint64_t time = cursor_u64(&in);
        if (!in.failed && length < RECORD_HEADER)
            return SIZE_MAX;
        if (in.failed || length > size - used)
            return used;
        in.left = length - RECORD_HEADER;
        if (kind == CODE_LOAD || kind == CODE_MOVE)
            parse_code(in, kind, time, visit, context);
        used += length;
    }
}
