#include "engine/capture/walkers.h"

#include <assert.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <dispatcher.bpf.h>

#include "engine/capture/bpf_files.h"

/* Those before PROCESSES are the walkers' too. */
enum map {
    SCRATCHES,
    MEMOS,
    OUTPUTS,
    RAW_SEQUELS,
    PROBE_SEQUELS,
    PROCESSES,
    WALKERS_BY_HOOK,
    MAPS = WALKERS_BY_HOOK + HOOKS
};

static const char *const map_names[MAPS] = {
    [SCRATCHES] = "scratches",
    [MEMOS] = "memos",
    [OUTPUTS] = "outputs",
    [RAW_SEQUELS] = "raw_sequels",
    [PROBE_SEQUELS] = "probe_sequels",
    [PROCESSES] = "processes",
    [WALKERS_BY_HOOK + HOOK_SAMPLE] = "sample_walkers",
    [WALKERS_BY_HOOK + HOOK_TRACEPOINT] = "trace_walkers",
    [WALKERS_BY_HOOK + HOOK_PROBE] = "probe_walkers",
    [WALKERS_BY_HOOK + HOOK_TIMING] = "timing_walkers",
    [WALKERS_BY_HOOK + HOOK_TIMING_PROBE] = "timing_probe_walkers",
};

static const char *const walker_programs[HOOKS] = {
    [HOOK_SAMPLE] = "walk_sample",
    [HOOK_TRACEPOINT] = "walk_tracepoint",
    [HOOK_PROBE] = "walk_probe",
    [HOOK_TIMING] = "walk_timing",
    [HOOK_TIMING_PROBE] = "walk_timing_probe",
};

static const char *const timing_dispatches[HOOKS] = {
    [HOOK_TIMING] = "viewer_timing", [HOOK_TIMING_PROBE] = "viewer_timing_probe"};

static const struct {
    const char *name;
    enum hook hook;
} dispatches[DISPATCHES] = {
    [DISPATCH_FLAT] = {"viewer_flat", HOOK_SAMPLE},
    [DISPATCH_STACKS] = {"viewer_stacks", HOOK_SAMPLE},
    [DISPATCH_TRACEPOINT] = {"viewer_trace", HOOK_TRACEPOINT},
    [DISPATCH_PROBE] = {"viewer_probe", HOOK_PROBE},
};

struct walkers {
    pthread_mutex_t loading_lock;
    bool is_hook_used[HOOKS];
    bool is_sequel_taken[MOST_SEQUELS];

    /* These do not change once the dispatcher is loaded. */
    bool has_dispatcher;
    __typeof__(&bpf_map_update_elem) update;
    __typeof__(&bpf_map_delete_elem) remove;
    int maps[MAPS], programs[DISPATCHES];

    const struct walker *loaded[MOST_WALKERS];
    atomic_uint count;
};

struct walkers *walkers_new(void)
{
    struct walkers *walkers = g_new0(struct walkers, 1);
    pthread_mutex_init(&walkers->loading_lock, NULL);
    walkers->is_hook_used[HOOK_SAMPLE] = true;
    return walkers;
}

void walkers_free(struct walkers *walkers)
{
    for (size_t i = 0; walkers->has_dispatcher && i < MAPS; i++)
        close(walkers->maps[i]);
    for (size_t i = DISPATCH_FLAT; walkers->has_dispatcher && i < DISPATCHES; i++)
        close(walkers->programs[i]);
    pthread_mutex_destroy(&walkers->loading_lock);
    g_free(walkers);
}

static int set_up_dispatcher(struct bpf_object *object, uint32_t sequel)
{
    const struct dispatcher_settings settings = {bpf_own_namespace(), sequel};
    return LIBBPF(bpf_map__set_initial_value)(bpf_map_named(object, ".rodata"), &settings,
                                              sizeof settings);
}

static int prepare_dispatcher(struct bpf_object *object, const void *unused G_GNUC_UNUSED)
{
    for (enum hook hook = HOOK_TIMING; hook < HOOKS; hook++) {
        struct bpf_program *program = bpf_program_named(object, timing_dispatches[hook]);
        LIBBPF(bpf_program__set_autoload)(program, false);
    }
    return set_up_dispatcher(object, 0);
}

