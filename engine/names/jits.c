#include "engine/names/jits.h"

#include <assert.h>

#include "engine/base/clock.h"
#include "engine/names/jit_remedy.h"

#define READ_PATIENCE                                                                              \
    (50 * MILLISECOND) /* after this, samples go on with the names that are known */
#define READ_INTERVAL (20 * MILLISECOND)

enum { MAX_BACKLOG = 2 << 20 }; /* bytes of entries that are read ahead of the samples */

/* Entries on their way from the file to the table. */
struct backlog {
    GArray *entries;
    GStringChunk *names;
    size_t bytes;
};

struct jit {
    struct job job;
    struct jits *jits;
    struct module *module;
    uint64_t process_serial;
    struct origin dump; /* without a path until the process maps one */
    struct jit_table table;
    struct backlog pending; /* entries from later than the samples have come, */
    size_t applied;         /* after this many */
    uint64_t compactions;   /* of the frames, when they were last tried */
    size_t tried; /* how many of the module's unnamed frames the table has been asked about */
    uint64_t fresh_until, time;
    const char *runtime_remedy;
    enum jit_reading progress; /* of the last read */
    bool is_reading, follows_dump, is_last_read;

    /* The worker's, while it reads. */
    struct reading {
        struct jit_file *file;
        struct jit_table first; /* a large backlog is indexed here, off the sample path */
        bool is_first;
        uint64_t backlog_until;
        struct backlog backlog;
        enum jit_reading progress;
        bool was_busy;
    } reading;
};

static void backlog_add(struct backlog *backlog, const struct jit_entry *entry)
{
    if (!backlog->entries) {
        backlog->entries = g_array_new(FALSE, FALSE, sizeof *entry);
        backlog->names = g_string_chunk_new(4096);
    }
    struct jit_entry kept = *entry;
    if (entry->name)
        kept.name = g_string_chunk_insert(backlog->names, entry->name);
    g_array_append_val(backlog->entries, kept);
    backlog->bytes += sizeof kept + (entry->name ? strlen(entry->name) : 0);
}

static size_t backlog_count(const struct backlog *backlog)
{
    return backlog->entries ? backlog->entries->len : 0;
}

static struct jit_entry *backlog_at(const struct backlog *backlog, size_t index)
{
    return &g_array_index(backlog->entries, struct jit_entry, index);
}

static void backlog_clear(struct backlog *backlog)
{
    if (backlog->entries) {
        g_array_unref(backlog->entries);
        g_string_chunk_free(backlog->names);
    }
    *backlog = (struct backlog){0};
}

static void collect(void *context, const struct jit_entry *entry)
{
    struct reading *reading = context;
    if (reading->is_first && !reading->backlog.bytes && entry->time <= reading->backlog_until)
        jit_table_add(&reading->first, entry);
    else
        backlog_add(&reading->backlog, entry);
}

static void read_file(struct job *job)
{
    struct jit *jit = (struct jit *)job;
    struct reading *reading = &jit->reading;
    do
        reading->progress = jit_file_read(reading->file, collect, reading);
    while (reading->progress == JIT_HAS_MORE && reading->backlog.bytes < MAX_BACKLOG);
    /* A perf map tells only when its last line was written. A runtime that keeps writing uses an
     * address again only after the old code has long been dead, so earlier lines hold at once. */
    size_t count = backlog_count(&reading->backlog);
    for (size_t i = 1; !jit->follows_dump && reading->was_busy && i < count; i++)
        backlog_at(&reading->backlog, i - 1)->time = 0;
    reading->was_busy = count > 0;
}

static void apply_until(struct jit *jit, uint64_t time)
{
    size_t count = backlog_count(&jit->pending);
    for (; jit->applied < count && backlog_at(&jit->pending, jit->applied)->time <= time;
         jit->tried = 0)
        jit_table_add(&jit->table, backlog_at(&jit->pending, jit->applied++));
    if (jit->applied && jit->applied == count) {
        backlog_clear(&jit->pending);
        jit->applied = 0;
    }
}

/* Whatever follows in the file is applied after the pending entries, so it can wait for them. */
static bool may_read(const struct jit *jit)
{
    return !jit->is_reading && !jit->pending.bytes;
}

static void choose_remedy(struct jit *jit)
{
    if (jit->table.is_full)
        jit->module->remedy = "the runtime has described more code than viewer keeps names for; "
                              "restart the program, so that it starts a new map";
    else if (jit->progress == JIT_NO_FILE || jit_remedy_is_repeated(jit->runtime_remedy))
        jit->module->remedy = jit->runtime_remedy;
    else
        jit->module->remedy = "the runtime's map leaves this code out, or has not been flushed yet";
}

static void name_frames(struct jit *jit)
{
    struct stacks *stacks = jit->jits->stacks;
    struct module *module = jit->module;
    if (!module->unnamed)
        return;
    uint32_t *ids = (void *)module->unnamed->data;
    /* Going over them all again drops those that have been swept. */
    if (jit->compactions != stacks->compactions)
        jit->tried = 0;
    jit->compactions = stacks->compactions;
    for (size_t i = jit->tried; i < module->unnamed->len; i++) {
        struct frame *frame = stacks_frame(stacks, ids[i]);
        if (frame->module != module->id)
            continue;
        struct naming naming = {.dso = text_ref(module->name), .address = frame->offset};
        struct jit_entry found;
        const struct jit_entry *function =
            jit_table_function(&jit->table, frame->offset, &found, &naming.address) ? &found : NULL;
        naming.symbol = text_new(function ? function->name : "[unknown]");
        naming.failure = function ? NAME_FOUND : NAME_GENERATED;
        naming.function = hash_words(
            (uint64_t[]){jit->process_serial, function ? function->start : 0, naming.symbol->id},
            3 * sizeof(uint64_t));
        stacks_name_frame(stacks, frame, naming);
        if (!function)
            ids[jit->tried++] = ids[i];
    }
    g_array_set_size(module->unnamed, (unsigned)jit->tried);
}

