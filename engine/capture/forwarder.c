#include "engine/capture/forwarder.h"

#include <unistd.h>

#include "engine/capture/counter_clock.h"
#include "engine/capture/devices.h"
#include "engine/capture/hits.h"
#include "engine/capture/strings.h"
#include "engine/events/target_files.h"
#include "engine/model/fields.h"
#include "symbols/helper.h"

void forwarder_init(struct forwarder *forwarder, struct capture *capture, struct scope *scope,
                    struct exec_watch *execs)
{
    *forwarder =
        (struct forwarder){.capture = capture, .scope = scope, .execs = execs, .own_pid = getpid()};
}

void forwarder_destroy(struct forwarder *forwarder)
{
    open_calls_clear(&forwarder->probed_calls);
    request_owners_forget(&forwarder->requests, 0);
    held_walks_destroy(&forwarder->walks);
    g_free(forwarder->decoded);
}

/* Whether another copy of the event, or the one that replaces it, accounts for this record. */
static bool is_repeated(struct forwarder *forwarder, const struct event_list *list,
                        const struct event *event, const struct record *record)
{
    if (list->copies && !copies_admit(list->copies, record, event->layout, list->decoder.last_id))
        return true;
    if (!forwarder->handover || event->phase == EVENT_STEADY)
        return false;
    bool is_old = event->phase == EVENT_OUTGOING;
    if (record->type == RECORD_SAMPLE && !attr_samples_each(&event->attr))
        return !handover_admits_sampled(forwarder->handover, record->time, is_old);
    return !handover_admits_exact(forwarder->handover, record, event->number, is_old);
}

static struct record head_of_sample(const struct perf_event_header *raw, int cpu)
{
    const struct sample_start *start = (const void *)raw;
    return (struct record){.type = RECORD_SAMPLE,
                           .cpu = (uint16_t)cpu,
                           .time = start->time,
                           .pid = start->pid,
                           .tid = start->tid};
}

/* A helper runs before the worker that has started it gets to list it. */
static void notice_helper(struct forwarder *forwarder, const struct fork_record *fork)
{
    if (fork->head.pid == forwarder->newest_helper && fork->head.pid == fork->head.tid)
        forwarder->newest_helper = 0;
    if (fork->parent_pid == forwarder->own_pid && fork->parent_tid != forwarder->own_pid &&
        fork->head.pid != forwarder->own_pid)
        forwarder->newest_helper = fork->head.pid;
}

static bool is_own(const struct forwarder *forwarder, int32_t pid)
{
    return pid == forwarder->own_pid || (pid && pid == forwarder->newest_helper) ||
           helper_is_process(pid);
}

static bool may_count_for(const struct forwarder *forwarder, const struct event *event, int32_t pid)
{
    /* What viewer does in answer to an event must not count as more of them. */
    if (attr_samples_each(&event->attr) && is_own(forwarder, pid))
        return false;
    /* Before Linux 5.13, children inherit what is meant for a process's threads. */
    return !event->only_pid || pid == event->only_pid;
}

static enum verdict judge_sample(struct forwarder *forwarder, const struct event *event,
                                 const struct perf_event_header *raw, const struct record *head)
{
    if (event->attr.sample_type & PERF_SAMPLE_CGROUP && head->pid > 0) {
        struct cgroup_membership membership =
            cgroup_watch_read_sample(forwarder->capture->cgroups, &event->attr, raw, head->pid);
        scope_hear_of_cgroup(forwarder->scope, membership, head->time);
    }
    return scope_judge(forwarder->scope, head, event->follows_threads);
}

/* It is judged by its first bytes, so that another process's stack is never copied. */
static bool wants_sample(struct forwarder *forwarder, const struct event_list *list,
                         const struct event *event, const struct perf_event_header *raw, int cpu)
{
    const struct record head = head_of_sample(raw, cpu);
    bool is_counted = !is_counter_clock(list, event);
    if (is_counted && event->number == 0)
        forwarder->has_heard_samples = true;
    if (!may_count_for(forwarder, event, head.pid))
        return false;
    if (is_repeated(forwarder, list, event, &head))
        return false;
    enum verdict verdict = judge_sample(forwarder, event, raw, &head);
    if (verdict == VERDICT_UNKNOWN && is_counted) {
        record_count(source_reserve(forwarder->queue), (struct record){.type = RECORD_LOST}, 1,
                     event->number);
        queue_commit(forwarder->queue);
    }
    return verdict == VERDICT_TARGET;
}

