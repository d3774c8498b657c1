#include "engine/capture/timing/timer.h"

#include <errno.h>
#include <unistd.h>

#include <timing.bpf.h>

#include "engine/base/clock.h"
#include "engine/capture/timing/hook_frames.h"
#include "engine/capture/timing/hooks.h"
#include "engine/capture/timing/preempt_count.h"
#include "engine/capture/timing/protocol.h"
#include "engine/host/cgroup.h"
#include "engine/host/proc.h"

enum {
    SPARE_MEMBERS = 4096, /* for those that are found only when the timer starts */
    SWEEP_READ_SIZE = 64 * 1024,
};

struct timer {
    struct timer_request request;
    struct bpf_object *object;
    GPtrArray *links;
    int sweep;                     /* the descriptor of its link, or -1 before the start */
    uint64_t unsent[TIMED_STATES]; /* as last read */
    bool probes_switches;
    struct hook_code hook_code;
    struct walkers *walkers; /* or NULL */
    int walker_links[HOOKS]; /* with walkers; -1 for a hook without one */
};

static int map_fd(const struct timer *timer, const char *name)
{
    return LIBBPF(bpf_map__fd)(bpf_map_named(timer->object, name));
}

static void set_entry(const struct timer *timer, const char *map, int32_t key, uint32_t value)
{
    LIBBPF(bpf_map_update_elem)(map_fd(timer, map), &key, &value, BPF_ANY);
}

static void describe_cgroup(const char *path, struct timed_target *described)
{
    g_auto(GStrv) names = g_strsplit(path, "/", 0);
    for (char **name = names; *name; name++) {
        if (!**name)
            continue;
        uint64_t hash = ++described->cgroup_level;
        for (size_t i = 0; i < LONGEST_CGROUP_NAME && (*name)[i]; i++)
            hash = cgroup_hash_byte(hash, (uint8_t)(*name)[i]);
        described->cgroup_hash += hash;
    }
}

static struct timed_target describe_target(const struct target *target)
{
    struct timed_target described = {
        .listed_at = clock_now(),
        .has_user = target->user >= 0,
        .user = (uint32_t)target->user,
        .lists_processes = target->kind == TARGET_PROCESSES || target->kind == TARGET_COMMAND,
        .lists_threads = target->kind == TARGET_THREADS,
        .with_children = target->with_children,
    };
    if (target->cgroup)
        describe_cgroup(target->cgroup, &described);
    return described;
}

struct loading {
    const struct timer_request *request;
    const struct target *target;
};

static uint32_t room_for_members(const struct target *target)
{
    if (target->kind == TARGET_SYSTEM || target->kind == TARGET_GROUP)
        return 1;
    g_autoptr(GArray) pids = target_find_processes(target);
    return target->ids->len + pids->len + SPARE_MEMBERS;
}

static int prepare(struct bpf_object *object, const void *context)
{
    const struct loading *loading = context;
    struct timing_settings settings = {
        .target = describe_target(loading->target),
        .own_namespace = bpf_own_namespace(),
        .own_pid = getpid(),
        .only_pid = loading->request->only_pid,
        .times_waits = loading->request->times_waits,
        .times_syscalls = loading->request->times_syscalls,
        .calls = (uint8_t)loading->request->calls,
    };
    if (settings.times_waits && !preempt_count_locate(&settings))
        return -EOPNOTSUPP;
    hooks_choose(object, loading->request);
    if (settings.calls != CALLS_REPLIES)
        LIBBPF(bpf_map__set_max_entries)(bpf_map_named(object, "awaited"), 1);
    LIBBPF(bpf_map__set_max_entries)
    (bpf_map_named(object, "members"), room_for_members(loading->target));
    return LIBBPF(bpf_map__set_initial_value)(bpf_map_named(object, ".rodata"), &settings,
                                              sizeof settings);
}

static bool attach(struct timer *timer, enum hook_group group, struct error *error)
{
    struct bpf_program *program = NULL;
    while ((program = LIBBPF(bpf_object__next_program)(timer->object, program))) {
        if (hooks_group_of(program) != group)
            continue;
        struct bpf_link *link = hooks_attach(program, error);
        if (!link)
            return false;
        g_ptr_array_add(timer->links, link);
        if (LIBBPF(bpf_program__expected_attach_type)(program) == BPF_TRACE_ITER)
            timer->sweep = LIBBPF(bpf_link__fd)(link);
    }
    return true;
}

static struct hook_code find_hook_code(void)
{
    struct kernel_symbols *symbols = kernel_symbols_open();
    struct hook_code code = symbols ? hook_code_ask(symbols) : hook_code_read("/proc/kallsyms");
    kernel_symbols_close(symbols);
    return code;
}

struct timer *timer_new(const struct timer_request *request, const struct target *target,
                        struct error *error)
{
    /* The programs see a cgroup's whole path, and viewer only the part within its namespace. */
    if (target->cgroup && !cgroup_namespace_is_first()) {
        error_set(error, "the path of a cgroup is not known in a cgroup namespace");
        error_remedy(error, "run viewer on the host");
        return NULL;
    }
    struct bpf_object *object =
        bpf_file_load(&timing_walker, prepare, &(struct loading){request, target}, error);
    if (!object)
        return NULL;
    struct timer *timer = g_new(struct timer, 1);
    *timer = (struct timer){
        .request = *request, .object = object, .links = g_ptr_array_new(), .sweep = -1};
    if (request->times_waits) /* only waits have frames of that code */
        timer->hook_code = find_hook_code();
    timer->probes_switches =
        LIBBPF(bpf_program__autoload)(bpf_program_named(object, "probe_sequel"));
    if (!attach(timer, HOOKS_PROBES, error))
        g_clear_pointer(&timer, timer_free);
    return timer;
}

