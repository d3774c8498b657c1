#include "engine/formats/recorder.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine/formats/backup.h"
#include "engine/formats/perf_header.h"
#include "engine/host/cpu_map.h"
#include "engine/host/thread_map.h"
#include "engine/ingest/ingest.h"
#include "symbols/kallsyms.h"

enum { CHUNK = 1 << 20, MOST_BYTES_WAITING = 32 << 20 };

struct recorder {
    struct observer observer;
    const struct source *source;
    char *path;
    struct worker *worker;
    struct mailbox done;
    /* Any thread may use these two. Each is a plain fact that publishes no other memory. */
    atomic_bool has_begun;
    atomic_int failure; /* the first errno */

    /* The worker's. */
    struct output output;
    struct backup backup;

    /* The engine's. */
    GByteArray *out;
    size_t waiting; /* bytes that the worker has been given, and has not written */
    uint64_t header_size, size;
    uint64_t latest;         /* the time of the last record */
    uint64_t dropped;        /* samples that there was no room for */
    uint64_t unwritten_loss; /* samples, dropped or lost, that the file does not tell of yet */
    bool has_unwritten_gap;
    bool has_samples, has_asked_to_publish;
    bool has_noted_failure, has_noted_drops, has_noted_runtime;
};

struct chunk {
    struct job job;
    struct recorder *recorder;
    GByteArray *bytes;
    uint64_t offset;
    bool publishes;
};

static void write_chunk(struct job *job)
{
    const struct chunk *chunk = (struct chunk *)job;
    struct recorder *recorder = chunk->recorder;
    FILE *file = recorder->output.stream;
    if (recorder->failure)
        return;
    if (fseeko(file, (off_t)chunk->offset, SEEK_SET) != 0 ||
        fwrite(chunk->bytes->data, 1, chunk->bytes->len, file) != chunk->bytes->len ||
        fflush(file) != 0 ||
        (chunk->publishes && !backup_publish(&recorder->backup, &recorder->output)))
        recorder->failure = errno;
}

static void free_chunk(struct job *job)
{
    struct chunk *chunk = (struct chunk *)job;
    chunk->recorder->waiting -= chunk->bytes->len;
    g_byte_array_unref(chunk->bytes);
    g_free(chunk);
}

/* Takes over `bytes`. */
static void submit(struct recorder *recorder, GByteArray *bytes, uint64_t offset, bool publishes)
{
    struct chunk *chunk = g_new(struct chunk, 1);
    *chunk = (struct chunk){
        .job = {.run = write_chunk, .finish = free_chunk},
        .recorder = recorder,
        .bytes = bytes,
        .offset = offset,
        .publishes = publishes,
    };
    recorder->waiting += bytes->len;
    worker_submit(recorder->worker, &chunk->job);
}

static void rewrite_header(struct recorder *recorder, uint64_t data_size)
{
    GByteArray *header = g_byte_array_new();
    perf_header_write(header, recorder->source, data_size);
    assert(header->len == recorder->header_size);
    submit(recorder, header, 0, false);
}

/* Returns where the record starts, for end_record(). */
static size_t begin_record(GByteArray *out, uint32_t type, unsigned misc)
{
    g_byte_array_append(out, (const uint8_t *)&(struct perf_event_header){type, (uint16_t)misc, 8},
                        8);
    return out->len - 8;
}

/* Any record but a sample ends with its task, time, CPU and event. */
static void put_trailer(GByteArray *out, const struct record *head, uint16_t event)
{
    PUT(out, int32_t, head->pid);
    PUT(out, int32_t, head->tid);
    PUT(out, uint64_t, head->time);
    PUT(out, uint64_t, head->cpu);
    PUT(out, uint64_t, event + 1U);
}

/* Adds a trailer of the first event, unless `trailer` is NULL. */
static void end_record(GByteArray *out, size_t start, const struct record *trailer)
{
    if (trailer)
        put_trailer(out, trailer, 0);
    memcpy(out->data + start + offsetof(struct perf_event_header, size),
           &(uint16_t){(uint16_t)(out->len - start)}, 2);
}

