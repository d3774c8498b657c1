#include "engine/formats/stream_input.h"

#include <zlib.h>

#include "engine/formats/manifest.h"
#include "engine/formats/stream.h"
#include "engine/formats/stream_cells.h"

enum {
    LONGEST_PREAMBLE = 64 * 1024, /* what a shell's start-up files may print */
    LARGEST_PART = 16 << 20,
    MOST_MEMORY = 64 << 20, /* of one part, unpacked */
    LONGEST_STRING = 256 * 1024,
    LIMIT_FACTOR = 4, /* a writer passes its limits by up to one interval */
    DEEPEST_STACK = 2 * LARGEST_MAX_STACK,
};

struct stream_input {
    GByteArray *packed, *unpacked;
    z_stream unpacker;
    bool is_greeted;
    /* How many have been numbered. */
    size_t strings, string_bytes, frames, tasks, details, events;
    GArray *depths; /* of each stack, as uint16_t */
};

static void start_afresh(struct stream_input *input)
{
    input->strings = input->string_bytes = input->frames = input->tasks = 0;
    input->details = DETAIL_OTHER;
    g_array_set_size(input->depths, STACK_CUT + 1);
}

struct stream_input *stream_input_new(void)
{
    struct stream_input *input = g_new(struct stream_input, 1);
    *input = (struct stream_input){.packed = g_byte_array_new(),
                                   .unpacked = g_byte_array_new(),
                                   .depths = g_array_new(FALSE, TRUE, sizeof(uint16_t))};
    inflateInit(&input->unpacker);
    start_afresh(input);
    return input;
}

void stream_input_free(struct stream_input *input)
{
    if (!input)
        return;
    inflateEnd(&input->unpacker);
    g_byte_array_unref(input->packed);
    g_byte_array_unref(input->unpacked);
    g_array_unref(input->depths);
    g_free(input);
}

void stream_input_give(struct stream_input *input, const void *bytes, size_t size)
{
    g_byte_array_append(input->packed, bytes, (unsigned)size);
}

bool stream_input_is_greeted(const struct stream_input *input)
{
    return input->is_greeted;
}

void stream_part_clear(struct stream_part *part)
{
    stream__part__free_unpacked(part->message, NULL);
    json_object_put(part->events);
    json_object_put(part->slices);
    *part = (struct stream_part){0};
}

static bool are_within(const uint32_t *numbers, size_t count, size_t most)
{
    for (size_t i = 0; i < count; i++)
        if (numbers[i] > most)
            return false;
    return true;
}

static bool check_strings(struct stream_input *input, const Stream__Part *part)
{
    input->strings += part->n_strings;
    for (size_t i = 0; i < part->n_strings; i++) {
        if (strlen(part->strings[i]) > LONGEST_STRING)
            return false;
        input->string_bytes += foreign_text_cost(part->strings[i]);
    }
    for (size_t i = 0; i < part->n_tasks; i++)
        input->string_bytes += foreign_text_cost(part->tasks[i]->lineage);
    return input->strings <= (size_t)LIMIT_FACTOR * STREAM_IDS &&
           input->string_bytes <= (size_t)2 * LIMIT_FACTOR * STREAM_STRING_BYTES;
}

static bool check_frames(struct stream_input *input, const Stream__Part *part)
{
    for (size_t i = 0; i < part->n_frames; i++) {
        const Stream__Frame *frame = part->frames[i];
        const uint32_t strings[] = {frame->dso, frame->symbol, frame->kind, frame->failure};
        if (!are_within(strings, G_N_ELEMENTS(strings), input->strings) || frame->n_lines % 3 ||
            frame->n_lines > 3UL * MAX_INLINE_DEPTH)
            return false;
        for (size_t line = 0; line < frame->n_lines; line += 3)
            if (!are_within(frame->lines + line, 2, input->strings))
                return false;
    }
    input->frames += part->n_frames;
    return input->frames <= (size_t)LIMIT_FACTOR * STREAM_IDS;
}

static bool check_stacks(struct stream_input *input, const Stream__Part *part)
{
    if (part->n_stacks % 2 ||
        input->depths->len + part->n_stacks / 2 > (size_t)LIMIT_FACTOR * STREAM_IDS)
        return false;
    for (size_t i = 0; i < part->n_stacks; i += 2) {
        uint32_t caller = part->stacks[i], frame = part->stacks[i + 1];
        if (caller >= input->depths->len || !frame || frame > input->frames)
            return false;
        uint16_t depth = g_array_index(input->depths, uint16_t, caller) + 1;
        if (depth > DEEPEST_STACK)
            return false;
        g_array_append_val(input->depths, depth);
    }
    return true;
}

static bool check_tasks_and_details(struct stream_input *input, const Stream__Part *part)
{
    for (size_t i = 0; i < part->n_tasks; i++) {
        const Stream__Task *task = part->tasks[i];
        const uint32_t strings[] = {task->name, task->process, task->cgroup, task->user};
        if (!are_within(strings, G_N_ELEMENTS(strings), input->strings))
            return false;
    }
    for (size_t i = 0; i < part->n_details; i++) {
        const Stream__Detail *detail = part->details[i];
        if (detail->n_numbers != detail->n_fields || detail->n_texts != detail->n_fields ||
            !are_within(detail->fields, detail->n_fields, input->strings) ||
            !are_within(detail->texts, detail->n_texts, input->strings))
            return false;
    }
    input->tasks += part->n_tasks;
    input->details += part->n_details;
    return input->tasks <= (size_t)LIMIT_FACTOR * STREAM_TASKS &&
           input->details <= MAX_DETAILS + STREAM_DETAILS + 2;
}

