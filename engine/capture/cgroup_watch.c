#include "engine/capture/cgroup_watch.h"

#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/capture/event_list.h"
#include "engine/capture/negotiate.h"
#include "engine/events/syntax.h"
#include "engine/host/cgroup.h"
#include "engine/host/proc.h"
#include "engine/host/refusal.h"
#include "engine/model/fields.h"
#include "symbols/cursor.h"

#define UNIFIED cgroup_hierarchy_bit(0)

/* A cgroup that is removed writes no record, so the ids are read afresh when they have grown. */
enum { IDS_REFRESHED_AFTER = 64 * 1024 };

struct cgroup_watch {
    const char *path;
    char *folder;    /* of the cgroup in version 2, if samples carry ids; or NULL */
    GHashTable *ids; /* of it and of those below it */
    size_t added_ids;
    uint64_t moved_hierarchies; /* those that the tracepoint is needed for */
    struct event_specs specs;
    struct kinds kinds;
};

/* Tracepoints and PERF_RECORD_CGROUP give the host's PIDs and paths. */
static bool is_on_host(void)
{
    const ino_t first_pid_namespace = 0xeffffffc;
    struct stat pids;
    return stat("/proc/self/ns/pid", &pids) == 0 && pids.st_ino == first_pid_namespace &&
           cgroup_namespace_is_first();
}

/* The id is from the hierarchy of the perf_event controller: version 2, unless version 1 has it. */
static bool samples_carry_ids(int cpu)
{
    g_autofree char *own = proc_read("/proc/self/cgroup");
    struct perf_event_attr attr = event_attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    attr.sample_type |= PERF_SAMPLE_CGROUP;
    return own && !strstr(own, "perf_event") && event_opens(attr, ANY_THREAD, cpu);
}

static bool find_tracepoint(struct cgroup_watch *watch, int cpu)
{
    if (!syntax_parse(&watch->specs, "cgroup:cgroup_attach_task", NULL, &(struct error){0}))
        return false;
    struct event_spec *spec = specs_at(&watch->specs, 0);
    spec->attr.sample_period = 1;
    kinds_add(&watch->kinds, spec->name, &spec->attr, spec->tracepoint_text);
    return kinds_field(&watch->kinds, "dst_root") && kinds_field(&watch->kinds, "dst_path") &&
           kinds_field(&watch->kinds, "pid") && event_opens(spec->attr, ANY_THREAD, cpu);
}

struct cgroup_watch *cgroup_watch_new(const char *path, int cpu)
{
    if (!is_on_host())
        return NULL;
    struct cgroup_watch *watch = g_new0(struct cgroup_watch, 1);
    watch->path = path;
    watch->ids = g_hash_table_new(NULL, NULL);
    specs_init(&watch->specs, NULL, NULL);
    kinds_init(&watch->kinds);
    cgroup_hierarchies_holding("/", getpid(), &watch->moved_hierarchies);
    if (samples_carry_ids(cpu) && (watch->folder = cgroup_unified_folder(path)))
        watch->moved_hierarchies &= ~UNIFIED;
    if (watch->moved_hierarchies && !find_tracepoint(watch, cpu))
        g_clear_pointer(&watch, cgroup_watch_free);
    return watch;
}

void cgroup_watch_free(struct cgroup_watch *watch)
{
    if (!watch)
        return;
    g_free(watch->folder);
    g_hash_table_unref(watch->ids);
    specs_destroy(&watch->specs);
    kinds_destroy(&watch->kinds);
    g_free(watch);
}

void cgroup_watch_prepare(const struct cgroup_watch *watch, struct perf_event_attr *attr)
{
    if (watch->folder && attr->mmap)
        attr->cgroup = 1;
    else if (watch->folder)
        attr->sample_type |= PERF_SAMPLE_CGROUP;
}

const struct event_spec *cgroup_watch_moves(const struct cgroup_watch *watch)
{
    return watch->moved_hierarchies ? specs_at(&watch->specs, 0) : NULL;
}

/* A cgroup's id is the inode of its folder. */
void cgroup_watch_refresh(struct cgroup_watch *watch)
{
    FTS *tree = watch->folder ? fts_open((char *[]){watch->folder, NULL},
                                         FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL)
                              : NULL;
    if (!tree)
        return;
    struct stat status;
    for (const FTSENT *entry; (entry = fts_read(tree));)
        if (entry->fts_info == FTS_D && stat(entry->fts_path, &status) == 0)
            g_hash_table_add(watch->ids, GSIZE_TO_POINTER(status.st_ino));
    fts_close(tree);
}

void cgroup_watch_add_cgroup(struct cgroup_watch *watch, const struct perf_event_header *raw)
{
    struct cursor in = cursor_over(raw + 1, raw->size - sizeof *raw);
    uint64_t id = cursor_u64(&in);
    if (!cgroup_is_within(cursor_string(&in), watch->path) || in.failed)
        return;
    if (++watch->added_ids % IDS_REFRESHED_AFTER == 0) {
        g_hash_table_remove_all(watch->ids);
        cgroup_watch_refresh(watch);
    }
    g_hash_table_add(watch->ids, GSIZE_TO_POINTER(id));
}

/* Of the fields that viewer asks for, the id is the last. */
struct cgroup_membership cgroup_watch_read_sample(const struct cgroup_watch *watch,
                                                  const struct perf_event_attr *attr,
                                                  const struct perf_event_header *raw, int32_t pid)
{
    uint64_t id;
    size_t words_back = attr->sample_type & PERF_SAMPLE_DATA_PAGE_SIZE ? 2 : 1;
    memcpy(&id, (const char *)raw + raw->size - words_back * sizeof id, sizeof id);
    return (struct cgroup_membership){pid, UNIFIED,
                                      g_hash_table_contains(watch->ids, GSIZE_TO_POINTER(id))};
}

bool cgroup_watch_read_move(const struct cgroup_watch *watch, struct sample_record *move,
                            struct cgroup_membership *membership)
{
    uint64_t hierarchy, pid;
    const char *text;
    size_t length;
    move->event = 0; /* among the watch's own kinds */
    if (!field_number(kinds_field(&watch->kinds, "dst_root"), move, &hierarchy) ||
        !field_number(kinds_field(&watch->kinds, "pid"), move, &pid) ||
        !field_text(kinds_field(&watch->kinds, "dst_path"), move, &text, &length))
        return false;
    g_autofree char *path = g_strndup(text, length);
    *membership = (struct cgroup_membership){(int32_t)pid, cgroup_hierarchy_bit(hierarchy),
                                             cgroup_is_within(path, watch->path)};
    return membership->hierarchy & watch->moved_hierarchies;
}
