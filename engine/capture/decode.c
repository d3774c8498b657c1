#include "engine/capture/decode.h"

#include "engine/capture/decoding.h"
#include "engine/model/held.h"

#define CONTEXT_USER_DEFERRED ((uint64_t)-640) /* the cookie follows it */

enum { SMALLEST_LENT_COPY = 2048 };

struct id_entry {
    uint64_t id;
    uint32_t layout;
};

void decoder_init(struct decoder *decoder)
{
    *decoder = (struct decoder){.layouts = g_array_new(FALSE, FALSE, sizeof(struct layout))};
    table_init(&decoder->ids, sizeof(uint64_t), sizeof(struct id_entry));
}

void decoder_destroy(struct decoder *decoder)
{
    g_array_unref(decoder->layouts);
    table_destroy(&decoder->ids);
}

uint32_t decoder_add_layout(struct decoder *decoder, const struct perf_event_attr *attr,
                            uint16_t event)
{
    struct layout layout = {
        .sample_type = attr->sample_type,
        .read_format = attr->read_format,
        .branch_type = attr->branch_sample_type,
        .register_mask = attr->sample_regs_user,
        .period = attr->freq ? 1 : attr->sample_period,
        .event = event,
        .asked_build_id = attr->build_id,
        .has_trailer = attr->sample_id_all,
        .is_inherited = attr->inherit,
    };
    g_array_append_val(decoder->layouts, layout);
    decoder->last_layout = NULL;
    return decoder->layouts->len - 1;
}

void decoder_add_id(struct decoder *decoder, uint64_t id, uint32_t layout)
{
    ((struct id_entry *)table_entry(&decoder->ids, &id, sizeof id))->layout = layout;
}

struct layout *decoder_layout(const struct decoder *decoder, uint32_t number)
{
    return &g_array_index(decoder->layouts, struct layout, number);
}

const struct layout *decoder_layout_of_id(const struct decoder *decoder, uint64_t id)
{
    uint32_t found = table_find(&decoder->ids, &id, sizeof id);
    const struct id_entry *entry = table_at(&decoder->ids, found);
    return found ? decoder_layout(decoder, entry->layout) : NULL;
}

/* Word `index` of the record, the header being word 0; 0 when there is no such word. */
static uint64_t word_at(const struct perf_event_header *raw, size_t index)
{
    uint64_t word = 0;
    if (index > 0 && index < raw->size / sizeof word)
        memcpy(&word, (const char *)raw + index * sizeof word, sizeof word);
    return word;
}

/* The identifier comes first in a sample and last in any other record. The older id stands at a
 * place that all events must agree on. */
static uint64_t id_of(const struct layout *any, const struct perf_event_header *raw)
{
    uint64_t fields = any->sample_type;
    bool is_sample = raw->type == PERF_RECORD_SAMPLE;
    if (fields & PERF_SAMPLE_IDENTIFIER)
        return word_at(raw, is_sample ? 1 : raw->size / 8U - 1);
    if (!(fields & PERF_SAMPLE_ID))
        return 0;
    return word_at(raw, is_sample
                            ? 1 + words_of(fields & (PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                                     PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR))
                            : raw->size / 8U - 1 -
                                  words_of(fields & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)));
}

static const struct layout *layout_of(struct decoder *decoder, const struct perf_event_header *raw)
{
    const struct layout *first = (const void *)decoder->layouts->data;
    if (decoder->reads_a_file && decoder->layouts->len == 1)
        return first;
    uint64_t id = id_of(first, raw);
    if (id != decoder->last_id || !decoder->last_layout) {
        decoder->last_id = id;
        decoder->last_layout = decoder_layout_of_id(decoder, id);
    }
    return decoder->last_layout
               ?: decoder->reads_a_file && raw->type != PERF_RECORD_SAMPLE ? first
                                                                           : NULL;
}

static uint64_t time_of(const struct layout *layout, const struct perf_event_header *raw)
{
    uint64_t fields = layout->sample_type;
    if (!(fields & PERF_SAMPLE_TIME) || (raw->type != PERF_RECORD_SAMPLE && !layout->has_trailer))
        return 0;
    if (raw->type == PERF_RECORD_SAMPLE)
        return word_at(raw, 1 + words_of(fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
                                                   PERF_SAMPLE_TID)));
    return word_at(raw,
                   raw->size / 8U - words_of(fields & TRAILER_FIELDS & ~(uint64_t)PERF_SAMPLE_TID));
}

uint64_t decoder_time(struct decoder *decoder, const struct perf_event_header *raw)
{
    const struct layout *layout = layout_of(decoder, raw);
    return layout ? time_of(layout, raw) : 0;
}

static struct cursor take_counts(struct decoding *d)
{
    struct cursor start = d->in;
    uint64_t format = d->layout->read_format,
             events = format & PERF_FORMAT_GROUP ? cursor_u64(&d->in) : 1;
    cursor_take_array(
        &d->in,
        words_of(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)), 8);
    cursor_take_array(&d->in, events,
                      8 * (1 + words_of(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST))));
    return cursor_over(start.at, start.left - d->in.left);
}

