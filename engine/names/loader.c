#include "engine/names/loader.h"

#include "engine/model/notes.h"
#include "symbols/helper.h"

struct frames_job {
    struct load_job load_job;
    struct naming *namings;     /* for each offset, once the work is done; or NULL, */
    struct frame_lines **lines; /* and likewise */
    size_t count;
    uint64_t offsets[];
};

struct start_job {
    struct job job;
    bool will_disassemble;
};

struct discard_job {
    struct job job;
    struct resolver *resolver;
    GPtrArray *modules;
};

void loader_init(struct loader *loader, struct stacks *stacks, const struct source *source)
{
    *loader = (struct loader){.stacks = stacks, .resolver = resolver_new(source)};
    mailbox_init(&loader->done);
    loader->worker = worker_new("viewer-symbols", &loader->done);
    loader->downloads = downloads_new(stacks, &loader->done);
}

bool loader_destroy(struct loader *loader)
{
    atomic_store(&loader->stopping, true);
    if (!downloads_stop(loader->downloads) || !worker_stop(loader->worker))
        return false;
    jobs_finish(&loader->done);
    downloads_free(loader->downloads);
    text_unref(loader->lacks_split_dwarf);
    helper_note_destroy(&loader->helper_note);
    resolver_free(loader->resolver);
    mailbox_destroy(&loader->done, NULL);
    return true;
}

static void start_helper(struct job *job)
{
    helper_start(((struct start_job *)job)->will_disassemble);
}

static void free_job(struct job *job)
{
    g_free(job);
}

void loader_prepare(struct loader *loader, bool will_disassemble)
{
    struct start_job *job = g_new(struct start_job, 1);
    *job = (struct start_job){{start_helper, free_job}, will_disassemble};
    worker_submit(loader->worker, &job->job);
}

static void run_load_job(struct job *job)
{
    struct load_job *load_job = (struct load_job *)job;
    struct resolver *resolver = load_job->loader->resolver;
    if (atomic_load(&load_job->loader->stopping))
        return;
    const struct binary *binary = resolver_select(resolver, &load_job->module_ref);
    if ((load_job->opened = binary != NULL))
        load_job->build_id = binary_file(binary)->build_id;
    load_job->work(load_job, resolver);
    const struct binary *read = resolver_binary(resolver);
    load_job->lacks_split_unit = read && binary_lacks_split_unit(read);
    load_job->trouble = read ? binary_trouble(read) : NULL;
    load_job->wants_debug_file &= binary && !binary_has_all_debug_files(binary);
}

static void finish_load_job(struct job *job)
{
    struct load_job *load_job = (struct load_job *)job;
    struct loader *loader = load_job->loader;
    struct module *module = load_job->module_ref.module;
    bool lives = !atomic_load(&loader->stopping) &&
                 modules_at(loader->stacks->modules, module->id) == module;
    load_job->apply(load_job, lives);
    /* A later process can lead to a file that an earlier one could not. */
    if (lives && load_job->opened && module->was_missing)
        stacks_rename(loader->stacks, module);
    module->was_opened = load_job->opened;
    module->was_missing = !load_job->opened;
    if (lives && load_job->wants_debug_file)
        downloads_start(loader->downloads, module, &load_job->build_id);
    if (load_job->lacks_split_unit && !loader->lacks_split_dwarf)
        loader->lacks_split_dwarf = text_ref(module->name);
    if (load_job->trouble)
        helper_note_keep(&loader->helper_note, load_job->trouble, module->name->chars,
                         "names or lines are missing");
    loader->load_jobs--;
    g_free(load_job);
}

void loader_send(struct loader *loader, struct module *module, struct load_job *load_job)
{
    load_job->job = (struct job){run_load_job, finish_load_job};
    load_job->loader = loader;
    load_job->module_ref = (struct module_ref){module, module->process_ref, downloads_paths(module),
                                               loader->kernel_changes};
    loader->load_jobs++;
    worker_submit(loader->worker, &load_job->job);
}