/* A copy outlives the object, so that all of libbpf's memory can be freed. */
static int keep_descriptor(int fd)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0) {
        struct error error;
        error_errno(&error, "cannot keep a BPF program");
        error_fatal(&error);
    }
    return copy;
}

static bool load_dispatcher(struct walkers *walkers, struct error *error)
{
    struct bpf_object *object =
        bpf_file_load_by_excerpt(&dispatcher_walker, prepare_dispatcher, NULL, error);
    if (!object)
        return false;
    for (size_t i = 0; i < MAPS; i++) {
        const struct bpf_map *map = bpf_map_named(object, map_names[i]);
        walkers->maps[i] = keep_descriptor(LIBBPF(bpf_map__fd)(map));
    }
    for (size_t i = DISPATCH_FLAT; i < DISPATCHES; i++) {
        const struct bpf_program *program = bpf_program_named(object, dispatches[i].name);
        walkers->programs[i] = keep_descriptor(LIBBPF(bpf_program__fd)(program));
    }
    LIBBPF(bpf_object__close)(object);
    walkers->update = LIBBPF(bpf_map_update_elem);
    walkers->remove = LIBBPF(bpf_map_delete_elem);
    walkers->has_dispatcher = true;
    return true;
}

struct walker_use {
    const struct walkers *walkers;
    enum hook hook;
    uint32_t sequel;
};

/* Has an object use the first `count` of the maps that are loaded, in place of its own. */
static int share_maps(const struct walkers *walkers, struct bpf_object *object, size_t count)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < count; i++)
        result = LIBBPF(bpf_map__reuse_fd)(bpf_map_named(object, map_names[i]), walkers->maps[i]);
    return result;
}

static int prepare_walker(struct bpf_object *object, const void *context)
{
    const struct walker_use *use = context;
    for (enum hook each = 0; each < HOOKS; each++) {
        struct bpf_program *program = bpf_program_named(object, walker_programs[each]);
        LIBBPF(bpf_program__set_autoload)(program, each == use->hook);
    }
    return share_maps(use->walkers, object, PROCESSES);
}

/* From then on, the hook's map of walkers holds the program. */
static bool load_for_hook(const struct walkers *walkers, uint32_t place, enum hook hook,
                          struct error *error)
{
    const struct walker *walker = walkers->loaded[place];
    struct bpf_object *object = bpf_file_load(
        walker, prepare_walker, &(struct walker_use){.walkers = walkers, .hook = hook}, error);
    if (!object)
        return false;
    int fd = LIBBPF(bpf_program__fd)(bpf_program_named(object, walker_programs[hook]));
    bool is_held =
        walkers->update(walkers->maps[WALKERS_BY_HOOK + hook], &place, &fd, BPF_ANY) == 0 ||
        error_errno(error, "the kernel does not take the BPF program '%s'", walker->name);
    LIBBPF(bpf_object__close)(object);
    return is_held;
}

/* Its place, or -1. */
static int find_walker(const struct walkers *walkers, const struct walker *walker)
{
    int place = (int)atomic_load(&walkers->count) - 1;
    while (place >= 0 && walkers->loaded[place] != walker)
        place--;
    return place;
}

static bool add_walker(struct walkers *walkers, const struct walker *walker, struct error *error)
{
    if (!walkers->has_dispatcher && !load_dispatcher(walkers, error))
        return false;
    uint32_t place = atomic_load(&walkers->count);
    assert(place < MOST_WALKERS);
    walkers->loaded[place] = walker;
    for (enum hook hook = 0; hook < HOOKS; hook++)
        if (walkers->is_hook_used[hook] && !load_for_hook(walkers, place, hook, error))
            return false;
    atomic_store(&walkers->count, place + 1);
    return true;
}

bool walkers_load(struct walkers *walkers, const struct walker *walker, struct error *error)
{
    pthread_mutex_lock(&walkers->loading_lock);
    bool is_loaded = find_walker(walkers, walker) >= 0 || add_walker(walkers, walker, error);
    pthread_mutex_unlock(&walkers->loading_lock);
    return is_loaded;
}

