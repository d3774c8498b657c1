/* The kernel's records of mappings, tasks, switches and losses. */
#include <sys/mman.h>

#include "engine/capture/decoding.h"

static bool decode_map(struct decoding *d, bool is_old)
{
    d->head.type = RECORD_MAP;
    read_task(d);
    struct map_record *map = record_start(d->out, sizeof *map, d->head);
    map->start = cursor_u64(&d->in);
    map->length = cursor_u64(&d->in);
    map->offset = cursor_u64(&d->in);
    if (is_old) {
        record_add_strings(&map->head, map->path, (const char *[]){cursor_string(&d->in)}, 1);
        return !(d->misc & PERF_RECORD_MISC_MMAP_DATA);
    }
    /* Some kernels leak this flag to listeners that did not ask for build-ids. */
    if (d->misc & PERF_RECORD_MISC_MMAP_BUILD_ID &&
        (d->layout->asked_build_id || d->decoder->reads_a_file)) {
        size_t size = cursor_u32(&d->in) & 0xff;
        const void *bytes = cursor_take(&d->in, sizeof map->build_id.bytes);
        map->build_id = build_id_make(bytes, bytes ? size : 0);
    } else {
        cursor_u64(&d->in); /* device */
        map->inode = cursor_u64(&d->in);
        cursor_u64(&d->in); /* generation */
        if (d->decoder->wall_zero)
            map->mapped_at = d->decoder->wall_zero + d->head.time;
    }
    uint32_t protection = cursor_u32(&d->in);
    cursor_u32(&d->in); /* flags */
    record_add_strings(&map->head, map->path, (const char *[]){cursor_string(&d->in)}, 1);
    return protection & PROT_EXEC || mode_of(d->misc) == MODE_KERNEL;
}

static bool decode_name(struct decoding *d)
{
    d->head.type = d->misc & PERF_RECORD_MISC_COMM_EXEC ? RECORD_EXEC : RECORD_RENAME;
    read_task(d);
    record_task(d->out, d->head, cursor_string(&d->in));
    return true;
}

static bool decode_birth_or_death(struct decoding *d, enum record_type type)
{
    d->head.type = (uint16_t)type;
    struct fork_record *fork = record_start(d->out, sizeof *fork, d->head);
    fork->head.pid = cursor_i32(&d->in);
    fork->parent_pid = cursor_i32(&d->in);
    fork->head.tid = cursor_i32(&d->in);
    fork->parent_tid = cursor_i32(&d->in);
    return true;
}

static bool decode_kernel_code(struct decoding *d)
{
    d->head.type = RECORD_KERNEL_CODE;
    struct code_record *code = record_start(d->out, sizeof *code, d->head);
    code->start = cursor_u64(&d->in);
    code->length = cursor_u32(&d->in);
    uint16_t type = cursor_u16(&d->in), flags = cursor_u16(&d->in);
    const char *name = flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER ? "" : cursor_string(&d->in);
    record_add_strings(&code->head, code->name, &name, 1);
    return type == PERF_RECORD_KSYMBOL_TYPE_BPF;
}

static bool decode_count(struct decoding *d, enum record_type type, uint64_t count, uint16_t event)
{
    d->head.type = (uint16_t)type;
    record_count(d->out, d->head, count, event);
    return true;
}

/* The record is about the task in its trailer. Following CPUs, it names the other task too. */
static bool decode_switch(struct decoding *d, bool names_other)
{
    cursor_take(&d->in, names_other ? 8 : 0);
    read_task(d);
    enum switch_kind kind = !(d->misc & PERF_RECORD_MISC_SWITCH_OUT)        ? SWITCH_IN
                            : d->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? SWITCH_PREEMPTED
                                                                            : SWITCH_BLOCKED;
    return decode_count(d, RECORD_SWITCH, kind, d->layout->event) && d->head.pid > 0;
}

/* The body has the time and the event's ids. Only the trailer names the task that was running. */
static bool decode_throttle(struct decoding *d)
{
    cursor_take_array(&d->in, 3, 8);
    if (d->layout->has_trailer && d->layout->sample_type & PERF_SAMPLE_TID)
        read_task(d);
    return decode_count(d, RECORD_THROTTLE, 1, d->layout->event);
}

static bool decode_cpu_time(struct decoding *d)
{
    if (d->layout->read_format != CPU_TIME_READ_FORMAT)
        return false;
    read_task(d);
    cursor_u64(&d->in); /* the count */
    uint64_t time = cursor_u64(&d->in);
    uint64_t before_cpu = TRAILER_FIELDS & ~(uint64_t)(PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
    cursor_take_array(&d->in, words_of(d->layout->sample_type & before_cpu), 8);
    d->head.cpu = (uint16_t)optional_word(d, PERF_SAMPLE_CPU, d->head.cpu);
    d->head.type = RECORD_CPU_TIME;
    struct sample_record *clock = record_start(d->out, sizeof *clock, d->head);
    clock->period = time;
    clock->event = d->layout->event;
    return clock->event != NO_EVENT;
}

bool decode_side_band(struct decoding *d, uint32_t type)
{
    switch (type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return decode_map(d, type == PERF_RECORD_MMAP);
    case PERF_RECORD_COMM:
        return decode_name(d);
    case PERF_RECORD_FORK:
        return decode_birth_or_death(d, RECORD_FORK);
    case PERF_RECORD_EXIT:
        return decode_birth_or_death(d, RECORD_EXIT);
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        return decode_switch(d, type == PERF_RECORD_SWITCH_CPU_WIDE);
    case PERF_RECORD_KSYMBOL:
        return decode_kernel_code(d);
    case PERF_RECORD_LOST:
        /* The id is that of the next event to write; the lost records can be anyone's. */
        cursor_u64(&d->in);
        return decode_count(d, RECORD_LOST, cursor_u64(&d->in), ANY_EVENT);
    case PERF_RECORD_LOST_SAMPLES:
        return decode_count(d, RECORD_LOST, cursor_u64(&d->in), d->layout->event);
    case PERF_RECORD_READ:
        return decode_cpu_time(d);
    case PERF_RECORD_THROTTLE:
        return decode_throttle(d);
    default:
        return false;
    }
}
