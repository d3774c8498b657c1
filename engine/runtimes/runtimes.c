#include "engine/runtimes/runtimes.h"

#include <assert.h>
#include <fnmatch.h>

#include "engine/base/clock.h"
#include "engine/model/timing.h"
#include "engine/runtimes/runtime_file.h"

#define EXAMINING_PATIENCE (250 * MILLISECOND)
#define LOADING_PATIENCE (2 * SECOND)
#define IDLE_MEMORY_LIFE (3 * SECOND)

enum { MOST_CANDIDATES = 8, MOST_KEPT_FILES = 32 };

struct candidate {
    struct runtime_file *file;
    struct mapping mapping;
};

static void free_runtime(void *pointer)
{
    struct runtime *runtime = pointer;
    if (runtime->instance)
        runtime->type->detach(runtime->instance);
    memory_cache_destroy(&runtime->memory);
    g_array_unref(runtime->candidates);
    g_free(runtime);
}

void runtimes_init(struct runtimes *runtimes, struct stacks *stacks, struct tasks *tasks)
{
    *runtimes = (struct runtimes){.stacks = stacks,
                                  .tasks = tasks,
                                  .files = g_ptr_array_new_with_free_func(runtime_file_free),
                                  .processes = g_ptr_array_new_with_free_func(free_runtime)};
    runtimes->done.bell = -1;
}

void runtimes_follow(struct runtimes *runtimes, struct source *source)
{
    assert(source->is_live && !runtimes->source);
    runtimes->source = source;
    mailbox_init(&runtimes->done);
    runtimes->worker = worker_new("viewer-runtime", &runtimes->done);
    memory_reader_init(&runtimes->reader);
}

static bool is_loading(const struct runtimes *runtimes)
{
    for (size_t i = 0; i < runtimes->files->len; i++)
        if (((const struct runtime_file *)runtimes->files->pdata[i])->walker == WALKER_LOADING)
            return true;
    return false;
}

bool runtimes_destroy(struct runtimes *runtimes)
{
    runtimes->is_stopping = true;
    if (runtimes->source) {
        /* On a busy machine loading is slow, but it is not stuck. */
        uint64_t deadline = clock_now() + LOADING_PATIENCE;
        while (is_loading(runtimes) && jobs_finish_next(&runtimes->done, deadline)) {
        }
        if (!worker_stop(runtimes->worker))
            return false;
        jobs_finish(&runtimes->done);
        mailbox_destroy(&runtimes->done, NULL);
    }
    g_ptr_array_unref(runtimes->processes);
    g_ptr_array_unref(runtimes->files);
    g_free(runtimes->walk);
    return !runtimes->source || memory_reader_destroy(&runtimes->reader);
}

static bool lives(const struct runtimes *runtimes, const struct runtime *runtime)
{
    return tasks_process_lives(runtimes->tasks, runtime->pid, runtime->process_serial);
}

static void start_walks(struct runtimes *runtimes, struct runtime *runtime)
{
    if (!runtime->type || runtime->file->walker != WALKER_LOADED || runtime->is_walked)
        return;
    runtimes->source->set_walker(runtimes->source, runtime->pid, runtime->type->walker,
                                 &runtime->settings);
    runtime->is_walked = true;
}

/*
 * Takes the first of the candidates that is known to hold a runtime. One that has only a part of
 * the code may be a second mapping, as of V8's builtins, so it must wait for a sample.
 */
static void attach(struct runtimes *runtimes, struct runtime *runtime, bool takes_part)
{
    for (size_t i = 0; !runtime->type && i < runtime->candidates->len; i++) {
        const struct candidate *candidate =
            &g_array_index(runtime->candidates, struct candidate, i);
        struct runtime_file *file = candidate->file;
        uint64_t bias;
        if (file->state != FILE_EXAMINED || !file->build ||
            !runtime_file_bias(file, &candidate->mapping, takes_part, &bias))
            continue;
        runtime->type = file->type;
        runtime->file = file;
        runtime->mapping = candidate->mapping;
        /* A child's first walks are made with its parent's settings, so their tags are equal. */
        runtime->settings.tag = (uint32_t)hash_pair(file->module->id, bias);
        runtime->instance = file->type->attach(file->build, bias, &runtime->settings);
    }
    start_walks(runtimes, runtime);
}

static void attach_all(struct runtimes *runtimes)
{
    for (size_t i = 0; i < runtimes->processes->len; i++)
        if (lives(runtimes, runtimes->processes->pdata[i]))
            attach(runtimes, runtimes->processes->pdata[i], false);
}

static const struct runtime_type *type_named(const char *file_name)
{
    for (const struct runtime_type *const *type = runtime_types; *type; type++)
        for (const char *const *pattern = (*type)->file_names; *pattern; pattern++)
            if (**pattern == *file_name && fnmatch(*pattern, file_name, 0) == 0)
                return *type;
    return NULL;
}

