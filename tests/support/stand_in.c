#include "tests/support/stand_in.h"

#include <errno.h>

#include "engine/host/kernel.h"
#include "tests/support/replay.h"
#include "tests/support/testing.h"

__typeof__(kernel_open_event) __real_kernel_open_event, __wrap_kernel_open_event;
__typeof__(kernel_read) __real_kernel_read, __wrap_kernel_read;
__typeof__(kernel_list) __real_kernel_list, __wrap_kernel_list;

static GHashTable *files;
static int (*kernel)(struct perf_event_attr *attr, int32_t tid, int cpu);

static void withdraw(void *unused G_GNUC_UNUSED)
{
    g_clear_pointer(&files, g_hash_table_unref);
    kernel = NULL;
}

void stand_in_file(const char *path, const char *contents)
{
    if (!files)
        test_keep(files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free), withdraw);
    g_hash_table_insert(files, g_strdup(path), g_strdup(contents));
}

void stand_in_kernel(int (*judge)(struct perf_event_attr *attr, int32_t tid, int cpu))
{
    kernel = judge;
    test_keep(&kernel, withdraw);
}

void count_in_software(struct perf_event_attr *attr, enum perf_sw_ids event)
{
    if (attr->type == PERF_TYPE_HARDWARE) {
        attr->type = PERF_TYPE_SOFTWARE;
        attr->config = event;
    }
}

static int silence_counters(struct perf_event_attr *attr, int32_t tid G_GNUC_UNUSED,
                            int cpu G_GNUC_UNUSED)
{
    count_in_software(attr, PERF_COUNT_SW_DUMMY);
    return 0;
}

void stand_in_silent_counters(void)
{
    stand_in_kernel(silence_counters);
}

int __wrap_kernel_open_event(struct perf_event_attr *attr, int32_t tid, int cpu, int group)
{
    struct perf_event_attr judged = *attr;
    errno = kernel ? kernel(&judged, tid, cpu) : 0;
    return errno ? -1 : __real_kernel_open_event(&judged, tid, cpu, group);
}

char *__wrap_kernel_read(const char *path)
{
    const char *contents = files ? g_hash_table_lookup(files, path) : NULL;
    return contents ? g_strdup(contents) : __real_kernel_read(path);
}

GPtrArray *__wrap_kernel_list(const char *path)
{
    g_autoptr(GList) paths =
        files ? g_list_sort(g_hash_table_get_keys(files), (GCompareFunc)strcmp) : NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (const GList *link = paths; link; link = link->next) {
        const char *rest =
            g_str_has_prefix(link->data, path) ? (const char *)link->data + strlen(path) : "";
        g_autofree char *name = *rest == '/' ? g_strndup(rest + 1, strcspn(rest + 1, "/")) : NULL;
        if (name && !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
            g_ptr_array_add(names, g_steal_pointer(&name));
    }
    return names->len ? g_steal_pointer(&names) : __real_kernel_list(path);
}

const struct snapshot *capture_here(struct capture_request request, int pid)
{
    struct error error;
    request.target.pids = format("%d", pid);
    struct source *source = engine_open_live(&request, &error);
    check(source, "%s", error.message);
    struct engine *engine = test_keep(
        engine_start(source, &(struct engine_settings){SECOND, SECOND, .history = 0}, NULL),
        (GDestroyNotify)engine_free);
    return ask_engine(engine, (struct query){.keys = {&fixed_keys[KEY_SYMBOL]}, .key_count = 1});
}

const char *notes_of(const struct snapshot *snapshot)
{
    const char *all = "";
    for (size_t i = 0; i < snapshot->notes->len; i++)
        all = format("%s%s: %s\n", all, notes_at(snapshot->notes, i)->text->chars,
                     notes_at(snapshot->notes, i)->remedy->chars);
    return all;
}
