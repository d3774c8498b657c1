#include "engine/query/wants.h"

void wants_add_lines(struct wants *wants, const struct profile *profile, uint32_t frame)
{
    assert(frame && frame < profile->stacks.frames.limit);
    if (!wants->lines) {
        wants->lines = g_array_new(FALSE, FALSE, sizeof frame);
        wants->has_line_wanted = g_new0(bool, profile->stacks.frames.limit);
    }
    if (!wants->has_line_wanted[frame])
        g_array_append_val(wants->lines, frame);
    wants->has_line_wanted[frame] = true;
}

void wants_add_identity(struct wants *wants, struct identity *identity)
{
    if (!wants->identities)
        wants->identities = g_ptr_array_new();
    g_ptr_array_add(wants->identities, identity);
}

void wants_destroy(struct wants *wants)
{
    g_clear_pointer(&wants->identities, g_ptr_array_unref);
    g_clear_pointer(&wants->lines, g_array_unref);
    g_free(wants->has_line_wanted);
}
