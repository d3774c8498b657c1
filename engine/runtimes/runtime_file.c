#include "engine/runtimes/runtime_file.h"

void runtime_file_free(void *pointer)
{
    struct runtime_file *file = pointer;
    if (file->build)
        file->type->free_build(file->build);
    elf_file_free(file->elf);
    g_free(file);
}

static void load_walker(struct job *job)
{
    struct runtime_file *file = (struct runtime_file *)job;
    struct source *source = file->runtimes->source;
    file->has_loaded_walker = source->load_walker(source, file->type->walker, &file->error);
}

static void finish_loading(struct job *job)
{
    struct runtime_file *file = (struct runtime_file *)job;
    struct runtimes *runtimes = file->runtimes;
    file->walker = file->has_loaded_walker ? WALKER_LOADED : WALKER_REFUSED;
    if (runtimes->is_stopping)
        return;
    /* The sampler finds some threads by their stacks. */
    if (!file->has_loaded_walker)
        runtimes->source->want_stack_tops(runtimes->source);
    file->on_progress(runtimes);
}

static void examine(struct job *job)
{
    struct runtime_file *file = (struct runtime_file *)job;
    enum name_failure failure;
    file->elf = origin_open(&file->module->origin, &file->process_ref, &failure);
    if (file->elf && file->elf->header.e_machine == OWN_MACHINE && file->elf->is_64_bit)
        file->build = file->type->examine(file->elf, &file->error);
    elf_file_detach(file->elf);
}

static void finish_examining(struct job *job)
{
    struct runtime_file *file = (struct runtime_file *)job;
    struct runtimes *runtimes = file->runtimes;
    struct source *source = runtimes->source;
    file->state = file->elf ? FILE_EXAMINED : FILE_UNTOUCHED;
    if (!file->build || runtimes->is_stopping)
        return;
    stacks_set_machinery(runtimes->stacks, file->module, file->type->is_machinery);
    if (file->type->walker && source->load_walker) {
        file->walker = WALKER_LOADING;
        file->job = (struct job){load_walker, finish_loading};
        worker_submit(runtimes->worker, &file->job);
    } else if (file->type->reads_stacks && source->want_stack_tops) {
        source->want_stack_tops(source);
    }
    file->on_progress(runtimes);
}

bool runtime_file_examine(struct runtime_file *file, const struct thread *thread,
                          const struct mapping *mapping)
{
    if (file->state != FILE_UNTOUCHED || file->tried_by >= thread->process->serial)
        return false;
    file->state = FILE_EXAMINING;
    file->tried_by = thread->process->serial;
    file->process_ref = thread_process_ref(thread, mapping);
    file->job = (struct job){examine, finish_examining};
    worker_submit(file->runtimes->worker, &file->job);
    return true;
}

/* The mapping may start anywhere in its segment, and up to a page before it. */
bool runtime_file_bias(const struct runtime_file *file, const struct mapping *mapping,
                       bool takes_part, uint64_t *bias)
{
    const struct elf_file *elf = file->elf;
    for (size_t i = 0; i < elf->segment_count; i++) {
        const Elf64_Phdr *segment = &elf->segments[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            segment->p_offset < mapping->offset + (mapping->end - mapping->start) &&
            mapping->offset < segment->p_offset + segment->p_filesz) {
            *bias = mapping->start - mapping->offset + segment->p_offset - segment->p_vaddr;
            return takes_part || mapping->end - mapping->start >= segment->p_filesz;
        }
    }
    return false;
}
