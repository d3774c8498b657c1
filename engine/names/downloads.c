#include "engine/names/downloads.h"

#include "engine/base/worker.h"
#include "engine/model/notes.h"
#include "symbols/debuginfod.h"

struct fetch {
    struct job job;
    struct downloads *downloads;
    struct build_id id;
    struct text *name;
    struct download progress;
    char **paths; /* the worker's until `finished` */
    bool finished;
};

struct downloads {
    struct stacks *stacks;
    struct worker *worker;
    GHashTable *fetches; /* by build-id */
    GQueue unfinished;   /* given to the worker only once downloads are allowed */
    bool is_allowed, lacks_library, stopped;
};

static void fetch_free(void *pointer)
{
    struct fetch *fetch = pointer;
    text_unref(fetch->name);
    g_strfreev(fetch->paths);
    g_free(fetch);
}

struct downloads *downloads_new(struct stacks *stacks, struct mailbox *done)
{
    struct downloads *downloads = g_new(struct downloads, 1);
    *downloads = (struct downloads){
        stacks, worker_new("viewer-download", done),
        .fetches = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, fetch_free)};
    return downloads;
}

bool downloads_stop(struct downloads *downloads)
{
    downloads->stopped = true;
    for (const GList *link = downloads->unfinished.head; link; link = link->next)
        atomic_store(&((struct fetch *)link->data)->progress.cancelled, true);
    return worker_stop(downloads->worker);
}

void downloads_free(struct downloads *downloads)
{
    g_queue_clear(&downloads->unfinished);
    g_hash_table_unref(downloads->fetches);
    g_free(downloads);
}

const char *const *downloads_paths(const struct module *module)
{
    const struct fetch *fetch = module->fetch;
    return fetch && fetch->finished && fetch->paths && *fetch->paths
               ? (const char *const *)fetch->paths
               : NULL;
}

static void run_fetch(struct job *job)
{
    struct fetch *fetch = (struct fetch *)job;
    fetch->paths = debuginfod_fetch(&fetch->id, &fetch->progress);
}

static void finish_fetch(struct job *job)
{
    struct fetch *fetch = (struct fetch *)job;
    struct downloads *downloads = fetch->downloads;
    const struct modules *modules = downloads->stacks->modules;
    fetch->finished = true;
    downloads->lacks_library = !fetch->paths;
    g_queue_remove(&downloads->unfinished, fetch);
    for (uint32_t id = 1; !downloads->stopped && id < modules->table.limit; id++) {
        struct module *module = modules_at(modules, id);
        if (module && module->fetch == fetch && downloads_paths(module))
            stacks_rename(downloads->stacks, module);
    }
}

void downloads_start(struct downloads *downloads, struct module *module, const struct build_id *id)
{
    if (module->fetch || !id->size || !debuginfod_has_servers())
        return;
    g_autofree char *hex = build_id_hex(id);
    if ((module->fetch = g_hash_table_lookup(downloads->fetches, hex))) {
        if (downloads_paths(module))
            stacks_rename(downloads->stacks, module);
        return;
    }
    struct fetch *fetch = module->fetch = g_new(struct fetch, 1);
    *fetch =
        (struct fetch){{run_fetch, finish_fetch}, downloads, *id, .name = text_ref(module->name)};
    g_hash_table_insert(downloads->fetches, g_steal_pointer(&hex), fetch);
    g_queue_push_tail(&downloads->unfinished, fetch);
    if (downloads->is_allowed)
        worker_submit(downloads->worker, &fetch->job);
}

void downloads_allow(struct downloads *downloads)
{
    if (downloads->is_allowed)
        return;
    downloads->is_allowed = true;
    for (const GList *link = downloads->unfinished.head; link; link = link->next)
        worker_submit(downloads->worker, &((struct fetch *)link->data)->job);
}

bool downloads_are_busy(const struct downloads *downloads)
{
    return downloads->is_allowed && downloads->unfinished.length > 0;
}

void downloads_add_notes(const struct downloads *downloads, GArray *notes)
{
    if (downloads->is_allowed && !debuginfod_has_servers())
        notes_add(notes, text_new("no debuginfod"),
                  text_new("nothing is downloaded, because DEBUGINFOD_URLS names no server"),
                  "set it to your distribution's debuginfod server");
    if (downloads->lacks_library)
        notes_add(notes, text_new("no debuginfod"),
                  text_new("nothing is downloaded, because libdebuginfod cannot be loaded"),
                  "install libdebuginfod1");
    if (!downloads_are_busy(downloads))
        return;
    const struct fetch *fetch = downloads->unfinished.head->data;
    long done = atomic_load(&fetch->progress.done), total = atomic_load(&fetch->progress.total);
    long percent = total ? done * 100 / total : 0;
    notes_add(notes, text_format("downloading %ld%%", percent),
              text_format("downloading debug information for %s: %ld%%, and %u more to go",
                          fetch->name->chars, percent, downloads->unfinished.length - 1),
              "names and lines fill in as the files arrive");
    g_array_index(notes, struct note, notes->len - 1).is_progress = true;
}
