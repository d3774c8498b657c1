#include "engine/capture/walkers.h"

#include <assert.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <dispatcher.bpf.h>

#define LIBRARY_IS_LINKED
#include "symbols/lazy_library.h"

#define LIBBPF(function) LIBRARY_CALL(walkers->library, function)
#define LIBBPF_NAME "libbpf.so." G_STRINGIFY(LIBBPF_MAJOR_VERSION)
#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"
#define OLDEST_KERNEL "5.15" /* for bpf_task_pt_regs() */

enum { LOG_SIZE = 1 << 20 };

/* The first three are the walkers' too. */
enum map { SCRATCHES, MEMOS, OUTPUTS, PROCESSES, WALKERS_BY_HOOK, MAPS = WALKERS_BY_HOOK + HOOKS };

static const char *const map_names[MAPS] = {
    [SCRATCHES] = "scratches",
    [MEMOS] = "memos",
    [OUTPUTS] = "outputs",
    [PROCESSES] = "processes",
    [WALKERS_BY_HOOK + HOOK_SAMPLE] = "sample_walkers",
    [WALKERS_BY_HOOK + HOOK_TRACEPOINT] = "trace_walkers",
    [WALKERS_BY_HOOK + HOOK_PROBE] = "probe_walkers",
};

static const char *const walker_programs[HOOKS] = {[HOOK_SAMPLE] = "walk_sample",
                                                   [HOOK_TRACEPOINT] = "walk_tracepoint",
                                                   [HOOK_PROBE] = "walk_probe"};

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

    /* These do not change once the dispatcher is loaded. */
    bool has_dispatcher;
    void *library;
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

/* The verifier's log ends with its objection, and then a line of statistics. */
static const char *objection_in(char *log)
{
    char *statistics = g_strrstr(log, "\nprocessed ");
    if (statistics)
        *statistics = '\0';
    const char *last_break = strrchr(g_strchomp(log), '\n');
    return last_break ? last_break + 1 : log;
}

static bool explain_refusal(struct error *error, int cause, const char *name, char *log)
{
    struct utsname system;
    uname(&system);
    if (strverscmp(system.release, OLDEST_KERNEL) < 0) {
        error_set(error, "Linux %s is too old for viewer's BPF programs", system.release);
        return error_remedy(error, "use Linux " OLDEST_KERNEL " or later");
    }
    if (cause == EPERM) {
        error_set(error, "viewer may not load BPF programs");
        return error_remedy(error, geteuid() == 0
                                       ? "run viewer on the host, or give its container CAP_BPF "
                                         "and CAP_PERFMON"
                                       : "run viewer as root, or give it CAP_BPF and CAP_PERFMON");
    }
    if (cause == ENOSYS) {
        error_set(error, "this kernel has no BPF");
        return error_remedy(error, "use a kernel with CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS");
    }
    if (access(KERNEL_TYPES, R_OK) != 0) {
        error_set(error, "BPF needs the kernel's BTF, and there is no " KERNEL_TYPES);
        return error_remedy(error, "mount /sys, or use a kernel with CONFIG_DEBUG_INFO_BTF");
    }
    error_set(error, "the kernel refuses the BPF program '%s': %s", name,
              *log ? objection_in(log) : strerror(cause));
    return error_remedy(error, "BPF needs CONFIG_BPF_EVENTS, and a lockdown below confidentiality");
}

/* Returns 0 or a negative errno. */
typedef int preparation(const struct walkers *walkers, struct bpf_object *object, enum hook hook);

