/* Turns the kernel's records into the engine's. */
#pragma once

#include <linux/perf_event.h>

#include "engine/base/table.h"
#include "engine/model/record.h"
#include "symbols/cursor.h"

/*
 * viewer's recordings hold time on a CPU as PERF_RECORD_READ, in this format. Other tools ask for
 * the time running only together with the time enabled.
 */
enum { CPU_TIME_READ_FORMAT = PERF_FORMAT_TOTAL_TIME_RUNNING };

/* The numbers of the events through which walkers and timers write. They stay in the reader. */
enum { WALK_EVENT = CGROUP_MOVE_EVENT - 1, TIMING_EVENT = CGROUP_MOVE_EVENT - 2 };

/* What decoding needs to know about the event that wrote a record. */
struct layout {
    uint64_t sample_type, read_format, branch_type, register_mask;
    uint64_t period; /* for samples that carry none */
    uint16_t event;  /* NO_EVENT when its samples are not wanted */
    bool asked_build_id, has_trailer;
    bool is_inherited;
    bool is_brief;
    bool only_measures_time; /* it is the clock beside a counter of cycles */
    bool is_perfs_off_cpu;   /* the event of `perf record --off-cpu` */
};

struct decoder {
    GArray *layouts;
    struct table ids;   /* the kernel's id of each opened event, to its layout */
    uint64_t wall_zero; /* the wall-clock time at record time 0, or 0 when unknown */
    bool reads_a_file;  /* where records may have no id, or one that is not listed */
    uint64_t last_id;   /* of the last record looked at */
    const struct layout *last_layout;
};

void decoder_init(struct decoder *decoder);
void decoder_destroy(struct decoder *decoder);
/* Returns the number by which decoder_add_id() refers to the layout. */
uint32_t decoder_add_layout(struct decoder *decoder, const struct perf_event_attr *attr,
                            uint16_t event);
void decoder_add_id(struct decoder *decoder, uint64_t id, uint32_t layout);

/* The layout that a number or an id stands for; valid until another is added. NULL for an id that
 * is not known. */
struct layout *decoder_layout(const struct decoder *decoder, uint32_t number);
const struct layout *decoder_layout_of_id(const struct decoder *decoder, uint64_t id);

/* When the record was written; 0 when it does not say. */
uint64_t decoder_time(struct decoder *decoder, const struct perf_event_header *raw);

enum decoded { DECODED_RECORD, DECODED_NOTHING, DECODED_CORRUPT };

/*
 * Writes to `out`, which has RECORD_MAX_SIZE bytes. `cpu` is for records that do not name theirs.
 */
enum decoded decoder_decode(struct decoder *decoder, const struct perf_event_header *raw, int cpu,
                            struct record *out);
/* The same, but a sample's large copy of a stack stays in `raw`; see record_has_lent_copy(). */
enum decoded decoder_decode_lending(struct decoder *decoder, const struct perf_event_header *raw,
                                    int cpu, struct record *out);

/* What a sample in a file can carry that the engine's record has no place for. */
struct sample_extras {
    const struct layout *layout;
    struct cursor counts; /* PERF_SAMPLE_READ's, in the layout's `read_format`; or empty */
    uint64_t cookie;      /* of the deferred record that will have the user stack; or 0 */
};

/* As decoder_decode(), for a sample. `extras` points into `raw`. */
enum decoded decoder_decode_sample(struct decoder *decoder, const struct perf_event_header *raw,
                                   struct record *out, struct sample_extras *extras);

/* PERF_RECORD_CALLCHAIN_DEFERRED of Linux 6.19: the user stack of the samples that a thread took
 * since it entered the kernel, written as it leaves. */
enum { RECORD_TYPE_DEFERRED_CHAIN = 22 };

struct deferred_chain {
    int32_t tid;
    uint64_t cookie;
    struct cursor addresses; /* points into the record */
};

/* False when the record is damaged. */
bool decoder_decode_chain(struct decoder *decoder, const struct perf_event_header *raw,
                          struct deferred_chain *chain);