static int by_offset(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* In address order, so that the frames of one function share one lookup. */
static void find_names(struct load_job *load_job, struct resolver *resolver)
{
    struct frames_job *frames = (struct frames_job *)load_job;
    qsort(frames->offsets, frames->count, sizeof *frames->offsets, by_offset);
    frames->namings = g_new(struct naming, frames->count);
    resolver_name(resolver, frames->offsets, frames->count, frames->namings);
    for (size_t i = 0; i < frames->count; i++)
        load_job->wants_debug_file |= frames->namings[i].failure == NAME_STRIPPED;
}

static void find_lines(struct load_job *load_job, struct resolver *resolver)
{
    struct frames_job *frames = (struct frames_job *)load_job;
    frames->lines = g_new(struct frame_lines *, frames->count);
    resolver_lines(resolver, frames->offsets, frames->count, frames->lines);
    load_job->wants_debug_file = true;
}

static void find_owner(struct load_job *load_job, struct resolver *resolver G_GNUC_UNUSED)
{
    source_owner_find(&load_job->module_ref.module->owner, &load_job->module_ref.process_ref);
}

static void prefetch_frames(const struct frames_job *frames, size_t first)
{
    struct frame_key keys[TABLE_BATCH];
    size_t count = MIN(TABLE_BATCH, frames->count - first);
    for (size_t i = 0; i < count; i++)
        keys[i] =
            (struct frame_key){frames->offsets[first + i], frames->load_job.module_ref.module->id};
    table_prefetch(&frames->load_job.loader->stacks->frames, keys, FRAME_KEY_SIZE, sizeof *keys,
                   count);
}

/* NULL when it has been swept meanwhile. It may also have another id by now. Ask in order. */
static struct frame *frame_asked_about(const struct frames_job *frames, size_t index)
{
    if (index % TABLE_BATCH == 0)
        prefetch_frames(frames, index);
    struct stacks *stacks = frames->load_job.loader->stacks;
    struct frame_key key = {frames->offsets[index], frames->load_job.module_ref.module->id};
    uint32_t id = table_find(&stacks->frames, &key, FRAME_KEY_SIZE);
    return id ? stacks_frame(stacks, id) : NULL;
}

static void apply_answers(struct load_job *load_job, bool module_lives)
{
    const struct loader *loader = load_job->loader;
    struct frames_job *frames = (struct frames_job *)load_job;
    for (size_t i = 0; frames->namings && i < frames->count; i++) {
        struct frame *frame = module_lives ? frame_asked_about(frames, i) : NULL;
        if (frame)
            stacks_name_frame(loader->stacks, frame, frames->namings[i]);
        else
            naming_release(&frames->namings[i]);
        if (frame && loader->on_name)
            loader->on_name(loader->listener, load_job->module_ref.module,
                            frame->naming.symbol->chars);
    }
    for (size_t i = 0; frames->lines && i < frames->count; i++) {
        struct frame *frame = module_lives ? frame_asked_about(frames, i) : NULL;
        if (frame) {
            frame_lines_free(frame->lines);
            frame->lines = frames->lines[i];
        } else {
            frame_lines_free(frames->lines[i]);
        }
    }
    g_free(frames->namings);
    g_free(frames->lines);
}

static void ask_about(struct loader *loader, struct module *module, GArray **waiting,
                      void (*work)(struct load_job *, struct resolver *))
{
    g_autoptr(GArray) ids = g_steal_pointer(waiting);
    if (!ids)
        return;
    struct frames_job *frames = g_malloc(sizeof *frames + ids->len * sizeof *frames->offsets);
    *frames = (struct frames_job){.load_job = {.work = work, .apply = apply_answers}};
    for (size_t i = 0; i < ids->len; i++) {
        uint32_t id = g_array_index(ids, uint32_t, i);
        if (id)
            frames->offsets[frames->count++] = stacks_frame(loader->stacks, id)->offset;
    }
    loader_send(loader, module, &frames->load_job);
}

/* Names before lines, and the kernel's after the others', because its list is slow to read. */
void loader_request(struct loader *loader, bool all)
{
    GPtrArray *waiting = loader->stacks->waiting;
    size_t kept = 0;
    for (size_t i = 0; i < waiting->len; i++) {
        struct module *module = waiting->pdata[i];
        if (module->kind != CODE_KERNEL && !module->jit && (all || !module->was_opened))
            ask_about(loader, module, &module->unnamed, find_names);
    }
    for (size_t i = 0; i < waiting->len; i++) {
        struct module *module = waiting->pdata[i];
        if (all && !module->jit)
            ask_about(loader, module, &module->unnamed, find_names);
        ask_about(loader, module, &module->unlined,
                  module->kind == CODE_RUNTIME ? find_owner : find_lines);
        if (module->unnamed && !module->jit)
            waiting->pdata[kept++] = module;
    }
    g_ptr_array_set_size(waiting, (int)kept);
}

void loader_add_helper_note(const struct loader *loader, GArray *notes)
{
    helper_note_add(&loader->helper_note, "helper failed", notes);
}

void loader_add_notes(const struct loader *loader, GArray *notes)
{
    if (loader->lacks_split_dwarf)
        notes_add(
            notes, text_new("no .dwo"),
            text_format("inlined functions are missing from %s: its split DWARF was not found",
                        loader->lacks_split_dwarf->chars),
            "put its .dwo files, or a package named PROGRAM.dwp, beside it");
    loader_add_helper_note(loader, notes);
    downloads_add_notes(loader->downloads, notes);
}

static void close_modules(struct job *base)
{
    struct discard_job *job = (struct discard_job *)base;
    for (size_t i = 0; i < job->modules->len; i++)
        resolver_forget(job->resolver, job->modules->pdata[i]);
}

static void free_modules(struct job *base)
{
    struct discard_job *job = (struct discard_job *)base;
    g_ptr_array_set_free_func(job->modules, (GDestroyNotify)module_free);
    g_ptr_array_unref(job->modules);
    g_free(job);
}

void loader_discard(struct loader *loader, GPtrArray *modules)
{
    struct discard_job *job = g_new(struct discard_job, 1);
    *job = (struct discard_job){{close_modules, free_modules}, loader->resolver, modules};
    worker_submit(loader->worker, &job->job);
}
