#include "engine/profile/loader.h"

#include "engine/base/worker.h"
#include "engine/profile/resolver.h"

struct loader {
    struct stacks *stacks;
    struct resolver *resolver; /* the worker's */
    struct worker *worker;
    struct mailbox done;
    size_t jobs;
    atomic_bool stopping;
};

struct question {
    uint64_t offset;
    uint32_t frame;
    struct naming answer;
};

struct naming_job {
    struct job job;
    struct loader *loader;
    struct module *module;
    struct witness witness;
    size_t count;
    struct question questions[];
};

struct discard_job {
    struct job job;
    struct loader *loader;
    GPtrArray *modules;
};

struct loader *loader_new(struct stacks *stacks, const char *kallsyms_path)
{
    struct loader *loader = g_new0(struct loader, 1);
    loader->stacks = stacks;
    loader->resolver = resolver_new(kallsyms_path);
    mailbox_init(&loader->done);
    loader->worker = worker_new("viewer-symbols", &loader->done);
    return loader;
}

bool loader_free(struct loader *loader)
{
    atomic_store(&loader->stopping, true);
    if (!worker_stop(loader->worker))
        return false;
    loader_collect(loader);
    resolver_free(loader->resolver);
    mailbox_destroy(&loader->done, NULL);
    g_free(loader);
    return true;
}

static int by_offset(const void *a, const void *b)
{
    uint64_t first = ((const struct question *)a)->offset,
             second = ((const struct question *)b)->offset;
    return (first > second) - (first < second);
}

/* In address order, so that the frames of one function share one lookup. */
static void name_frames(struct job *base)
{
    struct naming_job *job = (struct naming_job *)base;
    struct resolver *resolver = job->loader->resolver;
    if (atomic_load(&job->loader->stopping))
        return;
    qsort(job->questions, job->count, sizeof *job->questions, by_offset);
    resolver_select(resolver, job->module, &job->witness);
    for (size_t i = 0; i < job->count; i++)
        job->questions[i].answer = resolver_name(resolver, job->questions[i].offset);
}

static void apply_names(struct job *base)
{
    struct naming_job *job = (struct naming_job *)base;
    for (size_t i = 0; i < job->count && job->questions[i].answer.symbol; i++) {
        struct frame *frame = stacks_frame(job->loader->stacks, job->questions[i].frame);
        frame_set_naming(frame, job->questions[i].answer);
        frame->named = true;
    }
    job->loader->jobs--;
    g_free(job);
}

static void request_module(struct loader *loader, struct module *module)
{
    g_autoptr(GArray) frames = g_steal_pointer(&module->unnamed);
    struct naming_job *job = g_malloc(sizeof *job + frames->len * sizeof *job->questions);
    *job = (struct naming_job){
        {name_frames, apply_names}, loader, module, module->witness, frames->len};
    for (size_t i = 0; i < frames->len; i++) {
        uint32_t id = g_array_index(frames, uint32_t, i);
        job->questions[i] =
            (struct question){.offset = stacks_frame(loader->stacks, id)->offset, .frame = id};
    }
    loader->jobs++;
    worker_submit(loader->worker, &job->job);
}

void loader_request(struct loader *loader, bool with_kernel)
{
    GPtrArray *modules = loader->stacks->with_unnamed;
    struct module *kernel = modules_at(loader->stacks->modules, MODULE_KERNEL);
    for (size_t i = 0; i < modules->len; i++)
        if (modules->pdata[i] != kernel)
            request_module(loader, modules->pdata[i]);
    g_ptr_array_set_size(modules, 0);
    /* Last, because its list is slow to read. */
    if (with_kernel && kernel->unnamed)
        request_module(loader, kernel);
}

int loader_bell(const struct loader *loader)
{
    return loader->done.bell;
}

void loader_collect(struct loader *loader)
{
    jobs_finish(&loader->done);
}

bool loader_is_busy(const struct loader *loader)
{
    return loader->jobs > 0;
}

static void close_modules(struct job *base)
{
    struct discard_job *job = (struct discard_job *)base;
    for (size_t i = 0; i < job->modules->len; i++)
        resolver_forget(job->loader->resolver, job->modules->pdata[i]);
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
    *job = (struct discard_job){{close_modules, free_modules}, loader, modules};
    worker_submit(loader->worker, &job->job);
}