static bool wants_side_band(struct forwarder *forwarder, const struct event_list *list,
                            const struct event *event, struct record *record)
{
    if (event->number == CGROUP_MOVE_EVENT && record->type == RECORD_SAMPLE) {
        struct cgroup_membership membership;
        if (cgroup_watch_read_move(forwarder->capture->cgroups, (void *)record, &membership))
            scope_hear_of_cgroup(forwarder->scope, membership, record->time);
        return false;
    }
    if (record->type == RECORD_FORK)
        notice_helper(forwarder, (const void *)record);
    if (is_repeated(forwarder, list, event, record) ||
        scope_judge(forwarder->scope, record, event->follows_threads) != VERDICT_TARGET)
        return false;
    if (forwarder->execs)
        exec_watch_hear(forwarder->execs, record);
    forwarder->last_side_band = record->time;
    return true;
}

/* Sees to what a decoded sample needs, and returns whether it is an occurrence of its event. */
static bool prepare_sample(struct forwarder *forwarder, struct sample_record *sample)
{
    if (!sample->raw_size)
        return true;
    const struct event_kind *kind = kinds_at(&forwarder->capture->kinds, sample->event);
    if (forwarder->capture->strings)
        strings_add_to(forwarder->capture->strings, kind, sample);
    if (kind->matched_strings[0])
        fields_blank_matched(kind, sample);
    if (kind->device_fields[0])
        devices_name(&forwarder->capture->kinds, sample);
    forwarder->fault_samples += kind->holds == HOLDS_PAGES && sample->head.type == RECORD_SAMPLE;
    if (kind->holds == HOLDS_BLOCKS)
        return heap_hits_admit(&forwarder->heap_hits, sample);
    return !kind->has_hits || hit_is_occurrence(&forwarder->probed_calls, sample);
}

/* Whether a probe names the file, and is not in this copy of it. */
static bool lacks_probe(struct capture *capture, const struct map_record *map)
{
    for (size_t i = 0; i < capture->additions->len; i++) {
        struct addition *addition = capture->additions->pdata[i];
        bool applies = !addition->pid || addition->pid == map->head.pid;
        if (applies && target_files_missed(&addition->specs, map->path))
            return true;
    }
    return target_files_missed(&capture->specs, map->path);
}

/* The record is the one that is reserved in the queue. */
static void commit_mapping(struct forwarder *forwarder, const struct map_record *map)
{
    g_autofree char *note = NULL;
    if (lacks_probe(forwarder->capture, map))
        note = g_strdup_printf(
            "the target has loaded %s, which has no probe: calls in it are not counted", map->path);
    queue_commit(forwarder->queue);
    if (note) {
        record_note(source_reserve(forwarder->queue), "not probed", note,
                    "give the probe that path");
        queue_commit(forwarder->queue);
    }
}

static enum decoded decode(struct forwarder *forwarder, struct event_list *list,
                           const struct perf_event_header *raw, int cpu, struct record *out)
{
    if (!forwarder->may_lend)
        return decoder_decode(&list->decoder, raw, cpu, out);
    enum decoded result = decoder_decode_lending(&list->decoder, raw, cpu, out);
    forwarder->has_lent = result == DECODED_RECORD && record_has_lent_copy(out);
    return result;
}

/* The walk goes first, but only decoding tells whether the sample is sent at all. */
static bool forward_walked(struct forwarder *forwarder, struct event_list *list,
                           const struct perf_event_header *raw, const struct walk_record *walk)
{
    if (!forwarder->decoded)
        forwarder->decoded = g_malloc(RECORD_MAX_SIZE);
    struct record *sample = forwarder->decoded;
    int cpu = walk->head.cpu;
    enum decoded result = decode(forwarder, list, raw, cpu, sample);
    if (result == DECODED_RECORD && prepare_sample(forwarder, (void *)sample)) {
        source_send(forwarder->queue, &walk->head);
        source_send(forwarder->queue, sample);
    }
    return result != DECODED_CORRUPT;
}

/* -C is about where system calls are made. Waits are on no CPU. */
static bool keep_sums_on(const struct cpu_map *cpus, struct sample_record *record)
{
    struct timing_header *header = (void *)(record + 1);
    struct timing_sum *sums = (void *)(header + 1);
    if (record->raw_size < sizeof *header + header->count * sizeof *sums)
        return false;
    uint16_t kept = 0;
    for (size_t i = 0; i < header->count; i++) {
        if (sums[i].key.timed != TIMED_SYSCALL || cpu_map_index(cpus, sums[i].key.cpu) >= 0)
            sums[kept++] = sums[i];
        else if (i + 1 == header->count)
            record->has_stack = false;
    }
    header->count = kept;
    return kept > 0;
}

/* The programs have judged the thread, at the time of each occurrence. */
bool forwarder_wants_timing(const struct forwarder *forwarder, struct sample_record *record)
{
    const struct target *target = &forwarder->capture->target;
    const struct timing_header *header = (const void *)(record + 1);
    if (record->raw_size < sizeof *header)
        return false;
    if (header->message == MESSAGE_OBJECT)
        return true;
    if (helper_is_process(record->head.pid))
        return false;
    return target->cpus == target->online || keep_sums_on(target->cpus, record);
}