static void flush(struct recorder *recorder)
{
    bool publishes = recorder->has_begun && !recorder->has_asked_to_publish;
    if (!recorder->out->len && !publishes)
        return;
    recorder->has_asked_to_publish |= publishes;
    begin_record(recorder->out, TOOL_FINISHED_ROUND, 0);
    uint64_t offset = recorder->size;
    recorder->size += recorder->out->len;
    submit(recorder, recorder->out, offset, publishes);
    recorder->out = g_byte_array_new();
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
    if (!process->is_described && process->pid > 0)
        put_name(recorder->out,
                 (struct record){.time = head->time, .pid = head->pid, .tid = head->pid},
                 process->name, PERF_RECORD_MISC_COMM_EXEC);
    if (!process->has_recorded_maps && process->pid > 0) {
        for (GTreeNode *node = g_tree_node_first(process->maps->tree); node;
             node = g_tree_node_next(node))
            put_process_mapping(recorder, profile, head, g_tree_node_key(node));
    }
    if (thread->described_as != thread->name->id && process->pid > 0)
        put_name(recorder->out, *head, thread->name, 0);
    process->is_described = process->has_recorded_maps = true;
    thread->described_as = thread->name->id;
}

static void put_chain(GByteArray *out, const struct sample_record *sample, const struct trace *user)
{
    enum { DEEPEST = 4096, DEEPEST_KERNEL = 1024 }; /* so that a sample stays below 64 KiB */
    const struct sampled_stack *stack = sample->has_stack ? sample_stack(sample) : NULL;
    size_t kernel_depth =
        stack && sample->mode != MODE_USER ? MIN(stack->kernel_depth, DEEPEST_KERNEL) : 0;
    size_t user_depth = stack ? MIN(user->count, DEEPEST) : 0;
    PUT(out, uint64_t, kernel_depth + !!kernel_depth + user_depth + !!user_depth);
    if (kernel_depth)
        g_byte_array_append(PUT(out, uint64_t, (uint64_t)PERF_CONTEXT_KERNEL),
                            (const uint8_t *)stack->words, (unsigned)kernel_depth * 8);
    if (user_depth)
        PUT(out, uint64_t, (uint64_t)PERF_CONTEXT_USER);
    for (size_t i = 0; i < user_depth; i++)
        PUT(out, uint64_t, user->addresses[i] + (i > 0));
}

static unsigned misc_of_mode(enum mode mode)
{
    if (mode == MODE_USER)
        return PERF_RECORD_MISC_USER;
    return mode == MODE_KERNEL ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_HYPERVISOR;
}

static void put_sample(struct recorder *recorder, struct profile *profile,
                       const struct sample_record *sample, const struct trace *user)
{
    const struct record *head = &sample->head;
    GByteArray *out = recorder->out;
    describe_thread(recorder, profile, tasks_thread(&profile->tasks, head), head);
    size_t start = begin_record(out, PERF_RECORD_SAMPLE, misc_of_mode(sample->mode));
    g_byte_array_append(
        out,
        (const uint8_t *)(uint64_t[]){sample->event + 1U, sample->ip,
                                      (uint32_t)head->pid | (uint64_t)head->tid << 32, head->time,
                                      head->cpu, sample->period},
        48);
    put_chain(out, sample, user);
    if (recorder->source->events[sample->event].tracepoint)
        g_byte_array_append(PUT(out, uint32_t, sample->raw_size), (const uint8_t *)(sample + 1),
                            sample->raw_size);
    end_record(out, start, NULL);
}

static void put_cpu_time(GByteArray *out, const struct sample_record *clock)
{
    size_t start = begin_record(out, PERF_RECORD_READ, 0);
    PUT(out, int32_t, clock->head.pid);
    PUT(out, int32_t, clock->head.tid);
    PUT(out, uint64_t, 0); /* the count, which is in the samples */
    PUT(out, uint64_t, clock->period);
    put_trailer(out, &clock->head, clock->event);
    end_record(out, start, NULL);
}