static bool check_cells(const struct stream_input *input, const Stream__Part *part)
{
    const uint64_t most_amount = UINT64_C(1) << 50;
    for (size_t i = 0; i < part->n_cells; i++) {
        if (part->cells[i]->event >= input->events)
            return false;
        for (size_t index = 0; index < part->cells[i]->n_tasks; index++) {
            struct stream_cell cell = stream_cells_at(part->cells[i], index);
            if (!cell.task || cell.task > input->tasks || !cell.frame ||
                cell.frame > input->frames || cell.callers >= input->depths->len ||
                cell.detail > input->details || cell.samples > most_amount)
                return false;
        }
    }
    return are_within(part->held_events, part->n_held_events, input->events - 1);
}

/* NULL for no text, and for one that is bad, which it tells by `is_sound`. */
static struct json_object *parse_manifest(const char *text, size_t *bytes, bool *is_sound)
{
    if (!*text)
        return NULL;
    *bytes += manifest_cost(text);
    struct json_object *manifest = *bytes <= MOST_MEMORY ? json_tokener_parse(text) : NULL;
    *is_sound &= manifest != NULL;
    return manifest;
}

static bool check_part(struct stream_input *input, struct stream_part *part)
{
    const Stream__Part *message = part->message;
    bool is_sound = message->end < FOREVER / 4;
    part->events = parse_manifest(message->events, &part->bytes, &is_sound);
    part->slices = parse_manifest(message->slices, &part->bytes, &is_sound);
    if (part->events) {
        const char *names[MAX_EVENTS];
        size_t count = manifest_event_names(part->events, names);
        is_sound &= count >= input->events;
        input->events = count;
    }
    if (message->starts_afresh)
        start_afresh(input);
    const Stream__Answer *answer = message->answer;
    return is_sound && input->events && check_strings(input, message) &&
           check_frames(input, message) && check_stacks(input, message) &&
           check_tasks_and_details(input, message) && check_cells(input, message) &&
           (!answer || (uint64_t)answer->first_event + answer->event_count <= input->events);
}

static void *allocate_within_limit(void *bytes, size_t size)
{
    enum { OVERHEAD = 32 };
    *(size_t *)bytes += size + OVERHEAD;
    return *(size_t *)bytes <= MOST_MEMORY ? malloc(size) : NULL;
}

static void release(void *bytes G_GNUC_UNUSED, void *memory)
{
    free(memory);
}

static enum stream_result find_greeting(struct stream_input *input, struct error *error)
{
    GByteArray *packed = input->packed;
    size_t common = strlen(STREAM_GREETING) - strlen("1\n");
    const uint8_t *found =
        packed->len ? memmem(packed->data, packed->len, STREAM_GREETING, common) : NULL;
    if (!found || (size_t)(found - packed->data) + strlen(STREAM_GREETING) > packed->len) {
        error_set(error, "it prints something else than viewer's stream");
        return packed->len > LONGEST_PREAMBLE ? STREAM_DAMAGED : STREAM_NEEDS_MORE;
    }
    if (memcmp(found, STREAM_GREETING, strlen(STREAM_GREETING)) != 0) {
        error_set(error, "its viewer is of a later kind than this one; upgrade here");
        return STREAM_DAMAGED;
    }
    g_byte_array_remove_range(packed, 0,
                              (unsigned)((size_t)(found - packed->data) + strlen(STREAM_GREETING)));
    input->is_greeted = true;
    return STREAM_PART;
}

/* Unpacks until there are `size` bytes, and no more. */
static enum stream_result unpack(struct stream_input *input, size_t size)
{
    enum { STEP = 64 * 1024 };
    z_stream *unpacker = &input->unpacker;
    while (input->unpacked->len < size) {
        unsigned before = input->unpacked->len, room = (unsigned)MIN(size - before, STEP);
        g_byte_array_set_size(input->unpacked, before + room);
        unpacker->next_in = input->packed->data;
        unpacker->avail_in = input->packed->len;
        unpacker->next_out = input->unpacked->data + before;
        unpacker->avail_out = room;
        int result = inflate(unpacker, Z_SYNC_FLUSH);
        g_byte_array_remove_range(input->packed, 0, input->packed->len - unpacker->avail_in);
        g_byte_array_set_size(input->unpacked, before + room - unpacker->avail_out);
        if (result != Z_OK && result != Z_BUF_ERROR)
            return STREAM_DAMAGED;
        if (unpacker->avail_out)
            return STREAM_NEEDS_MORE;
    }
    return STREAM_PART;
}

enum stream_result stream_input_take(struct stream_input *input, struct stream_part *part,
                                     struct error *error)
{
    enum stream_result result = input->is_greeted ? STREAM_PART : find_greeting(input, error);
    if (result != STREAM_PART)
        return result;
    error_set(error, "what it sends is damaged, or beyond viewer's limits");
    uint32_t size;
    if ((result = unpack(input, sizeof size)) != STREAM_PART)
        return result;
    memcpy(&size, input->unpacked->data, sizeof size);
    size = GUINT32_FROM_LE(size);
    if ((result = size > LARGEST_PART ? STREAM_DAMAGED : unpack(input, sizeof size + size)) !=
        STREAM_PART)
        return result;
    *part = (struct stream_part){.bytes = size};
    ProtobufCAllocator allocator = {allocate_within_limit, release, &part->bytes};
    part->message = stream__part__unpack(&allocator, size, input->unpacked->data + sizeof size);
    g_byte_array_unref(input->unpacked);
    input->unpacked = g_byte_array_new();
    if (part->message && check_part(input, part))
        return STREAM_PART;
    stream_part_clear(part);
    return STREAM_DAMAGED;
}