struct close_job {
    struct job job;
    struct jit_file *file;
};

static void run_close(struct job *job)
{
    jit_file_free(((struct close_job *)job)->file);
}

static void finish_close(struct job *job)
{
    g_free(job);
}

/* Closing can wait for the disk too, as when the file has been deleted. Accepts NULL. */
static void close_file(struct jits *jits, struct jit_file *file)
{
    if (!file || !jits->worker) {
        jit_file_free(file);
        return;
    }
    struct close_job *job = g_new(struct close_job, 1);
    *job = (struct close_job){{run_close, finish_close}, file};
    worker_submit(jits->worker, &job->job);
}

static void start_read(struct jit *jit);

static void finish_read(struct job *job)
{
    struct jit *jit = (struct jit *)job;
    struct reading *reading = &jit->reading;
    if (reading->is_first) {
        jit_table_destroy(&jit->table);
        jit->table = reading->first;
        jit->tried = 0;
    }
    assert(!jit->pending.bytes);
    jit->pending = reading->backlog;
    reading->backlog = (struct backlog){0};
    jit->progress = reading->progress;
    jit->is_reading = false;
    jit->jits->reads--;
    apply_until(jit, jit->time);
    name_frames(jit);
    choose_remedy(jit);
    if (jit->progress == JIT_HAS_MORE && may_read(jit) && jit->jits->worker)
        start_read(jit);
}

static void start_read(struct jit *jit)
{
    struct reading *reading = &jit->reading;
    if (!reading->file || (jit->dump.path && !jit->follows_dump)) {
        jit->follows_dump = jit->dump.path != NULL;
        close_file(jit->jits, reading->file);
        reading->file =
            jit_file_new(&jit->module->process_ref, jit->follows_dump ? &jit->dump : NULL);
    }
    reading->is_first = !jit->table.functions->len;
    reading->backlog_until = jit->follows_dump ? jit->time : FOREVER;
    if (reading->is_first)
        jit_table_init(&reading->first);
    jit->fresh_until =
        jit->module->process_ref.is_recorded ? UINT64_MAX : clock_now() + READ_INTERVAL;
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
    close_file(jit->jits, jit->reading.file);
    backlog_clear(&jit->pending);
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
    jits->worker = NULL;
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
        process->jit->module->process_ref = thread_process_ref(thread, NULL);
    }
    if (process->jit->runtime_remedy != process->jit_remedy) {
        process->jit->runtime_remedy = process->jit_remedy;
        choose_remedy(process->jit);
    }
    return process->jit;
}

void jits_note_mapping(struct jits *jits, const struct thread *thread, const struct map_record *map)
{
    const char *name = strrchr(map->path, '/');
    if (!name)
        return;
    thread->process->jit_remedy = jit_remedy_for(name + 1) ?: thread->process->jit_remedy;
    if (!g_str_has_prefix(name, "/jit-") || !strstr(name, ".dump"))
        return;
    struct jit *jit = jit_of(jits, thread);
    if (!jit->dump.path) {
        jit->dump = (struct origin){.path = g_strdup(map->path), .inode = map->inode};
        jit->module->process_ref = thread_process_ref(
            thread, &(struct mapping){.start = map->start, .end = map->start + map->length});
        jit->time = map->head.time;
        if (may_read(jit))
            start_read(jit); /* now, while the process can still lead to the file */
    }
}

void jits_note_kernel_code(struct jits *jits, const struct code_record *code)
{
    jit_table_add(
        &jits->kernel->table,
        &(struct jit_entry){code->start, code->length, .name = *code->name ? code->name : NULL});
}

void jits_locate(struct jits *jits, const struct thread *thread, uint64_t address, uint64_t time,
                 struct frame_key *key)
{
    struct jit *jit = jit_of(jits, thread);
    jit->time = time;
    apply_until(jit, time);
    if ((time > jit->fresh_until || jit->progress == JIT_HAS_MORE) && may_read(jit)) {
        /* Behind a read that is already slow, waiting would be in vain. */
        uint64_t deadline =
            jits->reads ? clock_now() + READ_PATIENCE / 25 : clock_now() + READ_PATIENCE;
        if (jit->module->process_ref.is_recorded)
            deadline = FOREVER;
        start_read(jit);
        while (jit->is_reading && jobs_finish_next(&jits->done, deadline)) {
        }
    }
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
        bool lives = tasks_process_lives(tasks, jit->module->process_ref.pid, jit->process_serial);
        if (!lives && (jit->is_last_read || !jit->tried || jit->module->process_ref.is_recorded))
            g_ptr_array_remove_index_fast(jits->active, i);
        else if (jit->tried && !jit->module->process_ref.is_recorded && may_read(jit)) {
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
    struct jit_entry now;
    return jit_table_function(&jit->table, offset, function, &address) &&
           jit_table_function(&jit->table, address, &now, &unused) && now.name == function->name &&
           now.start == function->start;
}

uint64_t jits_kernel_version(const struct jits *jits)
{
    return jits->kernel->table.recent->version;
}