const struct walker *runtimes_walker_for(const char *file_name)
{
    const struct runtime_type *type = type_named(file_name);
    return type ? type->walker : NULL;
}

static struct runtime_file *find_file(const struct runtimes *runtimes, const struct module *module)
{
    for (size_t i = 0; i < runtimes->files->len; i++)
        if (((struct runtime_file *)runtimes->files->pdata[i])->module == module)
            return runtimes->files->pdata[i];
    return NULL;
}

static struct runtime_file *add_file(struct runtimes *runtimes, struct module *module,
                                     const struct runtime_type *type)
{
    struct runtime_file *file = g_new(struct runtime_file, 1);
    *file = (struct runtime_file){
        .runtimes = runtimes, .on_progress = attach_all, .type = type, .module = module};
    g_ptr_array_add(runtimes->files, file);
    return file;
}

static struct runtime *runtime_of(struct runtimes *runtimes, struct process *process)
{
    if (!process->runtime) {
        struct runtime *runtime = process->runtime = g_new0(struct runtime, 1);
        runtime->pid = process->pid;
        runtime->process_serial = process->serial;
        runtime->candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
        memory_cache_init(&runtime->memory, &runtimes->reader, process->pid);
        g_ptr_array_add(runtimes->processes, runtime);
    }
    return process->runtime;
}

uint32_t runtimes_module_for(const struct runtimes *runtimes, const struct process *process,
                             uint32_t module)
{
    const struct origin *origin = &modules_at(runtimes->stacks->modules, module)->origin;
    const GArray *candidates = process->runtime ? process->runtime->candidates : NULL;
    for (size_t i = 0; candidates && origin->inode && i < candidates->len; i++) {
        const struct module *known = g_array_index(candidates, struct candidate, i).file->module;
        if (known->origin.inode == origin->inode && g_str_equal(known->origin.path, origin->path))
            return known->id;
    }
    return module;
}

static void add_candidate(struct runtimes *runtimes, struct process *process,
                          struct candidate candidate)
{
    struct runtime *runtime = runtime_of(runtimes, process);
    if (!runtime->type && runtime->candidates->len < MOST_CANDIDATES)
        g_array_append_val(runtime->candidates, candidate);
    attach(runtimes, runtime, false);
}

void runtimes_note_mapping(struct runtimes *runtimes, const struct thread *thread,
                           const struct mapping *mapping)
{
    if (!runtimes->source)
        return;
    struct module *module = modules_at(runtimes->stacks->modules, mapping->module);
    struct runtime_file *file = find_file(runtimes, module);
    const struct runtime_type *type = file ? file->type : type_named(module->name->chars);
    if (!type)
        return;
    file = file ?: add_file(runtimes, module, type);
    /* Most machines have an idle interpreter somewhere, which is not worth loading a walker for. */
    if (!runtimes->source->is_whole_machine)
        runtime_file_examine(file, thread, mapping);
    add_candidate(runtimes, thread->process, (struct candidate){file, *mapping});
}

static const struct runtime_type *type_with_function(const char *symbol)
{
    for (const struct runtime_type *const *type = runtime_types; *type; type++)
        if ((*type)->telltale && g_str_has_prefix(symbol, (*type)->telltale))
            return *type;
    return NULL;
}

void runtimes_note_name(struct runtimes *runtimes, struct module *module, const char *symbol)
{
    const struct runtime_type *type = runtimes->source ? type_with_function(symbol) : NULL;
    if (!type || runtimes->is_stopping || find_file(runtimes, module))
        return;
    struct runtime_file *file = add_file(runtimes, module, type);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, runtimes->tasks->processes);
    for (struct process *process; g_hash_table_iter_next(&iterator, NULL, (void **)&process);) {
        const struct mapping *mapping = maps_find_module(process->maps, module->id);
        if (mapping)
            add_candidate(runtimes, process, (struct candidate){file, *mapping});
    }
}

void runtimes_note_fork(struct runtimes *runtimes, const struct runtime *parent,
                        struct process *child)
{
    if (child->runtime)
        return;
    const GArray *candidates = parent->candidates;
    struct runtime *runtime = runtime_of(runtimes, child);
    g_array_append_vals(runtime->candidates, candidates->data, candidates->len);
    attach(runtimes, runtime, false);
}

void runtimes_note_walk(struct runtimes *runtimes, const struct walk_record *walk)
{
    assert(walk->head.size >= sizeof *walk + walk->count * sizeof *walk->words);
    if (!runtimes->walk)
        runtimes->walk = g_malloc(RECORD_MAX_SIZE);
    memcpy(runtimes->walk, walk, walk->head.size);
}

