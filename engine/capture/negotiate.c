#include "engine/capture/negotiate.h"

#include <errno.h>
#include <unistd.h>

#include "engine/capture/event_list.h"
#include "engine/events/pmu.h"
#include "engine/host/kernel.h"
#include "engine/host/proc.h"
#include "engine/host/refusal.h"
#include "engine/model/batch.h"

bool may_watch_cpus(int cpu)
{
    return event_opens(event_attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY), ANY_THREAD, cpu);
}

/* A step changes the spec and returns true, if it can answer the refusal `cause`. */
typedef bool step(struct event_spec *spec, int cause, GByteArray *notes);

static bool leave_out_kernel(struct event_spec *spec, int cause, GByteArray *notes)
{
    if ((cause != EACCES && cause != EPERM) || spec->attr.exclude_kernel ||
        spec->attr.exclude_user || spec->is_probe || spec->attr.type == PERF_TYPE_TRACEPOINT)
        return false;
    spec->attr.exclude_kernel = spec->attr.exclude_hv = spec->attr.exclude_callchain_kernel = 1;
    g_autofree char *remedy = paranoid_remedy(1);
    batch_note(notes, "user only", remedy,
               "time in the kernel is not sampled: kernel.perf_event_paranoid is %d",
               paranoid_level());
    return true;
}

static bool lower_frequency(struct event_spec *spec, int cause, GByteArray *notes)
{
    uint64_t most = (uint64_t)proc_setting("kernel/perf_event_max_sample_rate", INT_MAX);
    if (cause != EINVAL || !spec->attr.freq || spec->attr.sample_freq <= most)
        return false;
    batch_note(notes, "rate capped", "raise kernel.perf_event_max_sample_rate",
               "sampling at %lu Hz, this kernel's maximum, not %llu Hz", most,
               spec->attr.sample_freq);
    spec->attr.sample_freq = most;
    return true;
}

/* Older kernels refuse bits that they do not know. Newest first; viewer works without each. */
static bool drop_new_feature(struct event_spec *spec, int cause, GByteArray *notes G_GNUC_UNUSED)
{
    struct perf_event_attr *attr = &spec->attr;
    if (cause != EINVAL)
        return false;
    if (attr->read_format & PERF_FORMAT_LOST)
        attr->read_format &= ~(uint64_t)PERF_FORMAT_LOST;
    else if (attr->inherit_thread)
        attr->inherit_thread = 0;
    else if (attr->build_id)
        attr->build_id = 0;
    else if (attr->sample_type & PERF_SAMPLE_DATA_PAGE_SIZE)
        attr->sample_type &= ~(uint64_t)PERF_SAMPLE_DATA_PAGE_SIZE;
    else if (attr->ksymbol)
        attr->ksymbol = 0;
    else
        return false;
    return true;
}

static bool use_own_type(struct event_spec *spec, int cause, GByteArray *notes G_GNUC_UNUSED)
{
    return (cause == ENOENT || cause == EINVAL) && pmu_use_own_type(&spec->attr);
}

void spec_for_clock(struct event_spec *spec)
{
    spec->name = "cpu-clock";
    spec->attr.type = PERF_TYPE_SOFTWARE;
    spec->attr.config = PERF_COUNT_SW_CPU_CLOCK;
    spec->attr.precise_ip = 0;
}

static bool fall_back_to_clock(struct event_spec *spec, int cause, GByteArray *notes)
{
    bool unsupported = cause == ENOENT || cause == ENXIO || cause == ENODEV || cause == EOPNOTSUPP;
    if (!unsupported || !spec->is_default || attr_is_clock(&spec->attr))
        return false;
    batch_note(notes, "no cycles",
               "on a virtual machine, give the guest a PMU; cpu-clock cannot see code that runs "
               "with interrupts off",
               "%s is not available here; using cpu-clock", spec->name);
    spec_for_clock(spec);
    return true;
}

static step *const steps[] = {leave_out_kernel, lower_frequency, use_own_type, drop_new_feature,
                              fall_back_to_clock};

/*
 * A refusal does not say what it is about, and AMD hands precise events to another PMU with
 * refusals of its own. So each attempt tries every precision, and keeps the highest that opens. If
 * none does, errno is that of the imprecise event.
 */
static bool opens_at_some_precision(struct event_spec *spec, int32_t tid, int cpu)
{
    struct perf_event_attr attr = spec->attr;
    while (!event_opens(attr, tid, cpu)) {
        if (!attr.precise_ip)
            return false;
        attr.precise_ip = (attr.precise_ip - 1U) & 3;
    }
    spec->attr = attr;
    return true;
}

bool negotiate(struct event_spec *spec, int32_t tid, int cpu, GByteArray *notes,
               struct error *error)
{
    while (!opens_at_some_precision(spec, tid, cpu)) {
        int cause = errno;
        size_t i = 0;
        while (i < G_N_ELEMENTS(steps) && !steps[i](spec, cause, notes))
            i++;
        errno = cause;
        if (i == G_N_ELEMENTS(steps))
            return refusal_explain(error, spec->name, &spec->attr, tid);
    }
    return true;
}
