#include "engine/formats/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine/capture/cpu_map.h"
#include "engine/capture/thread_map.h"
#include "engine/formats/perf_header.h"
#include "symbols/kallsyms.h"

enum { CHUNK = 1 << 20, MOST_CHUNKS_WAITING = 64 };

struct recorder {
    struct tap tap;
    const struct source *source;
    char *path;
    FILE *file;
    struct worker *worker; /* so that a slow disk does not hold up the engine */
    struct mailbox done;
    size_t waiting;
    GByteArray *out;
    uint64_t header_size, size;
    uint64_t latest; /* the time of the last record */
    bool has_said_so;
    atomic_int failure; /* the first errno */
};

struct chunk {
    struct job job;
    struct recorder *recorder;
    GByteArray *bytes;
};

static void write_bytes(struct recorder *recorder, const GByteArray *bytes)
{
    if (!recorder->failure && (fwrite(bytes->data, 1, bytes->len, recorder->file) != bytes->len ||
                               fflush(recorder->file) != 0))
        recorder->failure = errno;
}

static void write_chunk(struct job *job)
{
    write_bytes(((struct chunk *)job)->recorder, ((struct chunk *)job)->bytes);
}

static void free_chunk(struct job *job)
{
    struct chunk *chunk = (struct chunk *)job;
    chunk->recorder->waiting--;
    g_byte_array_unref(chunk->bytes);
    g_free(chunk);
}

static void await_chunks(struct recorder *recorder, size_t most)
{
    for (struct job *job;
         (job = mailbox_wait(&recorder->done, recorder->waiting > most ? FOREVER : 0));)
        job->finish(job);
}

/* Returns where the record starts, for end_record(). */
static size_t begin_record(GByteArray *out, uint32_t type, unsigned misc)
{
    g_byte_array_append(out, (const uint8_t *)&(struct perf_event_header){type, (uint16_t)misc, 8},
                        8);
    return out->len - 8;
}

/* Any record but a sample ends with its task, time, CPU and event. */
static void end_record(GByteArray *out, size_t start, const struct record *trailer)
{
    if (trailer)
        g_byte_array_append(
            out,
            (const uint8_t *)(uint64_t[]){(uint32_t)trailer->pid | (uint64_t)trailer->tid << 32,
                                          trailer->time, trailer->cpu, 1},
            32);
    memcpy(out->data + start + offsetof(struct perf_event_header, size),
           &(uint16_t){(uint16_t)(out->len - start)}, 2);
}

static void flush(struct recorder *recorder)
{
    if (!recorder->out->len)
        return;
    begin_record(recorder->out, TOOL_FINISHED_ROUND, 0);
    struct chunk *chunk = g_new(struct chunk, 1);
    *chunk = (struct chunk){{write_chunk, free_chunk}, recorder, recorder->out};
    recorder->size += recorder->out->len;
    recorder->out = g_byte_array_new();
    recorder->waiting++;
    worker_submit(recorder->worker, &chunk->job);
    await_chunks(recorder, MOST_CHUNKS_WAITING);
}

static void put_name(GByteArray *out, struct record head, const struct text *name, unsigned misc)
{
    size_t start = begin_record(out, PERF_RECORD_COMM, misc);
    PUT(out, int32_t, head.pid);
    PUT(out, int32_t, head.tid);
    perf_put_padded(out, name->chars);
    end_record(out, start, &head);
}

static void put_mapping(GByteArray *out, const struct record *head, const struct mapping *mapping,
                        const struct origin *origin, unsigned mode)
{
    size_t start =
        begin_record(out, PERF_RECORD_MMAP2,
                     mode | (origin->build_id.size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0));
    g_byte_array_append(out,
                        (const uint8_t *)(uint64_t[]){
                            (uint32_t)head->pid | (uint64_t)head->tid << 32, mapping->start,
                            mapping->end - mapping->start, mapping->offset},
                        32);
    if (origin->build_id.size)
        g_byte_array_append(PUT(out, uint32_t, origin->build_id.size), origin->build_id.bytes,
                            sizeof origin->build_id.bytes);
    else
        g_byte_array_append(out, (const uint8_t *)(uint64_t[]){0, origin->inode, 0}, 24);
    PUT(out, uint32_t, PROT_READ | PROT_EXEC);
    PUT(out, uint32_t, MAP_PRIVATE);
    perf_put_padded(out, origin->path);
    end_record(out, start, head);
}

