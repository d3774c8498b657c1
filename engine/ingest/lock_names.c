#include "engine/ingest/lock_names.h"

#include <inttypes.h>

#include "engine/ingest/ingest.h"
#include "symbols/binary.h"

struct lock_job {
    struct load_job load_job;
    struct objects *objects;
    uint64_t id, address;
    struct text *address_name;
    struct mapping code; /* the nearest below the lock */
    struct text *name;   /* or NULL */
};

/* Only code's mappings are known, but a file's data is always as far from its code as it says. */
static void find_variable(struct load_job *load_job, struct resolver *resolver)
{
    struct lock_job *job = (struct lock_job *)load_job;
    struct binary *binary = resolver_binary(resolver);
    uint64_t start, offset;
    if (!binary || !elf_file_mapped_address(binary_file(binary), job->code.offset,
                                            job->code.end - job->code.start, &start))
        return;
    g_autofree char *name =
        binary_find_variable(binary, start + (job->address - job->code.start), &offset);
    if (name)
        job->name = offset ? text_format("%s+0x%" PRIx64, name, offset) : text_new(name);
}

static void apply_name(struct load_job *load_job, bool module_lives)
{
    struct lock_job *job = (struct lock_job *)load_job;
    if (job->name && module_lives)
        objects_rename(job->objects, job->id, job->address_name, job->name);
    text_unref(job->name);
    text_unref(job->address_name);
}

void lock_look_up(struct ingest *ingest, const struct object *lock)
{
    struct profile *profile = &ingest->profile;
    const struct thread *thread =
        g_hash_table_lookup(profile->tasks.threads, GINT_TO_POINTER(lock->tid));
    if (!thread || thread->process->serial != lock->process_serial)
        return;
    const struct mapping *code = maps_find_below(thread->process->maps, lock->address);
    struct module *module = code ? modules_at(&profile->modules, code->module) : NULL;
    if (!module || module->kind != CODE_USER || lock->address - code->start > UINT32_MAX)
        return;
    module->process_ref = thread_process_ref(thread, code);
    struct lock_job *job = g_new(struct lock_job, 1);
    *job = (struct lock_job){.load_job = {.work = find_variable, .apply = apply_name},
                             .objects = &ingest->objects,
                             .id = lock->id,
                             .address = lock->address,
                             .address_name = text_ref(lock->name),
                             .code = *code};
    loader_send(&ingest->loader, module, &job->load_job);
}