static void await_examining(struct runtimes *runtimes, const struct thread *thread)
{
    const GArray *candidates = thread->process->runtime->candidates;
    for (size_t i = 0; i < candidates->len; i++) {
        const struct candidate *candidate = &g_array_index(candidates, struct candidate, i);
        struct runtime_file *file = candidate->file;
        bool waits = runtime_file_examine(file, thread, &candidate->mapping) || !file->has_samples;
        file->has_samples = true;
        uint64_t deadline = waits ? clock_now() + EXAMINING_PATIENCE : 0;
        while (waits && file->state == FILE_EXAMINING &&
               jobs_finish_next(&runtimes->done, deadline)) {
        }
    }
}

/* A process that has ended is given the benefit of the doubt, since its names may be known. */
static bool is_readable(struct runtimes *runtimes, struct runtime *runtime, struct memory *memory)
{
    if (!runtime->is_known_readable && !runtime->memory.is_refused) {
        memory_u8(memory, runtime->mapping.start);
        runtime->is_known_readable = !runtime->memory.is_refused;
    }
    if (runtime->memory.is_refused && !runtimes->refused_type) {
        runtimes->refused_type = runtime->type;
        runtimes->refused_pid = runtime->pid;
    }
    return !runtime->memory.is_refused;
}

/* Whether its stack was read while the thread slept, by a scan or a sweep. */
static bool is_of_sleeper(const struct record *record)
{
    if (record->type != RECORD_TIMING)
        return record->type == RECORD_SLEEPER;
    const struct timing_header *header = (const void *)((const struct sample_record *)record + 1);
    return header->message == MESSAGE_SITE;
}

struct runtime *runtimes_prepare(struct runtimes *runtimes, const struct thread *thread,
                                 const struct record *record, struct runtime_sample *sample)
{
    struct runtime *runtime = thread->process->runtime;
    if (!runtime->type)
        await_examining(runtimes, thread);
    if (!runtime->type)
        attach(runtimes, runtime, true);
    if (!runtime->type)
        return NULL;
    runtime->file->has_samples = true;
    bool was_found_asleep = is_of_sleeper(record);
    uint64_t time = was_found_asleep ? clock_now() : record->time;
    *sample = (struct runtime_sample){
        .memory = memory_cache_for(&runtime->memory, record->tid, time),
        .maps = thread->process->maps,
        .time = time,
        .memory_time = &runtime->memory.refreshed_at,
        .pid = record->pid,
        .tid = record->tid,
        .is_off_cpu = record->type != RECORD_SAMPLE,
        .was_found_asleep = was_found_asleep,
    };
    const struct walk_record *walk = runtimes->walk;
    if (walk && walk->head.size && walk->head.tid == record->tid &&
        walk->tag == runtime->settings.tag) {
        sample->walk = walk->words;
        sample->walk_count = walk->count;
    }
    if (!is_readable(runtimes, runtime, sample->memory))
        return NULL;
    if (runtime->file->walker == WALKER_REFUSED && runtime->type->run_walker &&
        !runtime->needs_sampler) {
        runtime->needs_sampler = runtime->file->is_approximated = true;
        runtimes->source->want_approximation(runtimes->source);
    }
    return runtime;
}

void runtimes_advance(struct runtimes *runtimes, uint64_t time)
{
    for (unsigned i = runtimes->processes->len; i-- > 0;) {
        struct runtime *runtime = runtimes->processes->pdata[i];
        if (lives(runtimes, runtime)) {
            memory_cache_expire(&runtime->memory, clock_span(IDLE_MEMORY_LIFE, time));
            continue;
        }
        const struct process *heir = tasks_find_process(runtimes->tasks, runtime->pid);
        if (runtime->is_walked && !(heir && heir->runtime && heir->runtime->is_walked))
            runtimes->source->set_walker(runtimes->source, runtime->pid, NULL, NULL);
        g_ptr_array_remove_index_fast(runtimes->processes, i);
    }
}

void runtimes_sweep(struct runtimes *runtimes, bool *mapped_modules)
{
    for (size_t i = 0; i < runtimes->processes->len; i++) {
        const GArray *candidates = ((struct runtime *)runtimes->processes->pdata[i])->candidates;
        for (size_t j = 0; j < candidates->len; j++)
            mapped_modules[g_array_index(candidates, struct candidate, j).file->module->id] = true;
    }
    /* A build is kept, so that programs which come and go do not have it examined each time. */
    for (unsigned i = runtimes->files->len; i-- > 0;) {
        const struct runtime_file *file = runtimes->files->pdata[i];
        bool is_busy = file->state == FILE_EXAMINING || file->walker == WALKER_LOADING;
        if (is_busy || (file->build && runtimes->files->len <= MOST_KEPT_FILES))
            mapped_modules[file->module->id] = true;
        if (!mapped_modules[file->module->id])
            g_ptr_array_remove_index_fast(runtimes->files, i);
    }
}