void timer_free(struct timer *timer)
{
    if (!timer)
        return;
    for (size_t i = timer->links->len; i-- > 0;)
        LIBBPF(bpf_link__destroy)(timer->links->pdata[i]);
    g_ptr_array_unref(timer->links);
    for (enum hook hook = HOOK_TIMING; timer->walkers && hook < HOOKS; hook++)
        if (timer->walker_links[hook] >= 0)
            walkers_unlink(timer->walkers, hook, timer->walker_links[hook]);
    LIBBPF(bpf_object__close)(timer->object);
    g_free(timer);
}

const struct timer_request *timer_request(const struct timer *timer)
{
    return &timer->request;
}

void timer_remove_hook_frames(const struct timer *timer, struct sample_record *record)
{
    hook_frames_remove(record, &timer->hook_code, timer->probes_switches);
}

void timer_set_output(const struct timer *timer, enum timer_output output, int cpu, int fd)
{
    set_entry(timer, output == OUTPUT_PLAIN ? "plain_outputs" : "stack_outputs", cpu, (uint32_t)fd);
}

void timer_take_stacks(const struct timer *timer, bool takes_stacks)
{
    set_entry(timer, "has_stacks", 0, takes_stacks);
}

static void link_hook(struct timer *timer, enum hook hook, const char *entry_map,
                      const char *sequel)
{
    const struct bpf_program *program = bpf_program_named(timer->object, sequel);
    timer->walker_links[hook] = LIBBPF(bpf_program__autoload)(program)
                                    ? walkers_link(timer->walkers, hook, map_fd(timer, entry_map),
                                                   LIBBPF(bpf_program__fd)(program))
                                    : -1;
}

/* Without it, wakers' stacks lack only their runtimes' frames. */
static void attach_for_walkers(struct timer *timer)
{
    const struct bpf_program *program = bpf_program_named(timer->object, HOOK_FOR_WALKERS);
    if (!timer->walkers || timer->sweep < 0 || !LIBBPF(bpf_program__autoload)(program))
        return;
    struct bpf_link *link = hooks_attach(program, &(struct error){0});
    if (link)
        g_ptr_array_add(timer->links, link);
}

void timer_use_walkers(struct timer *timer, struct walkers *walkers)
{
    if (timer->walkers)
        return;
    timer->walkers = walkers;
    link_hook(timer, HOOK_TIMING, "raw_dispatcher", "raw_sequel");
    link_hook(timer, HOOK_TIMING_PROBE, "probe_dispatcher", "probe_sequel");
    attach_for_walkers(timer);
}

static void list_members(const struct timer *timer, const struct target *target,
                         enum standing standing)
{
    const GArray *ids = target->kind == TARGET_THREADS ? target->ids : target->family;
    for (size_t i = 0; ids && i < ids->len; i++)
        set_entry(timer, "members", ids_at(ids, i), standing);
}

bool timer_start(struct timer *timer, const struct target *target, bool awaits_exec,
                 struct error *error)
{
    list_members(timer, target, awaits_exec ? STANDING_AWAITS_EXEC : STANDING_MEMBER);
    if (!attach(timer, HOOKS_OTHERS, error))
        return false;
    attach_for_walkers(timer);
    return true;
}

void timer_sweep(const struct timer *timer, GByteArray *output)
{
    int fd = timer->sweep < 0 ? -1 : LIBBPF(bpf_iter_create)(timer->sweep);
    if (fd < 0)
        return;
    for (bool has_more = true; has_more;) {
        unsigned length = output->len;
        g_byte_array_set_size(output, length + SWEEP_READ_SIZE);
        ssize_t size = read(fd, output->data + length, SWEEP_READ_SIZE);
        /* The kernel takes a break after many threads that have nothing to tell. */
        has_more = size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
        g_byte_array_set_size(output, length + (unsigned)MAX(size, 0));
    }
    close(fd);
}

/* The programs add keys meanwhile, so it stops when it has removed as many as the map can hold. */
void timer_forget_descriptions(const struct timer *timer)
{
    const struct bpf_map *map = bpf_map_named(timer->object, "described");
    int fd = LIBBPF(bpf_map__fd)(map);
    __typeof__(&bpf_map_get_next_key) next_key = LIBBPF(bpf_map_get_next_key);
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    uint32_t most = LIBBPF(bpf_map__max_entries)(map);
    for (uint64_t id; ids->len < most && next_key(fd, ids->len ? &id : NULL, &id) == 0;)
        g_array_append_val(ids, id);
    __typeof__(&bpf_map_delete_elem) remove = LIBBPF(bpf_map_delete_elem);
    for (size_t i = 0; i < ids->len; i++)
        remove(fd, &g_array_index(ids, uint64_t, i));
}

struct unsent timer_take_unsent(struct timer *timer)
{
    struct unsent unsent = {0};
    int fd = map_fd(timer, "unsent");
    for (uint32_t timed = 0; timed < TIMED_STATES; timed++) {
        uint64_t count = timer->unsent[timed];
        LIBBPF(bpf_map_lookup_elem)(fd, &timed, &count);
        if (timed == TIMED_SYSCALL)
            unsent.syscalls += count - timer->unsent[timed];
        else
            unsent.waits += count - timer->unsent[timed];
        timer->unsent[timed] = count;
    }
    return unsent;
}
