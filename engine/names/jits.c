#include "engine/names/jits.h"

#include "engine/base/clock.h"
#include "engine/names/runtimes.h"

#define READ_PATIENCE                                                                              \
    (50 * MILLISECOND) /* after this, samples go on with the names that are known */
#define READ_INTERVAL (20 * MILLISECOND)

struct jit {
    struct job job;
    struct jits *jits;
    struct module *module;
    uint64_t process_serial;
    struct origin dump; /* without a path until the process maps one */
    struct jit_table table;
    GArray *pending; /* entries from later than the samples have come, */
    size_t applied;  /* after this many */
    size_t tried;    /* how many of the module's unnamed frames the table has been asked about */
    uint64_t fresh_until, time;
    bool is_reading, follows_dump, is_last_read;

    /* The worker's, while it reads. */
    struct reading {
        struct jit_file *file;
        GStringChunk *names;
        struct jit_table first; /* a large backlog is indexed here, off the sample path */
        bool is_first;
        uint64_t backlog_until;
        GArray *entries;
        size_t total;
        bool found, was_busy;
    } reading;
};

static void collect(void *context, const struct jit_entry *entry)
{
    struct reading *reading = context;
    struct jit_entry kept = *entry;
    kept.name = reading->total++ < 4UL * MAX_JIT_FUNCTIONS
                    ? g_string_chunk_insert_const(reading->names, entry->name)
                    : NULL;
    if (reading->is_first && !reading->entries->len && entry->time <= reading->backlog_until)
        jit_table_add(&reading->first, &kept);
    else
        g_array_append_val(reading->entries, kept);
}

static void read_file(struct job *job)
{
    struct jit *jit = (struct jit *)job;
    struct reading *reading = &jit->reading;
    reading->found = jit_file_read(reading->file, collect, reading);
    /* A perf map tells only when its last line was written. A runtime that keeps writing uses an
     * address again only after the old code has long been dead, so earlier lines hold at once. */
    for (size_t i = 1; !jit->follows_dump && reading->was_busy && i < reading->entries->len; i++)
        g_array_index(reading->entries, struct jit_entry, i - 1).time = 0;
    reading->was_busy = reading->entries->len > 0;
}

static void apply_until(struct jit *jit, uint64_t time)
{
    const struct jit_entry *entries = (const void *)jit->pending->data;
    for (; jit->applied < jit->pending->len && entries[jit->applied].time <= time; jit->tried = 0)
        jit_table_add(&jit->table, &entries[jit->applied++]);
    if (jit->applied && jit->applied == jit->pending->len) {
        g_array_set_size(jit->pending, 0);
        jit->applied = 0;
    }
}

static void name_frames(struct jit *jit)
{
    struct stacks *stacks = jit->jits->stacks;
    struct module *module = jit->module;
    if (!module->unnamed)
        return;
    uint32_t *ids = (void *)module->unnamed->data;
    for (size_t i = jit->tried; i < module->unnamed->len; i++) {
        struct frame *frame = stacks_frame(stacks, ids[i]);
        if (frame->module != module->id)
            continue;
        struct naming naming = {.dso = text_ref(module->name), .address = frame->offset};
        const struct jit_entry *function =
            jit_table_function(&jit->table, frame->offset, &naming.address);
        naming.symbol = text_new(function ? function->name : "[unknown]");
        naming.gap = function ? GAP_NONE : GAP_GENERATED;
        naming.function = hash_words(
            (uint64_t[]){jit->process_serial, function ? function->start : 0, naming.symbol->id},
            3 * sizeof(uint64_t));
        frame_set_naming(frame, naming);
        frame->named = true;
        if (!function)
            ids[jit->tried++] = ids[i];
    }
    g_array_set_size(module->unnamed, (unsigned)jit->tried);
}

static void finish_read(struct job *job)
{
    struct jit *jit = (struct jit *)job;
    struct reading *reading = &jit->reading;
    if (reading->is_first) {
        jit_table_destroy(&jit->table);
        jit->table = reading->first;
        jit->tried = 0;
    }
    g_array_append_vals(jit->pending, reading->entries->data, reading->entries->len);
    g_array_set_size(reading->entries, 0);
    jit->is_reading = false;
    jit->jits->reads--;
    apply_until(jit, jit->time);
    name_frames(jit);
}

static void start_read(struct jit *jit)
{
    struct reading *reading = &jit->reading;
    if (!reading->file || (jit->dump.path && !jit->follows_dump)) {
        jit->follows_dump = jit->dump.path != NULL;
        jit_file_free(reading->file);
        reading->file = jit_file_new(&jit->module->witness, jit->follows_dump ? &jit->dump : NULL);
    }
    reading->is_first = !jit->table.functions->len && !jit->pending->len;
    reading->backlog_until = jit->follows_dump ? jit->time : FOREVER;
    if (reading->is_first)
        jit_table_init(&reading->first);
    jit->fresh_until = jit->module->witness.is_recorded ? UINT64_MAX : clock_now() + READ_INTERVAL;
    jit->is_reading = true;
    jit->jits->reads++;
    worker_submit(jit->jits->worker, &jit->job);
}

static struct jit *jit_new(struct jits *jits, enum code_kind kind, const char *name,
                           uint64_t process_serial)
{
    struct modules *modules = jits->stacks->modules;
    struct jit *jit = g_new(struct jit, 1);
    *jit = (struct jit){
        .job = {read_file, finish_read},
        .jits = jits,
        .module = modules_at(
            modules,
            modules_add(modules, kind, &(struct origin){.path = name, .inode = process_serial})),
        .process_serial = process_serial,
        .pending = g_array_new(FALSE, FALSE, sizeof(struct jit_entry)),
        .reading = {.names = g_string_chunk_new(4096),
                    .entries = g_array_new(FALSE, FALSE, sizeof(struct jit_entry))},
    };
    jit_table_init(&jit->table);
    jit->module->jit = jit;
    g_ptr_array_add(jits->active, jit);
    return jit;
}

