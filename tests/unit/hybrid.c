/* Files from hybrid CPUs. */
#include "engine/formats/perf_features.h"
#include "tests/support/testing.h"

struct recorded {
    const char *name;
    uint32_t type;
    uint64_t config;
};

#define CORE (UINT64_C(4) << PERF_PMU_TYPE_SHIFT)
#define ATOM (UINT64_C(10) << PERF_PMU_TYPE_SHIFT)

/* For each of a file's events, the number and name of the event that it counts as. */
static const char *read_as(const struct recorded *events, size_t count, const char *wanted)
{
    struct perf_features features;
    struct kinds kinds;
    struct decoder decoder;
    struct error error;
    perf_features_init(&features);
    kinds_init(&kinds);
    decoder_init(&decoder);
    for (size_t i = 0; i < count; i++) {
        struct recorded_event event = {.attr = {.type = events[i].type, .config = events[i].config},
                                       .name = g_strdup(events[i].name),
                                       .ids = g_bytes_new(NULL, 0)};
        g_array_append_val(features.events, event);
    }
    struct input_request request = {.event_lists = &wanted, .event_list_count = wanted != NULL};
    check(perf_features_apply(&features, &request, &kinds, &decoder, &error), "%s", error.message);
    const char *all = "";
    for (uint32_t i = 0; i < count; i++) {
        uint16_t event = decoder_layout(&decoder, i)->event;
        all = event == NO_EVENT ? format("%s-;", all)
                                : format("%s%u %s;", all, event, kinds_at(&kinds, event)->name);
    }
    decoder_destroy(&decoder);
    kinds_destroy(&kinds);
    perf_features_destroy(&features);
    return all;
}

TEST(the_kinds_of_core_in_a_file_are_one_event_unless_one_is_picked)
{
    const struct recorded events[] = {
        {"cpu_atom/cycles/P", PERF_TYPE_HARDWARE, ATOM},
        {"cpu_atom/instructions:u/", PERF_TYPE_HARDWARE, ATOM | PERF_COUNT_HW_INSTRUCTIONS},
        {"cpu_core/cycles/P", PERF_TYPE_HARDWARE, CORE},
        {"cpu_core/instructions:u/", PERF_TYPE_HARDWARE, CORE | PERF_COUNT_HW_INSTRUCTIONS}};
    assert_string_equal(read_as(events, 4, NULL),
                        "0 cycles:P;1 instructions:u;0 cycles:P;1 instructions:u;");
    assert_string_equal(read_as(events, 4, "cycles:P"), "0 cycles:P;-;0 cycles:P;-;");
    assert_string_equal(read_as(events, 4, "cpu_core/cycles/"), "-;-;0 cpu_core/cycles/P;-;");
    assert_string_equal(read_as(events, 4, "cpu_atom/instructions/"),
                        "-;0 cpu_atom/instructions:u/;-;-;");
}

TEST(only_different_kinds_of_core_are_joined)
{
    const struct recorded twice[] = {{"armv8_cortex_a53/cycles/", 8, 0x11},
                                     {"armv8_cortex_a53/cycles/", 8, 0x11},
                                     {"armv8_cortex_a72/cycles/", 9, 0x11},
                                     {"armv8_cortex_a72/cycles/", 9, 0x11}};
    assert_string_equal(read_as(twice, 4, NULL), "0 cycles;1 cycles;0 cycles;1 cycles;");
    const struct recorded others[] = {{"uncore_imc_0/reads/", 18, 1},
                                      {"uncore_imc_1/reads/", 19, 1},
                                      {"cycles", PERF_TYPE_HARDWARE, 0},
                                      {"cycles", PERF_TYPE_HARDWARE, 0}};
    assert_string_equal(read_as(others, 4, NULL),
                        "0 uncore_imc_0/reads/;1 uncore_imc_1/reads/;2 cycles;3 cycles;");
}