static void skip_branches(struct decoding *d)
{
    uint64_t count = cursor_u64(&d->in);
    cursor_take(&d->in, d->layout->branch_type & PERF_SAMPLE_BRANCH_HW_INDEX ? 8 : 0);
    cursor_take_array(&d->in, count, sizeof(struct perf_branch_entry));
}

/* Markers in the chain say whose addresses follow. The kernel's come first. Returns the cookie of a
 * user part that is deferred, or 0. */
static uint64_t split_chain(struct cursor chain, struct sampled_stack *stack)
{
    for (uint64_t context = PERF_CONTEXT_USER; chain.left;) {
        uint64_t address = cursor_u64(&chain);
        if (address == CONTEXT_USER_DEFERRED)
            return cursor_u64(&chain);
        if (address >= (uint64_t)PERF_CONTEXT_MAX)
            context = address;
        else if (context == (uint64_t)PERF_CONTEXT_USER)
            stack->words[stack->kernel_depth + stack->user_depth++] = address;
        else if (context == (uint64_t)PERF_CONTEXT_KERNEL && !stack->user_depth)
            stack->words[stack->kernel_depth++] = address;
    }
    return 0;
}

/* Returns where the stack ends. Of the copy, only the part that the kernel could fill is kept. */
static void *decode_stack(struct decoding *d, struct cursor chain, struct sampled_stack *stack)
{
    *stack = (struct sampled_stack){0};
    d->extras->cookie = split_chain(chain, stack);
    uint64_t abi = optional_word(d, PERF_SAMPLE_REGS_USER, PERF_SAMPLE_REGS_ABI_NONE);
    stack->register_mask = abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : d->layout->register_mask;
    stack->register_count = (uint8_t)words_of(stack->register_mask);
    stack->is_32_bit = abi == PERF_SAMPLE_REGS_ABI_32;
    const void *registers = cursor_take_array(&d->in, stack->register_count, 8);
    uint64_t room = optional_word(d, PERF_SAMPLE_STACK_USER, 0);
    const void *copy = cursor_take(&d->in, room);
    uint64_t filled = room ? cursor_u64(&d->in) : 0;
    if (d->in.failed)
        return stack;
    stack->copy_size = (uint16_t)MIN(filled, room);
    void *end =
        mempcpy((void *)sampled_registers(stack), registers, (size_t)8 * stack->register_count);
    if (d->may_lend && stack->copy_size >= SMALLEST_LENT_COPY)
        stack->lent_copy = copy;
    else if (copy)
        end = mempcpy(end, copy, stack->copy_size);
    return end;
}

/* Newer versions of perf measure time off the CPU in BPF, and the raw data holds the sample that is
 * meant: the task, the time and the user stack. Returns the stack. */
static struct cursor unwrap_off_cpu(struct decoding *d, struct sample_record *sample,
                                    struct cursor raw)
{
    sample->head.pid = cursor_i32(&raw);
    sample->head.tid = cursor_i32(&raw);
    sample->period = cursor_u64(&raw);
    uint64_t depth = cursor_u64(&raw);
    const void *addresses = cursor_take_array(&raw, depth, 8);
    struct cursor chain = cursor_over(addresses, addresses ? depth * 8 : 0), first = chain;
    cursor_u64(&first); /* the marker of user code */
    sample->ip = cursor_u64(&first);
    sample->mode = MODE_USER;
    sample->raw_size = 0;
    d->in.failed |= raw.failed;
    return chain;
}

/* Of viewer's own events only those of `memory` have an address. The page's size comes last. */
static struct page_fault fault_at(const struct decoding *d, uint64_t address)
{
    struct page_fault fault = {.address = address};
    if (d->layout->sample_type & PERF_SAMPLE_DATA_PAGE_SIZE && d->in.left >= sizeof(uint64_t))
        memcpy(&fault.page_size, d->in.at + d->in.left - sizeof(uint64_t), sizeof(uint64_t));
    return fault;
}

static void decode_sample_body(struct decoding *d, struct sample_record *sample, uint64_t address)
{
    uint64_t fields = d->layout->sample_type;
    if (fields & PERF_SAMPLE_READ)
        d->extras->counts = take_counts(d);
    uint64_t depth = optional_word(d, PERF_SAMPLE_CALLCHAIN, 0);
    const void *addresses = cursor_take_array(&d->in, depth, 8);
    sample->raw_size = fields & PERF_SAMPLE_RAW ? cursor_u32(&d->in) : 0;
    const void *raw = cursor_take(&d->in, sample->raw_size);
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(d);
    if (d->in.failed)
        return;
    struct cursor chain = cursor_over(addresses, depth * 8);
    if (d->layout->is_perfs_off_cpu && fields & PERF_SAMPLE_RAW)
        chain = unwrap_off_cpu(d, sample, cursor_over(raw, sample->raw_size));
    struct page_fault fault;
    if (fields & PERF_SAMPLE_ADDR && !d->decoder->reads_a_file) {
        fault = fault_at(d, address);
        raw = &fault;
        sample->raw_size = sizeof fault;
    }
    char *end = mempcpy(sample + 1, raw, sample->raw_size);
    if (d->decoder->reads_a_file) {
        /* An empty chain is how a sample that was taken without a stack is written. */
        sample->has_stack = chain.left || fields & PERF_SAMPLE_STACK_USER;
    } else {
        sample->has_stack = fields & PERF_SAMPLE_CALLCHAIN;
        sample->has_stack_top =
            !sample->has_stack && fields & PERF_SAMPLE_STACK_USER && sample->mode == MODE_USER;
    }
    d->may_lend &= sample->head.type == RECORD_SAMPLE && sample->has_stack;
    if (sample->has_stack || sample->has_stack_top)
        end = decode_stack(d, chain, (void *)sample_stack(sample));
    sample->head.size = record_align((size_t)(end - (char *)sample));
}