/* A loss of no samples, which perf passes over, keeps a reader from pairing across this place. */
static void put_gap(struct recorder *recorder)
{
    size_t start = begin_record(recorder->out, PERF_RECORD_LOST_SAMPLES, 0);
    PUT(recorder->out, uint64_t, 0);
    end_record(recorder->out, start, &(struct record){.time = recorder->latest});
    recorder->has_unwritten_gap = false;
}

static void put_loss(struct recorder *recorder)
{
    if (recorder->has_unwritten_gap)
        put_gap(recorder);
    if (!recorder->unwritten_loss)
        return;
    size_t start = begin_record(recorder->out, PERF_RECORD_LOST, 0);
    PUT(recorder->out, uint64_t, 1); /* the first event's id */
    PUT(recorder->out, uint64_t, recorder->unwritten_loss);
    end_record(recorder->out, start, &(struct record){.time = recorder->latest});
    recorder->unwritten_loss = 0;
}

static void put_throttle(GByteArray *out, const struct record *now)
{
    size_t start = begin_record(out, PERF_RECORD_THROTTLE, 0);
    PUT(out, uint64_t, now->time);
    PUT(out, uint64_t, 1); /* the first event's id, */
    PUT(out, uint64_t, 1); /* and its stream's */
    end_record(out, start, now);
}

/* Without room, all of the process's mappings are written again before its next sample. */
static void follow_mapping(struct recorder *recorder, struct profile *profile,
                           const struct map_record *map, const struct record *now, bool has_room)
{
    struct process *process = tasks_thread(&profile->tasks, &map->head)->process;
    process->has_recorded_maps &= has_room;
    const struct mapping *mapping = maps_find(process->maps, map->start);
    if (process->has_recorded_maps && mapping)
        put_process_mapping(recorder, profile, now, mapping);
}

static void add_notes(struct recorder *recorder, struct profile *profile)
{
    GArray *notes = profile->notes;
    if (profile->stacks.has_runtime && !recorder->has_noted_runtime) {
        recorder->has_noted_runtime = true;
        notes_add(notes, text_new("native recording"),
                  text_format("%s has only native frames, without the functions that interpreters "
                              "and VMs run",
                              recorder->path),
                  "to keep those, save a snapshot: s on the screen, or -o FILE.pb.gz");
    }
    if (recorder->failure && !recorder->has_noted_failure) {
        recorder->has_noted_failure = true;
        notes_add(notes, text_new("not recording"),
                  text_format("cannot write %s: %s", recorder->path, strerror(recorder->failure)),
                  "");
    }
    if (recorder->dropped && !recorder->has_noted_drops) {
        recorder->has_noted_drops = true;
        notes_add(notes, text_new("slow disk"),
                  text_format("the disk does not keep up, so %s lacks some samples, and counts "
                              "them as lost; this profile has them",
                              recorder->path),
                  "record to a faster disk, or at a lower rate");
    }
}

/* Whether the disk keeps up. */
static bool check_room(struct recorder *recorder)
{
    if (recorder->waiting >= MOST_BYTES_WAITING)
        jobs_finish(&recorder->done);
    return recorder->waiting < MOST_BYTES_WAITING;
}

static void hear_sample(struct observer *observer, struct ingest *ingest,
                        const struct sample_record *sample, const struct trace *user)
{
    struct recorder *recorder = (struct recorder *)observer;
    recorder->latest = MAX(recorder->latest, sample->head.time);
    if (!check_room(recorder)) {
        recorder->dropped++;
        recorder->unwritten_loss++;
        return;
    }
    put_loss(recorder);
    put_sample(recorder, &ingest->profile, sample, user);
    recorder->has_samples = true;
    recorder->has_unwritten_gap = ingest->trackers.count && sample->head.time < ingest->gap_until;
}

