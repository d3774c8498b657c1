/*
 * The file of a runtime that has a walker, which is also the memory of its process. The last byte
 * picks the kind of sample.
 */
#include <string.h>

#include "engine/runtimes/python/lines.h"
#include "engine/runtimes/runtime.h"
#include "tests/fuzz/fuzz.h"

/* Every address leads somewhere into the input, so that chance pointers reach the depths. */
struct input_memory {
    struct memory memory;
    const uint8_t *data;
    size_t size;
};

static bool read_input(struct memory *memory, uint64_t address, void *to, size_t size)
{
    const struct input_memory *input = (struct input_memory *)memory;
    size_t offset = address % input->size;
    if (size > input->size - offset)
        return false;
    memcpy(to, input->data + offset, size);
    return true;
}

static void list(const struct runtime_type *type, void *instance, struct runtime_sample *sample)
{
    struct runtime_frame room[64];
    struct runtime_frames frames = {.at = room, .capacity = sample->wants_callers ? 64 : 1};
    type->list_frames(instance, sample, &frames);
    for (size_t i = 0; i < frames.count; i++)
        g_assert(room[i].function->name && room[i].line >= 0 &&
                 room[i].callees <= sample->native->count);
}

static void sample_process(const struct runtime_type *type, const void *build,
                           struct input_memory *input)
{
    static struct walk walk;
    memset(&walk, 0, offsetof(struct walk, words));
    void *instance = type->attach(build, 0, &walk.settings);
    uint8_t choice = input->data[input->size - 1];
    walk.memory = &input->memory;
    walk.wants_callers = !(choice & 1);
    walk.thread_pointer = choice & 2 ? 0 : 4095;
    walk.tid = 1;
    type->run_walker(&walk);

    uint64_t addresses[] = {0x1000, 0x1010, 0x10, 0x1020}, pointers[] = {64, 256, 512, 0};
    struct trace native = {addresses, pointers, .count = 4, .whole = choice & 4};
    struct unwind_input stack = {
        .machine = machine_of(OWN_MACHINE), .stack = input->data, .stack_size = input->size};
    struct runtime_sample sample = {.memory = &input->memory,
                                    .wants_callers = walk.wants_callers,
                                    .is_off_cpu = choice & 8,
                                    .was_found_asleep = choice & 16,
                                    .native = &native,
                                    .stack = &stack,
                                    .walk = walk.words,
                                    .walk_count = walk.count};
    list(type, instance, &sample);
    type->detach(instance);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    GArray *spans = python_lines_decode(data, MIN(size, 256), 9 + data[size - 1] % 3, 1);
    g_assert(python_lines_find(spans, data[0]) >= 0);
    g_array_unref(spans);

    g_autoptr(ElfFile) file = elf_file_new(file_from_memory(data, size));
    for (const struct runtime_type *const *type = runtime_types; file && *type; type++) {
        struct error error;
        void *build = (*type)->run_walker ? (*type)->examine(file, &error) : NULL;
        if (!build)
            continue;
        sample_process(*type, build, &(struct input_memory){{read_input}, data, size});
        (*type)->free_build(build);
    }
    return 0;
}