static void put_process_mapping(struct recorder *recorder, const struct profile *profile,
                                const struct record *head, const struct mapping *mapping)
{
    const struct origin *origin = mapping->module == MODULE_ANONYMOUS
                                      ? &(struct origin){.path = "//anon"}
                                      : &modules_at(&profile->modules, mapping->module)->origin;
    put_mapping(recorder->out, head, mapping, origin, PERF_RECORD_MISC_USER);
}

static void describe_thread(struct recorder *recorder, const struct profile *profile,
                            struct thread *thread, const struct record *head)
{
    struct process *process = thread->process;
    if (!process->is_described && process->pid > 0) {
        put_name(recorder->out,
                 (struct record){.time = head->time, .pid = head->pid, .tid = head->pid},
                 process->name, PERF_RECORD_MISC_COMM_EXEC);
        for (GTreeNode *node = g_tree_node_first(process->maps->tree); node;
             node = g_tree_node_next(node))
            put_process_mapping(recorder, profile, head, g_tree_node_key(node));
    }
    if (thread->described_as != thread->name->id && process->pid > 0)
        put_name(recorder->out, *head, thread->name, 0);
    process->is_described = true;
    thread->described_as = thread->name->id;
}

static void put_chain(GByteArray *out, const struct sample_record *sample, const struct trace *user)
{
    enum { DEEPEST = 4096 }; /* so that a sample stays below 64 KiB */
    const struct sampled_stack *stack = sample->has_stack ? sample_stack(sample) : NULL;
    size_t kernel_depth = sample->mode == MODE_USER ? 0
                          : stack                   ? MIN(stack->kernel_depth, 1024)
                                                    : 0,
           user_depth = stack ? MIN(user->count, DEEPEST) : 0;
    PUT(out, uint64_t, kernel_depth + !!kernel_depth + user_depth + !!user_depth);
    if (kernel_depth)
        g_byte_array_append(PUT(out, uint64_t, (uint64_t)PERF_CONTEXT_KERNEL),
                            (const uint8_t *)stack->words, (unsigned)kernel_depth * 8);
    if (user_depth)
        PUT(out, uint64_t, (uint64_t)PERF_CONTEXT_USER);
    for (size_t i = 0; i < user_depth; i++)
        PUT(out, uint64_t, user->addresses[i] + (i > 0));
}

static void put_sample(struct recorder *recorder, struct profile *profile,
                       const struct sample_record *sample)
{
    const struct record *head = &sample->head;
    GByteArray *out = recorder->out;
    describe_thread(recorder, profile, tasks_thread(&profile->tasks, head), head);
    size_t start = begin_record(out, PERF_RECORD_SAMPLE,
                                sample->mode == MODE_USER     ? PERF_RECORD_MISC_USER
                                : sample->mode == MODE_KERNEL ? PERF_RECORD_MISC_KERNEL
                                                              : PERF_RECORD_MISC_HYPERVISOR);
    g_byte_array_append(
        out,
        (const uint8_t *)(uint64_t[]){sample->event + 1U, sample->ip,
                                      (uint32_t)head->pid | (uint64_t)head->tid << 32, head->time,
                                      head->cpu, sample->period},
        48);
    put_chain(out, sample, &profile->last_trace);
    if (recorder->source->events[sample->event].format)
        g_byte_array_append(PUT(out, uint32_t, sample->raw_size), (const uint8_t *)(sample + 1),
                            sample->raw_size);
    end_record(out, start, NULL);
}