static void hear(struct observer *observer, struct ingest *ingest, const struct record *record)
{
    struct profile *profile = &ingest->profile;
    struct recorder *recorder = (struct recorder *)observer;
    const struct sample_record *sample = (const void *)record;
    const struct count_record *lost = (const void *)record;
    struct record now = {.time = profile->cadence.start + profile_now(profile),
                         .pid = record->pid,
                         .tid = record->tid};
    bool is_timed = record->type == RECORD_SAMPLE || record->type == RECORD_CPU_TIME;
    now.time = recorder->latest = MAX(recorder->latest, is_timed ? record->time : now.time);
    if (record->type == RECORD_TICK)
        jobs_finish(&recorder->done);
    bool has_room = check_room(recorder);
    if (record->type == RECORD_CPU_TIME) {
        if (has_room && record->time >= profile->cadence.start)
            put_cpu_time(recorder->out, sample);
    } else if (record->type == RECORD_MAP) {
        follow_mapping(recorder, profile, (const void *)record, &now, has_room);
    } else if (record->type == RECORD_LOST && lost->event != NO_EVENT) {
        recorder->unwritten_loss += lost->count;
    } else if (record->type == RECORD_GAP) {
        recorder->has_unwritten_gap = ingest->trackers.count > 0;
    } else if (record->type == RECORD_THROTTLE && record->tid && has_room) {
        put_throttle(recorder->out, &now);
    } else if (record->type == RECORD_EVENTS_CHANGED) {
        recorder->source = profile->source;
        rewrite_header(recorder, 0);
    } else if (record->type == RECORD_TICK && has_room) {
        put_loss(recorder);
    }
    /* While the disk is busy, little pieces would only pile up. */
    if (recorder->out->len >= CHUNK || (record->type == RECORD_TICK && !recorder->waiting)) {
        jobs_finish(&recorder->done);
        flush(recorder);
    }
    if (record->type == RECORD_TICK || record->type == RECORD_END)
        add_notes(recorder, profile);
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
    struct output output;
    if (!output_open_regular(&output, path, error)) {
        output_close(&output);
        return NULL;
    }
    struct recorder *recorder = g_new(struct recorder, 1);
    *recorder = (struct recorder){.observer = {.hear_sample = hear_sample, .hear = hear},
                                  .source = source,
                                  .path = g_strdup(path),
                                  .output = output,
                                  .out = g_byte_array_new()};
    mailbox_init(&recorder->done);
    recorder->worker = worker_new("viewer-record", &recorder->done);
    perf_header_write(recorder->out, source, 0);
    recorder->header_size = recorder->out->len;
    describe_machine(recorder);
    flush(recorder);
    return recorder;
}

struct observer *recorder_observer(struct recorder *recorder)
{
    return &recorder->observer;
}

void recorder_begin(struct recorder *recorder)
{
    recorder->has_begun = true;
}

static void write_ending(struct recorder *recorder)
{
    put_loss(recorder);
    flush(recorder);
    GByteArray *features = g_byte_array_new();
    perf_header_write_features(features, recorder->source, recorder->size);
    submit(recorder, features, recorder->size, false);
    rewrite_header(recorder, recorder->size - recorder->header_size);
    while (recorder->waiting)
        jobs_finish_next(&recorder->done, FOREVER);
    worker_stop(recorder->worker);
    /* A file server may tell of a full disk only now. */
    if (!recorder->failure && fsync(fileno(recorder->output.stream)) != 0)
        recorder->failure = errno;
}

bool recorder_close(struct recorder *recorder, bool run_is_well, struct error *error)
{
    write_ending(recorder);
    errno = recorder->failure;
    bool is_well =
        run_is_well && (!errno || error_errno(error, "cannot write all of %s", recorder->path));
    g_autofree char *kept = NULL;
    if (is_well)
        backup_commit(&recorder->backup, &recorder->output);
    else
        kept = backup_restore(&recorder->backup, &recorder->output, recorder->has_samples);
    if (kept) {
        size_t length = strlen(error->remedy);
        g_snprintf(error->remedy + length, sizeof error->remedy - length,
                   "%s%s is as it was; what this run recorded is beside it, in %s",
                   length ? "; " : "", recorder->path, kept);
    }
    output_close(&recorder->output);
    mailbox_destroy(&recorder->done, NULL);
    g_byte_array_unref(recorder->out);
    g_free(recorder->path);
    g_free(recorder);
    return is_well;
}