/* Returns the object with its programs in the kernel, or NULL. */
static struct bpf_object *load_object(const struct walkers *walkers, const struct walker *file,
                                      preparation *prepare, enum hook hook, struct error *error)
{
    g_autofree char *log = g_malloc(LOG_SIZE);
    *log = '\0';
    /* With the path given, libbpf does not search the disk for the kernel's types. */
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = file->name,
                .btf_custom_path = KERNEL_TYPES, .kernel_log_buf = log,
                .kernel_log_size = LOG_SIZE);
    struct bpf_object *object = LIBBPF(bpf_object__open_mem)(file->object, file->size, &options);
    int result = object ? prepare(walkers, object, hook) : -errno;
    if (result == 0)
        result = LIBBPF(bpf_object__load)(object);
    if (result == 0)
        return object;
    explain_refusal(error, -result, file->name, log);
    LIBBPF(bpf_object__close)(object);
    return NULL;
}

static struct bpf_map *map_named(const struct walkers *walkers, const struct bpf_object *object,
                                 const char *name)
{
    struct bpf_map *map = LIBBPF(bpf_object__find_map_by_name)(object, name);
    assert(map);
    return map;
}

static struct bpf_program *program_named(const struct walkers *walkers,
                                         const struct bpf_object *object, const char *name)
{
    struct bpf_program *program = LIBBPF(bpf_object__find_program_by_name)(object, name);
    assert(program);
    return program;
}

static int prepare_dispatcher(const struct walkers *walkers, struct bpf_object *object,
                              enum hook hook G_GNUC_UNUSED)
{
    struct stat namespace;
    if (stat("/proc/self/ns/pid", &namespace) != 0)
        return -errno;
    uint32_t inode = (uint32_t) namespace.st_ino;
    struct bpf_map *constants = map_named(walkers, object, ".rodata");
    return LIBBPF(bpf_map__set_initial_value)(constants, &inode, sizeof inode);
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
    walkers->library = walkers->library ?: LIBRARY_OPEN(LIBBPF_NAME);
    if (!walkers->library) {
        error_set(error, LIBBPF_NAME " is missing");
        return error_remedy(error, "install libbpf");
    }
    LIBBPF(libbpf_set_print)(NULL);
    struct bpf_object *object =
        load_object(walkers, &dispatcher_walker, prepare_dispatcher, HOOK_SAMPLE, error);
    if (!object)
        return false;
    for (size_t i = 0; i < MAPS; i++) {
        const struct bpf_map *map = map_named(walkers, object, map_names[i]);
        walkers->maps[i] = keep_descriptor(LIBBPF(bpf_map__fd)(map));
    }
    for (size_t i = DISPATCH_FLAT; i < DISPATCHES; i++) {
        const struct bpf_program *program = program_named(walkers, object, dispatches[i].name);
        walkers->programs[i] = keep_descriptor(LIBBPF(bpf_program__fd)(program));
    }
    LIBBPF(bpf_object__close)(object);
    walkers->update = LIBBPF(bpf_map_update_elem);
    walkers->remove = LIBBPF(bpf_map_delete_elem);
    walkers->has_dispatcher = true;
    return true;
}

static int prepare_walker(const struct walkers *walkers, struct bpf_object *object, enum hook hook)
{
    for (enum hook each = 0; each < HOOKS; each++) {
        struct bpf_program *program = program_named(walkers, object, walker_programs[each]);
        LIBBPF(bpf_program__set_autoload)(program, each == hook);
    }
    int result = 0;
    for (size_t i = 0; result == 0 && i <= OUTPUTS; i++) {
        struct bpf_map *map = map_named(walkers, object, map_names[i]);
        result = LIBBPF(bpf_map__reuse_fd)(map, walkers->maps[i]);
    }
    return result;
}

/* From then on, the hook's map of walkers holds the program. */
static bool load_for_hook(const struct walkers *walkers, uint32_t place, enum hook hook,
                          struct error *error)
{
    const struct walker *walker = walkers->loaded[place];
    struct bpf_object *object = load_object(walkers, walker, prepare_walker, hook, error);
    if (!object)
        return false;
    int fd = LIBBPF(bpf_program__fd)(program_named(walkers, object, walker_programs[hook]));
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
        are_loaded = walker == &dispatcher_walker || walkers_load(walkers, walker, error);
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
