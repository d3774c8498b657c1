#include "symbols/jit_file.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "symbols/cursor.h"

#define FILE_TIME_SLACK 50000000 /* nanoseconds: file times come from a coarse clock */

enum {
    DUMP_MAGIC = 0x4a695444,
    DUMP_HEADER = 40,
    DUMP_HAS_CPU_TIMESTAMPS = 1,
    FIRST_CHUNK = 256 * 1024,
    MAX_ENTRY = 16 << 20,
    TAIL = 64,
};

struct jit_file {
    struct process_ref process_ref;
    struct origin dump; /* without a path for a perf map */
    char *path;         /* of the perf map, once known */
    int64_t owner;      /* of the process, or -1 */
    int fd;
    uint64_t position;
    char tail[TAIL]; /* what came before `position`, to notice a file that was written anew */
    bool has_times, is_corrupt;
};

struct jit_file *jit_file_new(const struct process_ref *process_ref, const struct origin *dump)
{
    struct jit_file *file = g_new(struct jit_file, 1);
    *file = (struct jit_file){.process_ref = *process_ref, .owner = -1, .fd = -1};
    if (dump)
        file->dump = (struct origin){.path = g_strdup(dump->path), .inode = dump->inode};
    return file;
}

void jit_file_free(struct jit_file *file)
{
    if (!file)
        return;
    if (file->fd >= 0)
        close(file->fd);
    g_free((void *)file->dump.path);
    g_free(file->path);
    g_free(file);
}

/* What `other` read when `clock` read `time`. */
static int64_t convert_time(int64_t time, clockid_t clock, clockid_t other)
{
    struct timespec now, other_now;
    clock_gettime(clock, &now);
    clock_gettime(other, &other_now);
    return nanoseconds(other_now) - (nanoseconds(now) - time);
}

/* The map is in the process's own /tmp, under the PID that the process knows itself by. */
static void locate_map(struct jit_file *file)
{
    g_autofree char *proc = process_ref_directory(&file->process_ref), *status = NULL;
    g_autofree char *status_path = proc ? g_strconcat(proc, "/status", NULL) : NULL;
    struct stat directory;
    if (!proc || stat(proc, &directory) != 0 ||
        !g_file_get_contents(status_path, &status, NULL, NULL)) {
        file->path = file->path ?: g_strdup_printf("/tmp/perf-%d.map", file->process_ref.pid);
        return;
    }
    long pid = file->process_ref.pid;
    char *at = strstr(status, "\nNStgid:");
    for (at = at ? strchr(at, '\t') : NULL; at && *at == '\t';)
        pid = strtol(at, &at, 10);
    g_free(file->path);
    file->path = g_strdup_printf("%s/root/tmp/perf-%ld.map", proc, pid);
    file->owner = directory.st_uid;
}

/* Anyone can leave a file in /tmp, and so can an earlier process with the same PID. */
static bool is_own_map(const struct jit_file *file, const struct stat *status)
{
    bool trusted =
        status->st_uid == 0 || status->st_uid == (file->owner >= 0 ? file->owner : geteuid());
    int64_t written = convert_time(nanoseconds(status->st_mtim), CLOCK_REALTIME, CLOCK_BOOTTIME);
    return trusted && S_ISREG(status->st_mode) &&
           (file->process_ref.is_recorded ||
            written + FILE_TIME_SLACK >= (int64_t)file->process_ref.born);
}

static void open_map(struct jit_file *file)
{
    struct stat named, held;
    if (file->fd < 0)
        locate_map(file);
    if (lstat(file->path, &named) != 0 || !is_own_map(file, &named) ||
        (fstat(file->fd, &held) == 0 && held.st_ino == named.st_ino))
        return;
    int fd = file_open_regular(file->path);
    if (fd >= 0 && fstat(fd, &held) == 0 && held.st_ino == named.st_ino) {
        int replaced = file->fd;
        file->fd = fd;
        file->position = 0;
        fd = replaced;
    }
    if (fd >= 0)
        close(fd);
}

static void read_dump_header(struct jit_file *file)
{
    char header[DUMP_HEADER];
    if (pread(file->fd, header, sizeof header, 0) != sizeof header)
        return;
    struct cursor in = cursor_over(header, sizeof header);
    uint32_t magic = cursor_u32(&in);
    cursor_u32(&in); /* version */
    file->position = cursor_u32(&in);
    cursor_take(&in, 20);
    file->has_times = !(cursor_u64(&in) & DUMP_HAS_CPU_TIMESTAMPS);
    file->is_corrupt = magic != DUMP_MAGIC || file->position < sizeof header;
}

/* With `keep`, stores the bytes before the position. Otherwise says whether they are the same. */
static bool compare_tail(struct jit_file *file, bool keep)
{
    char tail[TAIL] = {0};
    size_t size = MIN(file->position, TAIL);
    bool same = pread(file->fd, tail, size, (off_t)(file->position - size)) == (ssize_t)size &&
                memcmp(tail, file->tail, size) == 0;
    if (keep)
        memcpy(file->tail, tail, TAIL);
    return same;
}

struct restamp {
    jit_visitor *visit;
    void *context;
    uint64_t time;
};

static void visit_restamped(void *context, const struct jit_entry *entry)
{
    const struct restamp *restamp = context;
    struct jit_entry restamped = *entry;
    restamped.time = restamp->time;
    restamp->visit(restamp->context, &restamped);
}

static size_t parse(struct jit_file *file, const char *data, size_t size, struct restamp *written)
{
    if (!file->dump.path)
        return jit_parse_map(data, size, written->time, written->visit, written->context);
    if (file->has_times)
        return jit_parse_dump(data, size, written->visit, written->context);
    return jit_parse_dump(data, size, visit_restamped, written);
}

/* Returns whether more may follow. */
static bool read_portion(struct jit_file *file, uint64_t end, struct restamp *written)
{
    for (size_t chunk = FIRST_CHUNK; file->position < end && !file->is_corrupt;) {
        size_t size = MIN(chunk, end - file->position);
        char *data = g_malloc(size);
        ssize_t got = pread(file->fd, data, size, (off_t)file->position);
        size_t used = got > 0 ? parse(file, data, (size_t)got, written) : 0;
        g_free(data);
        if (!used && (size_t)got != chunk)
            return false; /* the rest is still being written */
        file->is_corrupt = used == SIZE_MAX || (!used && (chunk *= 4) > MAX_ENTRY);
        file->position += file->is_corrupt ? 0 : used;
        if (used)
            break;
    }
    return file->position < end && !file->is_corrupt;
}

enum jit_reading jit_file_read(struct jit_file *file, jit_visitor *visit, void *context)
{
    if (!file->dump.path)
        open_map(file);
    else if (file->fd < 0)
        file->fd = origin_open_plain(&file->dump, &file->process_ref);
    struct stat status;
    if (fstat(file->fd, &status) != 0)
        return JIT_NO_FILE;
    if (!compare_tail(file, false) || !file->position)
        file->position = file->is_corrupt = 0;
    if (file->dump.path && !file->position)
        read_dump_header(file);
    if (file->dump.path && !file->position)
        return JIT_AT_END;
    int64_t written = convert_time(nanoseconds(status.st_mtim), CLOCK_REALTIME, CLOCK_MONOTONIC);
    bool has_more = read_portion(file, MIN((uint64_t)status.st_size, JIT_MAX_FILE),
                                 &(struct restamp){visit, context, (uint64_t)MAX(written, 0)});
    compare_tail(file, true);
    return has_more ? JIT_HAS_MORE : JIT_AT_END;
}