bool walkers_can_load(struct error *error)
{
    extern const struct walker __start_embedded_walkers[], __stop_embedded_walkers[];
    struct walkers *walkers = walkers_new();
    bool are_loaded = true;
    for (const struct walker *walker = __start_embedded_walkers;
         are_loaded && walker != __stop_embedded_walkers; walker++)
        are_loaded = walkers_load(walkers, walker, error);
    walkers_free(walkers);
    return are_loaded;
}

/* A process for which the map has no room is walked only if its parent is. */
void walkers_set(struct walkers *walkers, int32_t pid, const struct walker *walker,
                 const struct walk_settings *settings)
{
    assert(atomic_load(&walkers->count) > 0);
    if (!walker) {
        walkers->remove(walkers->maps[PROCESSES], &pid);
        return;
    }
    int place = find_walker(walkers, walker);
    assert(place >= 0);
    const struct walked_process process = {.settings = *settings, .walker = (uint64_t)place};
    walkers->update(walkers->maps[PROCESSES], &pid, &process, BPF_ANY);
}

void walkers_set_output(const struct walkers *walkers, int cpu, int fd)
{
    walkers->update(walkers->maps[OUTPUTS], &cpu, &fd, BPF_ANY);
}

/* The kernel has accepted the same code for samples. Were it to refuse, there would be no walks. */
static void use_hook(struct walkers *walkers, enum hook hook)
{
    pthread_mutex_lock(&walkers->loading_lock);
    for (uint32_t i = 0; !walkers->is_hook_used[hook] && i < atomic_load(&walkers->count); i++)
        load_for_hook(walkers, i, hook, &(struct error){0});
    walkers->is_hook_used[hook] = true;
    pthread_mutex_unlock(&walkers->loading_lock);
}

bool walkers_attach(struct walkers *walkers, int fd, enum dispatch dispatch)
{
    assert(dispatch != DISPATCH_NONE);
    if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, walkers->programs[dispatch]) != 0)
        return false;
    if (dispatches[dispatch].hook != HOOK_SAMPLE)
        use_hook(walkers, dispatches[dispatch].hook);
    return true;
}

/* Each sequel has a copy of the dispatcher, with one program that knows its place. */
static int prepare_timing_dispatcher(struct bpf_object *object, const void *context)
{
    const struct walker_use *use = context;
    const struct bpf_program *wanted = bpf_program_named(object, timing_dispatches[use->hook]);
    for (struct bpf_program *each = NULL; (each = LIBBPF(bpf_object__next_program)(object, each));)
        LIBBPF(bpf_program__set_autoload)(each, each == wanted);
    return share_maps(use->walkers, object, MAPS) ?: set_up_dispatcher(object, use->sequel);
}

static int map_of_sequels(const struct walkers *walkers, enum hook hook)
{
    assert(hook == HOOK_TIMING || hook == HOOK_TIMING_PROBE);
    return walkers->maps[hook == HOOK_TIMING ? RAW_SEQUELS : PROBE_SEQUELS];
}

int walkers_link(struct walkers *walkers, enum hook hook, int entry_map, int sequel)
{
    uint32_t place = 0, only = 0;
    while (place < MOST_SEQUELS && walkers->is_sequel_taken[place])
        place++;
    if (place == MOST_SEQUELS)
        return -1;
    struct bpf_object *object =
        bpf_file_load_by_excerpt(&dispatcher_walker, prepare_timing_dispatcher,
                                 &(struct walker_use){walkers, hook, place}, &(struct error){0});
    if (!object)
        return -1;
    use_hook(walkers, hook);
    int entry = LIBBPF(bpf_program__fd)(bpf_program_named(object, timing_dispatches[hook]));
    /* The way back comes first. */
    walkers->is_sequel_taken[place] =
        walkers->update(map_of_sequels(walkers, hook), &place, &sequel, BPF_ANY) == 0 &&
        walkers->update(entry_map, &only, &entry, BPF_ANY) == 0;
    LIBBPF(bpf_object__close)(object);
    return walkers->is_sequel_taken[place] ? (int)place : -1;
}

void walkers_unlink(struct walkers *walkers, enum hook hook, int link)
{
    assert(link >= 0 && walkers->is_sequel_taken[link]);
    walkers->remove(map_of_sequels(walkers, hook), &link);
    walkers->is_sequel_taken[link] = false;
}
