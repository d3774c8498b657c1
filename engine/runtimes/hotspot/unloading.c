#include "engine/runtimes/hotspot/unloading.h"

#include <string.h>

#define COUNTER_NAME "java.cls.unloadedClasses"

/* Tools read this format from a file, so it is the same in all versions. */
enum { FIRST_ENTRY = 24, ENTRY_COUNT = 28, ENTRY_LENGTH = 0, ENTRY_NAME = 4, ENTRY_DATA = 16 };
enum { MOST_ENTRIES = 1024 };

void unloading_locate(struct jvm *jvm)
{
    struct memory *memory = jvm->sample->memory;
    uint64_t start = jvm->layout.has[PERF_DATA] ? jvm_u64(jvm, 0, PERF_DATA) : 0;
    if (!start)
        return;
    uint64_t entry = start + memory_u32(memory, start + FIRST_ENTRY);
    uint32_t count = memory_u32(memory, start + ENTRY_COUNT);
    for (size_t i = 0; i < MIN(count, MOST_ENTRIES); i++) {
        char name[sizeof COUNTER_NAME];
        if (!memory_read(memory, entry + memory_u32(memory, entry + ENTRY_NAME), name, sizeof name))
            return;
        if (memcmp(name, COUNTER_NAME, sizeof name) == 0) {
            jvm->unloaded_counter = entry + memory_u32(memory, entry + ENTRY_DATA);
            jvm->unloaded_classes = memory_u64(memory, jvm->unloaded_counter);
            return;
        }
        entry += memory_u32(memory, entry + ENTRY_LENGTH);
    }
}

void unloading_check(struct jvm *jvm)
{
    uint64_t count;
    if (!jvm->unloaded_counter ||
        !memory_read(jvm->sample->memory, jvm->unloaded_counter, &count, sizeof count) ||
        count == jvm->unloaded_classes)
        return;
    /* Where it happens often, it may happen again between this read and that of a method. */
    if (jvm->unloaded_before && jvm_doubt_after(jvm, jvm->unloaded_before))
        jvm->method_replaced_at = jvm_read_time(jvm);
    jvm->unloaded_classes = count;
    jvm->unloaded_before = jvm_read_time(jvm) + 1;
}
