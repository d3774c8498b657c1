#include "engine/names/loader.h"

#include "engine/profile/notes.h"

struct question {
    uint64_t offset;
    struct naming naming;
    struct frame_lines *lines;
};

struct frames_errand {
    struct errand errand;
    size_t count;
    struct question questions[];
};

struct discard_job {
    struct job job;
    struct resolver *resolver;
    GPtrArray *modules;
};

void loader_init(struct loader *loader, struct stacks *stacks, const char *kallsyms_path)
{
    *loader = (struct loader){.stacks = stacks, .resolver = resolver_new(kallsyms_path)};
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
    resolver_free(loader->resolver);
    mailbox_destroy(&loader->done, NULL);
    return true;
}

static void run_errand(struct job *job)
{
    struct errand *errand = (struct errand *)job;
    struct resolver *resolver = errand->loader->resolver;
    if (atomic_load(&errand->loader->stopping))
        return;
    const struct binary *binary = resolver_select(resolver, &errand->visit);
    if ((errand->opened = binary != NULL))
        errand->build_id = binary_file(binary)->build_id;
    errand->work(errand, resolver);
    errand->lacks_split_unit = binary && binary_lacks_split_unit(binary);
    errand->wants_debug_file &= binary && !binary_has_all_debug_files(binary);
}

static void finish_errand(struct job *job)
{
    struct errand *errand = (struct errand *)job;
    struct loader *loader = errand->loader;
    struct module *module = errand->visit.module;
    bool lives = !atomic_load(&loader->stopping) &&
                 modules_at(loader->stacks->modules, module->id) == module;
    errand->apply(errand, lives);
    /* A later process can lead to a file that an earlier one could not. */
    if (lives && errand->opened && module->was_missing)
        stacks_rename(loader->stacks, module);
    module->was_opened = errand->opened;
    module->was_missing = !errand->opened;
    if (lives && errand->wants_debug_file)
        downloads_start(loader->downloads, module, &errand->build_id);
    if (errand->lacks_split_unit && !loader->lacks_split_dwarf)
        loader->lacks_split_dwarf = text_ref(module->name);
    loader->errands--;
    g_free(errand);
}

void loader_send(struct loader *loader, struct module *module, struct errand *errand)
{
    errand->job = (struct job){run_errand, finish_errand};
    errand->loader = loader;
    errand->visit =
        (struct visit){module, module->witness, downloads_paths(module), loader->kernel_changes};
    loader->errands++;
    worker_submit(loader->worker, &errand->job);
}

static int by_offset(const void *a, const void *b)
{
    return COMPARE(((const struct question *)a)->offset, ((const struct question *)b)->offset);
}

/* In address order, so that the frames of one function share one lookup. */
static void find_names(struct errand *errand, struct resolver *resolver)
{
    struct frames_errand *frames = (struct frames_errand *)errand;
    qsort(frames->questions, frames->count, sizeof *frames->questions, by_offset);
    for (struct question *question = frames->questions;
         question < frames->questions + frames->count; question++) {
        question->naming = resolver_name(resolver, question->offset);
        errand->wants_debug_file |= question->naming.gap == GAP_STRIPPED;
    }
}

static void find_lines(struct errand *errand, struct resolver *resolver)
{
    struct frames_errand *frames = (struct frames_errand *)errand;
    for (size_t i = 0; i < frames->count; i++)
        frames->questions[i].lines = resolver_lines(resolver, frames->questions[i].offset);
    errand->wants_debug_file = true;
}

static void apply_answers(struct errand *errand, bool module_lives)
{
    struct frames_errand *frames = (struct frames_errand *)errand;
    struct stacks *stacks = errand->loader->stacks;
    for (struct question *question = frames->questions;
         question < frames->questions + frames->count; question++) {
        /* The frame may have been swept meanwhile, or have another id. */
        struct frame_key key = {question->offset, errand->visit.module->id};
        uint32_t id = module_lives ? table_find(&stacks->frames, &key, FRAME_KEY_SIZE) : 0;
        struct frame *frame = stacks_frame(stacks, id);
        if (!id) {
            naming_release(&question->naming);
            frame_lines_free(question->lines);
        } else if (errand->work == find_names) {
            frame_set_naming(frame, question->naming);
            frame->named = true;
        } else {
            frame_lines_free(frame->lines);
            frame->lines = question->lines;
        }
    }
}

static void ask_about(struct loader *loader, struct module *module, GArray **waiting,
                      void (*work)(struct errand *, struct resolver *))
{
    g_autoptr(GArray) ids = g_steal_pointer(waiting);
    if (!ids)
        return;
    struct frames_errand *frames = g_malloc(sizeof *frames + ids->len * sizeof *frames->questions);
    *frames = (struct frames_errand){{.work = work, .apply = apply_answers}, 0};
    for (size_t i = 0; i < ids->len; i++) {
        uint32_t id = g_array_index(ids, uint32_t, i);
        if (id)
            frames->questions[frames->count++] =
                (struct question){.offset = stacks_frame(loader->stacks, id)->offset};
    }
    loader_send(loader, module, &frames->errand);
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
        ask_about(loader, module, &module->unlined, find_lines);
        if (module->unnamed && !module->jit)
            waiting->pdata[kept++] = module;
    }
    g_ptr_array_set_size(waiting, (int)kept);
}

void loader_add_notes(const struct loader *loader, GArray *notes)
{
    if (loader->lacks_split_dwarf)
        notes_add(
            notes, text_new("no .dwo"),
            text_format("inlined functions are missing from %s: its split DWARF was not found",
                        loader->lacks_split_dwarf->chars),
            "put its .dwo files, or a package named PROGRAM.dwp, beside it");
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