static void hear(struct tap *tap, struct profile *profile, const struct record *record)
{
    struct recorder *recorder = (struct recorder *)tap;
    const struct sample_record *sample = (const void *)record;
    const struct count_record *lost = (const void *)record;
    struct process *process =
        record->type == RECORD_MAP ? tasks_thread(&profile->tasks, record)->process : NULL;
    const struct mapping *mapping =
        process && process->is_described
            ? maps_find(process->maps, ((const struct map_record *)record)->start)
            : NULL;
    struct record now = {.time = profile->cadence.start + profile_now(profile),
                         .pid = record->pid,
                         .tid = record->tid};
    now.time = recorder->latest =
        MAX(recorder->latest, record->type == RECORD_SAMPLE ? record->time : now.time);
    if (record->type == RECORD_SAMPLE &&
        sample->event < perf_header_event_count(recorder->source) &&
        record->time >= profile->cadence.start) {
        put_sample(recorder, profile, sample);
    } else if (mapping) {
        put_process_mapping(recorder, profile, &now, mapping);
    } else if (record->type == RECORD_LOST && lost->event != NO_EVENT) {
        size_t start = begin_record(recorder->out, PERF_RECORD_LOST, 0);
        end_record(PUT(PUT(recorder->out, uint64_t, 1), uint64_t, lost->count), start, &now);
    }
    if (recorder->out->len >= CHUNK || record->type == RECORD_TICK)
        flush(recorder);
    if (recorder->failure && record->type == RECORD_TICK && !recorder->has_said_so) {
        recorder->has_said_so = true;
        notes_add(profile->notes, text_new("not recording"),
                  text_format("cannot write %s: %s", recorder->path, g_strerror(recorder->failure)),
                  "");
    }
}

static void describe_machine(struct recorder *recorder)
{
    const struct source *source = recorder->source;
    GByteArray *out = recorder->out;
    g_autofree struct perf_event_header *threads = thread_map_to_record(source->threads);
    if (threads)
        g_byte_array_append(out, (const uint8_t *)threads, threads->size);
    size_t start = begin_record(out, TOOL_CPU_MAP, 0);
    PUT(PUT(out, uint16_t, 0), uint16_t, (uint16_t)source->cpus->count); /* a plain list */
    for (int i = 0; i < source->cpus->count || (out->len - start) % 8; i++)
        PUT(out, uint16_t, i < source->cpus->count ? (uint16_t)source->cpus->cpus[i] : 0);
    end_record(out, start, NULL);
    uint64_t text = kallsyms_address_of(source->kallsyms, "_text");
    if (text)
        put_mapping(
            out, &(struct record){.pid = -1}, &(struct mapping){text, UINT64_MAX, .offset = text},
            &(struct origin){"[kernel.kallsyms]_text", .build_id = kallsyms_running_build_id()},
            PERF_RECORD_MISC_KERNEL);
}

struct recorder *recorder_open(const char *path, const struct source *source, struct error *error)
{
    g_autofree char *old = g_strconcat(path, ".old", NULL);
    struct stat status;
    bool exists = lstat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)) {
        error_set(error, "cannot record to %s: it is not a regular file", path);
        return NULL;
    }
    int fd = exists && rename(path, old) != 0
                 ? -1
                 : open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0) {
        error_errno(error, "cannot write %s", path);
        return NULL;
    }
    struct recorder *recorder = g_new(struct recorder, 1);
    *recorder = (struct recorder){
        {.hear = hear}, source, g_strdup(path), fdopen(fd, "w"), .out = g_byte_array_new()};
    mailbox_init(&recorder->done);
    recorder->worker = worker_new("viewer-record", &recorder->done);
    perf_header_write(recorder->out, source, 0);
    recorder->header_size = recorder->out->len;
    describe_machine(recorder);
    flush(recorder);
    return recorder;
}

struct tap *recorder_tap(struct recorder *recorder)
{
    return &recorder->tap;
}

bool recorder_close(struct recorder *recorder, struct error *error)
{
    flush(recorder);
    await_chunks(recorder, 0);
    worker_stop(recorder->worker);
    perf_header_write_features(recorder->out, recorder->source, recorder->size);
    write_bytes(recorder, recorder->out);
    perf_header_write(g_byte_array_set_size(recorder->out, 0), recorder->source,
                      recorder->size - recorder->header_size);
    rewind(recorder->file);
    write_bytes(recorder, recorder->out);
    if (fclose(recorder->file) != 0 && !recorder->failure)
        recorder->failure = errno;
    errno = recorder->failure;
    bool whole = !errno || error_errno(error, "cannot write all of %s", recorder->path);
    mailbox_destroy(&recorder->done, NULL);
    g_byte_array_unref(recorder->out);
    g_free(recorder->path);
    g_free(recorder);
    return whole;
}