static bool forward_timing(struct forwarder *forwarder, struct event_list *list,
                           const struct event *event, const struct perf_event_header *raw, int cpu)
{
    if (!forwarder->decoded)
        forwarder->decoded = g_malloc(RECORD_MAX_SIZE);
    struct sample_record *record = (void *)forwarder->decoded;
    const struct walk_record *walk = held_walks_take(&forwarder->walks, cpu, event->dispatch, raw);
    enum decoded result = decoder_decode(&list->decoder, raw, cpu, &record->head);
    if (result != DECODED_RECORD || !forwarder_wants_timing(forwarder, record))
        return result != DECODED_CORRUPT;
    record->event = event->topic;
    timer_remove_hook_frames(event->timer, record);
    if (walk && record->has_stack)
        source_send(forwarder->queue, &walk->head);
    source_send(forwarder->queue, &record->head);
    return true;
}

static bool is_step_of_request(const struct kinds *kinds, const struct event *event)
{
    return event->attr.type == PERF_TYPE_TRACEPOINT && event->number < kinds->events->len &&
           kinds_at(kinds, event->number)->request_step && kinds_at(kinds, event->number)->role;
}

/* Whose it is depends on the request, and not on the task that it was taken in. */
static bool forward_request(struct forwarder *forwarder, struct event_list *list,
                            const struct event *event, const struct perf_event_header *raw, int cpu)
{
    const struct capture *capture = forwarder->capture;
    const struct record head = head_of_sample(raw, cpu);
    if (is_repeated(forwarder, list, event, &head))
        return true;
    bool is_of_target = may_count_for(forwarder, event, head.pid) &&
                        cpu_map_index(capture->target.cpus, cpu) >= 0 &&
                        judge_sample(forwarder, event, raw, &head) == VERDICT_TARGET;
    bool is_whole_machine = capture->target.kind == TARGET_SYSTEM && !event->only_pid;
    struct sample_record *sample = source_reserve(forwarder->queue);
    enum decoded result = decoder_decode(&list->decoder, raw, cpu, &sample->head);
    if (result == DECODED_RECORD &&
        request_owners_assign(&forwarder->requests, kinds_at(&capture->kinds, event->number),
                              sample, is_of_target, is_whole_machine) &&
        prepare_sample(forwarder, sample))
        queue_commit(forwarder->queue);
    return result != DECODED_CORRUPT;
}

bool forwarder_take(struct forwarder *forwarder, struct event_list *list,
                    const struct perf_event_header *raw, int cpu)
{
    const struct event *event;
    forwarder->has_lent = false;
    if (!event_list_find_writer(list, raw, &event))
        return false;
    if (!event) {
        held_walks_forget(&forwarder->walks, cpu);
        return true;
    }
    if (event->number == WALK_EVENT) {
        if (raw->type == PERF_RECORD_SAMPLE && event->strings)
            strings_hold(event->strings, cpu, raw);
        else if (raw->type == PERF_RECORD_SAMPLE)
            held_walks_add(&forwarder->walks, cpu, raw);
        return true;
    }
    if (event->timer)
        return raw->type != PERF_RECORD_SAMPLE || forward_timing(forwarder, list, event, raw, cpu);
    bool is_sample = raw->type == PERF_RECORD_SAMPLE && !is_side_band_event(event->number);
    const struct walk_record *walk =
        is_sample && forwarder->walks.by_cpu && !event->is_brief
            ? held_walks_take(&forwarder->walks, cpu, event->dispatch, raw)
            : NULL;
    if (is_sample && is_step_of_request(&forwarder->capture->kinds, event))
        return forward_request(forwarder, list, event, raw, cpu);
    if (is_sample && !wants_sample(forwarder, list, event, raw, cpu))
        return true;
    if (walk)
        return forward_walked(forwarder, list, raw, walk);
    if (raw->type == PERF_RECORD_CGROUP && forwarder->capture->cgroups)
        cgroup_watch_add_cgroup(forwarder->capture->cgroups, raw);

    struct record *record = source_reserve(forwarder->queue);
    enum decoded result = decode(forwarder, list, raw, cpu, record);
    if (result != DECODED_RECORD)
        return result != DECODED_CORRUPT;
    bool is_wanted = is_sample ? prepare_sample(forwarder, (void *)record)
                               : wants_side_band(forwarder, list, event, record);
    if (is_wanted && record->type == RECORD_MAP)
        commit_mapping(forwarder, (const void *)record);
    else if (is_wanted)
        queue_commit(forwarder->queue);
    return true;
}
