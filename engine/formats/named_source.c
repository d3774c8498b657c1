#include "engine/formats/named_source.h"

void named_source_init(struct named_source *named, const char *path, GBytes *contents)
{
    *named = (struct named_source){.path = g_strdup(path),
                                   .name = g_path_get_basename(path),
                                   .contents = g_bytes_ref(contents)};
    named->source = (struct source){.host = "",
                                    .target = named->name,
                                    .is_recorded = true,
                                    .machine = OWN_MACHINE,
                                    .queue_size = 4096,
                                    .destroy = named_source_destroy};
    kinds_init(&named->kinds);
}

struct source *named_source_ready(struct named_source *named)
{
    source_set_kinds(&named->source, &named->kinds);
    return &named->source;
}

void named_source_destroy(struct source *source)
{
    struct named_source *named = (struct named_source *)source;
    g_clear_pointer(&named->contents, g_bytes_unref);
    kinds_destroy(&named->kinds);
    g_free(named->path);
    g_free(named->name);
    g_free(named);
}

bool named_source_blame(const struct named_source *named, struct error *error)
{
    return error_within(error, "cannot open %s", named->path);
}

struct spot named_call(struct stacks *stacks, struct spot caller, uint32_t frame)
{
    if (!caller.frame)
        return (struct spot){frame, 0};
    bool is_cut = !caller.callers &&
                  stacks_frame(stacks, caller.frame)->naming.symbol_id == stacks->cut_label->id;
    return (struct spot){frame,
                         is_cut ? STACK_CUT : stacks_push(stacks, caller.callers, caller.frame)};
}