static void jit_free(void *pointer)
{
    struct jit *jit = pointer;
    jit->module->jit = NULL;
    g_clear_pointer(&jit->module->unnamed, g_array_unref);
    jit_table_destroy(&jit->table);
    jit_file_free(jit->reading.file);
    g_string_chunk_free(jit->reading.names);
    g_array_unref(jit->reading.entries);
    g_array_unref(jit->pending);
    g_free((void *)jit->dump.path);
    g_free(jit);
}

void jits_init(struct jits *jits, struct stacks *stacks)
{
    *jits = (struct jits){.stacks = stacks, .active = g_ptr_array_new_with_free_func(jit_free)};
    mailbox_init(&jits->done);
    jits->worker = worker_new("viewer-jit", &jits->done);
    jits->kernel = jit_new(jits, CODE_KERNEL, "[bpf]", 0);
}

bool jits_destroy(struct jits *jits)
{
    if (!worker_stop(jits->worker))
        return false;
    jobs_finish(&jits->done);
    g_ptr_array_unref(jits->active);
    mailbox_destroy(&jits->done, NULL);
    return true;
}

static struct jit *jit_of(struct jits *jits, const struct thread *thread)
{
    struct process *process = thread->process;
    if (!process->jit) {
        process->jit = jit_new(jits, CODE_JIT, "[jit]", process->serial);
        process->jit->module->witness = thread_witness(thread, NULL);
    }
    process->jit->module->remedy = process->jit_remedy;
    return process->jit;
}

void jits_note_mapping(struct jits *jits, const struct thread *thread, const struct map_record *map)
{
    const char *name = strrchr(map->path, '/');
    if (!name)
        return;
    thread->process->jit_remedy = runtime_remedy(name + 1) ?: thread->process->jit_remedy;
    if (!g_str_has_prefix(name, "/jit-") || !strstr(name, ".dump"))
        return;
    struct jit *jit = jit_of(jits, thread);
    if (!jit->dump.path) {
        jit->dump = (struct origin){.path = g_strdup(map->path), .inode = map->inode};
        jit->module->witness = thread_witness(
            thread, &(struct mapping){.start = map->start, .end = map->start + map->length});
        jit->time = map->head.time;
        if (!jit->is_reading)
            start_read(jit); /* now, while the process can still lead to the file */
    }
}

void jits_note_kernel_code(struct jits *jits, const struct code_record *code)
{
    struct jit *jit = jits->kernel;
    jit_table_add(&jit->table, &(struct jit_entry){code->start, code->length, 0,
                                                   *code->name ? g_string_chunk_insert_const(
                                                                     jit->reading.names, code->name)
                                                               : NULL});
}

void jits_locate(struct jits *jits, const struct thread *thread, uint64_t address, uint64_t time,
                 struct frame_key *key)
{
    struct jit *jit = jit_of(jits, thread);
    jit->time = time;
    if (time > jit->fresh_until && !jit->is_reading) {
        /* Behind a read that is already slow, waiting would be in vain. */
        uint64_t deadline =
            jits->reads ? clock_now() + READ_PATIENCE / 25 : clock_now() + READ_PATIENCE;
        if (jit->module->witness.is_recorded)
            deadline = FOREVER;
        start_read(jit);
        for (struct job *job; jit->is_reading && (job = mailbox_wait(&jits->done, deadline));)
            job->finish(job);
    }
    apply_until(jit, time);
    key->module = jit->module->id;
    key->offset = jit_table_offset(&jit->table, address);
}

void jits_locate_kernel(struct jits *jits, uint64_t address, struct frame_key *key)
{
    uint64_t offset = jit_table_offset(&jits->kernel->table, address);
    if (offset != address) {
        key->module = jits->kernel->module->id;
        key->offset = offset;
    }
}

/* A runtime can write its names late: from a buffer, when asked to, or as it exits. */
void jits_advance(struct jits *jits, const struct tasks *tasks, uint64_t time, bool reread)
{
    for (unsigned i = jits->active->len; i-- > 0;) {
        struct jit *jit = jits->active->pdata[i];
        apply_until(jit, jit->time = time);
        name_frames(jit);
        if (!reread || jit->is_reading || jit == jits->kernel)
            continue;
        bool lives = tasks_process_lives(tasks, jit->module->witness.pid, jit->process_serial);
        if (!lives && (jit->is_last_read || !jit->tried || jit->module->witness.is_recorded))
            g_ptr_array_remove_index_fast(jits->active, i);
        else if (jit->tried && !jit->module->witness.is_recorded) {
            jit->is_last_read = !lives;
            start_read(jit);
        }
    }
}

void jits_mark_modules(const struct jits *jits, bool *used)
{
    for (size_t i = 0; i < jits->active->len; i++)
        used[((const struct jit *)jits->active->pdata[i])->module->id] = true;
}

bool jit_current_function(struct jit *jit, uint64_t offset, struct jit_entry *function)
{
    uint64_t address, unused;
    const struct jit_entry *found = jit_table_function(&jit->table, offset, &address);
    if (found)
        *function = *found;
    return found && jit_table_function(&jit->table, address, &unused) == found;
}

uint64_t jits_kernel_version(const struct jits *jits)
{
    return jits->kernel->table.maps->version;
}
