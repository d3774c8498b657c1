#include "engine/model/code.h"

#include "engine/base/table.h"

void frame_line_release(struct frame_line *line)
{
    text_unref(line->inlined);
    text_unref(line->srcline);
    text_unref(line->srcfile);
    text_unref(line->path);
}

struct code *code_ref(struct code *code)
{
    if (code)
        atomic_fetch_add(&code->references, 1);
    return code;
}

/* The count is sequentially consistent, so the last holder frees the code after all others' reads.
 */
void code_unref(struct code *code)
{
    if (!code || atomic_fetch_sub(&code->references, 1) > 1)
        return;
    for (struct instruction *at = code->instructions; at < code->instructions + code->count; at++) {
        text_unref(at->text);
        text_unref(at->callee);
        text_unref(at->source);
        frame_line_release(&at->line);
    }
    g_clear_pointer(&code->source, g_ptr_array_unref);
    text_unref(code->dso);
    text_unref(code->symbol);
    text_unref(code->caveat);
    g_free(code);
}

struct frame_line frame_line_at(const char *path, int number)
{
    g_autofree char *name = g_path_get_basename(path);
    struct frame_line line = {.srcline = text_format("%s:%d", name, number),
                              .srcfile = text_new(name),
                              .path = text_new(path),
                              .number = number};
    line.id = hash_pair(line.path->id, (uint64_t)number);
    return line;
}
