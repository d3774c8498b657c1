#include "engine/runtimes/v8/v8.h"

#include <string.h>
#include <v8.bpf.h>

#include "engine/runtimes/v8/build.h"
#include "engine/runtimes/v8/frames.h"

/* Parts of the names of the garbage collector's classes and functions. */
static const char *const collector_words[] = {
    "Scaveng",
    "Marking",
    "MarkCompact",
    "MarkSweep",
    "Sweep",
    "Evacuat",
    "Garbage",
    "GCTracer",
    "Ephemeron",
    "RememberedSet",
    "Worklist",
    "PointersUpdat",
    "RecordMigrated",
    "BodyDescriptor",
    "RootVisitor",
    "Heap::Iterate",
    "Heap::Update",
    "Heap::Process",
    "GlobalHandles::Iterate",
    "TracedHandles::",
    "LiveObject",
    "SemiSpace::",
    "MemoryAllocator",
    "StringTableCleaner",
    "Pretenuring",
    "IterateObjectCache",
    "Frame::Iterate",
};

static bool is_machinery(const char *symbol)
{
    /* In a stripped file, most of the time without a symbol is that of the builtins. */
    if (!symbol || g_str_has_prefix(symbol, "Builtins_"))
        return true;
    /* The name of a template's function may start with its type, and arguments may be V8's. */
    const char *own = symbol + strcspn(symbol, " <(");
    own = *own == ' ' ? own + 1 : symbol;
    if (!g_str_has_prefix(own, "v8::") && !g_str_has_prefix(own, "unibrow::"))
        return false;
    if (g_str_has_prefix(own, "v8::platform::") || g_str_has_prefix(own, "v8::base::"))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(collector_words); i++)
        if (strstr(own, collector_words[i]))
            return false;
    return true;
}

static const char *const file_names[] = {"node",        "nodejs",      "node[0-9]*",
                                         "node-[0-9]*", "libnode.so*", NULL};

const struct runtime_type v8_runtime = {
    .name = "JavaScript",
    .file_names = file_names,
    .telltale = "Builtins_",
    .walker = &v8_walker,
    .reads_stacks = true,
    .generates_code = true,
    .is_machinery = is_machinery,
    .examine = v8_examine,
    .free_build = g_free,
    .attach = v8_attach,
    .detach = v8_detach,
    .list_frames = v8_list_frames,
};