/* The fields come in this order, which is not that of their flags. */
static bool decode_sample(struct decoding *d)
{
    struct sample_record *sample = d->out;
    optional_word(d, PERF_SAMPLE_IDENTIFIER, 0);
    uint64_t ip = optional_word(d, PERF_SAMPLE_IP, 0);
    if (d->layout->sample_type & PERF_SAMPLE_TID)
        read_task(d);
    d->head.time = optional_word(d, PERF_SAMPLE_TIME, 0);
    uint64_t address = optional_word(d, PERF_SAMPLE_ADDR, 0);
    optional_word(d, PERF_SAMPLE_ID, 0);
    optional_word(d, PERF_SAMPLE_STREAM_ID, 0);
    d->head.cpu = (uint16_t)optional_word(d, PERF_SAMPLE_CPU, d->head.cpu);
    d->head.type = d->layout->event == SWITCH_EVENT ? RECORD_SWITCH_STACK : RECORD_SAMPLE;
    if (d->layout->event == TIMING_EVENT)
        d->head.type = RECORD_TIMING;
    if (d->layout->is_brief)
        d->head.type = RECORD_BRIEF;
    if (d->layout->only_measures_time)
        d->head.type = RECORD_CPU_TIME;
    d->head.size = sizeof *sample;
    *sample = (struct sample_record){
        .head = d->head,
        .ip = ip,
        .period = optional_word(d, PERF_SAMPLE_PERIOD, d->layout->period),
        .event = d->layout->event,
        .mode = (uint8_t)mode_of(d->misc),
    };
    if (d->layout->sample_type & (PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW |
                                  PERF_SAMPLE_STACK_USER | PERF_SAMPLE_ADDR))
        decode_sample_body(d, sample, address);
    return sample->event != NO_EVENT;
}

static enum decoded decode(struct decoder *decoder, const struct perf_event_header *raw, int cpu,
                           bool may_lend, struct record *out, struct sample_extras *extras)
{
    struct decoding d = {
        .decoder = decoder,
        .layout = layout_of(decoder, raw),
        .misc = raw->misc,
        .in = cursor_over(raw + 1, raw->size - sizeof *raw),
        .head = {.cpu = (uint16_t)cpu},
        .out = out,
        .extras = extras,
        .may_lend = may_lend,
    };
    *extras = (struct sample_extras){.layout = d.layout};
    if (!d.layout)
        return DECODED_CORRUPT;
    bool wanted;
    if (raw->type == PERF_RECORD_SAMPLE) {
        wanted = decode_sample(&d);
    } else {
        d.head.time = time_of(d.layout, raw);
        wanted = decode_side_band(&d, raw->type);
    }
    return d.in.failed ? DECODED_CORRUPT : wanted ? DECODED_RECORD : DECODED_NOTHING;
}

enum decoded decoder_decode(struct decoder *decoder, const struct perf_event_header *raw, int cpu,
                            struct record *out)
{
    struct sample_extras ignored;
    return decode(decoder, raw, cpu, false, out, &ignored);
}

enum decoded decoder_decode_lending(struct decoder *decoder, const struct perf_event_header *raw,
                                    int cpu, struct record *out)
{
    struct sample_extras ignored;
    return decode(decoder, raw, cpu, true, out, &ignored);
}

enum decoded decoder_decode_sample(struct decoder *decoder, const struct perf_event_header *raw,
                                   struct record *out, struct sample_extras *extras)
{
    return decode(decoder, raw, CPU_UNKNOWN, false, out, extras);
}

bool decoder_decode_chain(struct decoder *decoder, const struct perf_event_header *raw,
                          struct deferred_chain *chain)
{
    const struct layout *layout = layout_of(decoder, raw);
    struct cursor in = cursor_over(raw + 1, raw->size - sizeof *raw);
    chain->cookie = cursor_u64(&in);
    uint64_t depth = cursor_u64(&in);
    chain->addresses = cursor_over(cursor_take_array(&in, depth, 8), depth * 8);
    cursor_i32(&in); /* the trailer's pid */
    chain->tid = cursor_i32(&in);
    return !in.failed && layout && layout->has_trailer && layout->sample_type & PERF_SAMPLE_TID;
}
