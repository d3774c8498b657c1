#include "engine/capture/timing/choice.h"

#include <assert.h>

#include "engine/model/batch.h"

static void note_single_switches(GByteArray *notes, const struct error *cause)
{
    batch_note(
        notes, "no wakers", cause->remedy,
        "waits have no waker, only long ones have a reason and an object, the wait for a CPU "
        "after waking counts as blocked, and each switch costs the target more: %s",
        cause->message);
}

static void note_single_syscalls(GByteArray *notes, const struct error *cause)
{
    batch_note(notes, "no objects", cause->remedy,
               "system calls have no object, and each costs the target more: %s", cause->message);
}

static struct error needed_by(const char *option)
{
    struct error cause = {0};
    error_set(&cause, "%s needs a record of each", option);
    error_remedy(&cause, "leave out %s", option);
    return cause;
}

static struct timer *load(const struct timer_request *wanted, const struct target *target,
                          struct error *error)
{
    if (target->cpu_wide)
        return timer_new(wanted, target, error);
    error_set(error, "timing in the kernel needs privileges");
    error_remedy(error, "run viewer as root, or give it CAP_BPF and CAP_PERFMON");
    return NULL;
}

struct timer *timing_choose(struct timer_request wanted, const struct timing_limits *limits,
                            const struct target *target, struct event_specs *specs,
                            GByteArray *notes)
{
    struct error cause = {0};
    if (wanted.times_waits && limits->for_switches) {
        cause = needed_by(limits->for_switches);
        note_single_switches(notes, &cause);
        wanted.times_waits = false;
    }
    if (wanted.times_syscalls && limits->for_syscalls) {
        cause = needed_by(limits->for_syscalls);
        note_single_syscalls(notes, &cause);
        wanted.times_syscalls = false;
    }
    if (!wanted.times_waits && !wanted.times_syscalls)
        return NULL;
    struct timer *timer = load(&wanted, target, &cause);
    if (!timer && wanted.times_waits)
        note_single_switches(notes, &cause);
    if (!timer && wanted.times_syscalls)
        note_single_syscalls(notes, &cause);
    if (timer_has_syscalls(timer)) {
        assert(specs->list->len >= 2);
        specs_at(specs, specs->list->len - 2)->is_timed = true;
        specs_at(specs, specs->list->len - 1)->is_timed = true;
    }
    return timer;
}

bool timer_has_waits(const struct timer *timer)
{
    return timer && timer_request(timer)->times_waits;
}

bool timer_has_syscalls(const struct timer *timer)
{
    return timer && timer_request(timer)->times_syscalls;
}
