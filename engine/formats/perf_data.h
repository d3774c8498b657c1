/* The layout of perf.data, as far as reading and writing share it. */
#pragma once

#include <stdint.h>

#define PERF_MAGIC "PERFILE2"
#define TRACING_MAGIC "\027\010Dtracing"

enum { PERF_MAGIC_SIZE = 8, PIPE_HEADER_SIZE = 16 };

struct perf_section {
    uint64_t offset, size;
};

/* Each entry of `attrs` is an attr and the section of its ids. A table of features follows the
 * data. */
struct perf_file_header {
    char magic[PERF_MAGIC_SIZE];
    uint64_t size, attr_size;
    struct perf_section attrs, data, unused;
    uint64_t features[4];
};

enum perf_feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID,
    FEATURE_HOSTNAME,
    FEATURE_ARCH = 6,
    FEATURE_CPU_COUNTS,
    FEATURE_EVENT_DESC = 12,
    FEATURE_FOLDER = 24,
    FEATURE_CLOCK_DATA = 29
};

/* One moment by the time of day, and by the clock of the records. */
struct perf_clock_data {
    uint32_t version, clock;
    uint64_t wall_time, record_time;
};

enum { CLOCK_DATA_VERSION = 1 };

/* Records that perf writes, and the kernel does not. */
enum perf_tool_record {
    TOOL_ATTR = 64,
    TOOL_TRACING_DATA = 66,
    TOOL_BUILD_ID,
    TOOL_FINISHED_ROUND,
    TOOL_AUXTRACE = 71,
    TOOL_CPU_MAP = 74,
    TOOL_EVENT_UPDATE = 78,
    TOOL_FEATURE = 80,
    TOOL_COMPRESSED,
    TOOL_COMPRESSED2 = 83,
};
