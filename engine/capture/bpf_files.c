#include "engine/capture/bpf_files.h"

#include <assert.h>
#include <bpf/btf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "engine/capture/type_excerpt.h"
#include "symbols/elf_file.h"

#define LIBBPF_NAME "libbpf.so." G_STRINGIFY(LIBBPF_MAJOR_VERSION)
#define OLDEST_KERNEL "5.15" /* for bpf_task_pt_regs() */

enum { LOG_SIZE = 1 << 20 };

static void *library;

static void open_library(void)
{
    library = LIBRARY_OPEN(LIBBPF_NAME);
    if (library)
        LIBRARY_CALL(library, libbpf_set_print)(NULL);
}

void *bpf_library(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_library);
    return library;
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

/* Those of the object's structures and their members. "___" begins a suffix of the object's own. */
static GHashTable *names_in(const struct btf *types)
{
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t id = LIBBPF(btf__type_cnt)(types); id-- > 1;) {
        const struct btf_type *type = LIBBPF(btf__type_by_id)(types, id);
        for (size_t i = 0; btf_is_composite(type) && i <= btf_vlen(type); i++) {
            uint32_t offset = i ? btf_members(type)[i - 1].name_off : type->name_off;
            const char *name = LIBBPF(btf__name_by_offset)(types, offset);
            const char *suffix = i ? NULL : strstr(name, "___");
            g_hash_table_add(names,
                             g_strndup(name, suffix ? (size_t)(suffix - name) : strlen(name)));
        }
    }
    return names;
}

/* Without an excerpt the descriptor stays that of all types, where libbpf may know more kinds. */
static void replace_with_excerpt(int types, const struct bpf_object *object)
{
    g_autoptr(GHashTable) names = names_in(LIBBPF(bpf_object__btf)(object));
    g_autoptr(GBytes) excerpt = type_excerpt_make(KERNEL_TYPES, names);
    if (!excerpt)
        return;
    int fd = file_from_memory(g_bytes_get_data(excerpt, NULL), g_bytes_get_size(excerpt));
    if (fd < 0)
        return;
    dup3(fd, types, O_CLOEXEC);
    close(fd);
}

/* `types` is a descriptor of the kernel's types, to be replaced with an excerpt; or -1. */
static struct bpf_object *load(const struct walker *file, int types, bpf_preparation *prepare,
                               const void *context, struct error *error)
{
    if (!bpf_library()) {
        error_set(error, LIBBPF_NAME " is missing");
        error_remedy(error, "install libbpf");
        return NULL;
    }
    /* libbpf would search the disk for the kernel's types. Given their path, it parses them twice.
     */
    if (access(KERNEL_TYPES, R_OK) != 0) {
        explain_refusal(error, ENOENT, file->name, (char[]){""});
        return NULL;
    }
    char *log = g_malloc(LOG_SIZE);
    *log = '\0';
    g_autofree char *types_path = types < 0 ? NULL : g_strdup_printf("/proc/self/fd/%d", types);
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = file->name, .kernel_log_buf = log,
                .kernel_log_size = LOG_SIZE, .btf_custom_path = types_path);
    struct bpf_object *object = LIBBPF(bpf_object__open_mem)(file->object, file->size, &options);
    int result = object ? 0 : -errno;
    if (result == 0 && types >= 0)
        replace_with_excerpt(types, object);
    if (result == 0 && prepare)
        result = prepare(object, context);
    if (result == 0)
        result = LIBBPF(bpf_object__load)(object);
    if (result != 0) {
        explain_refusal(error, -result, file->name, log);
        LIBBPF(bpf_object__close)(object);
        object = NULL;
    }
    g_free(log);
    return object;
}

struct bpf_object *bpf_file_load(const struct walker *file, bpf_preparation *prepare,
                                 const void *context, struct error *error)
{
    return load(file, -1, prepare, context, error);
}

struct bpf_object *bpf_file_load_by_excerpt(const struct walker *file, bpf_preparation *prepare,
                                            const void *context, struct error *error)
{
    /* libbpf wants the path before it tells which types the object has, and reads it later. */
    int types = open(KERNEL_TYPES, O_RDONLY | O_CLOEXEC);
    struct bpf_object *object = load(file, types, prepare, context, error);
    if (types >= 0)
        close(types);
    return object;
}

struct bpf_map *bpf_map_named(const struct bpf_object *object, const char *name)
{
    struct bpf_map *map = LIBBPF(bpf_object__find_map_by_name)(object, name);
    assert(map);
    return map;
}

struct bpf_program *bpf_program_named(const struct bpf_object *object, const char *name)
{
    struct bpf_program *program = LIBBPF(bpf_object__find_program_by_name)(object, name);
    assert(program);
    return program;
}

uint32_t bpf_own_namespace(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 ? (uint32_t)status.st_ino : 0;
}
