#include "engine/formats/perf_parts.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/number.h"

/* Shared among the parts, which have no marks between rounds. A lone file may have none either. */
#define LONGEST_ROUND ((size_t)192 << 20)

enum { MOST_PARTS = 1024 };

static void free_part(void *part)
{
    perf_stream_close(&((struct perf_part *)part)->stream);
    perf_order_destroy(&((struct perf_part *)part)->order);
    g_free(part);
}

static struct perf_part *add_part(struct perf_parts *parts)
{
    struct perf_part *part = g_new0(struct perf_part, 1);
    part->number = parts->all->len;
    perf_order_init(&part->order);
    g_ptr_array_add(parts->all, part);
    return part;
}

static bool open_siblings(struct perf_parts *parts, const char *header_path, struct error *error)
{
    for (size_t number = 0; number <= MOST_PARTS; number++) {
        g_autofree char *path = g_strdup_printf("%s.%zu", header_path, number);
        int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (fd < 0 && errno == ENOENT)
            continue;
        if (fd < 0)
            return error_errno(error, "cannot read %s", path);
        struct stat status;
        if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || number == MOST_PARTS) {
            close(fd);
            return error_set(error, "its parts must be regular files, and at most %d", MOST_PARTS);
        }
        struct perf_part *part = add_part(parts);
        perf_stream_open_records(&part->stream, fd, (uint64_t)status.st_size);
        if (part->number != number + 1)
            part->stream.problem = "a file is missing from the folder";
    }
    return true;
}

bool perf_parts_open(struct perf_parts *parts, const char *path, gzFile file, int fd,
                     struct error *error)
{
    *parts = (struct perf_parts){.all = g_ptr_array_new_with_free_func(free_part)};
    struct perf_stream *first = &add_part(parts)->stream;
    if (!perf_stream_open(first, file, fd, error) ||
        (first->has_parts && !open_siblings(parts, path, error)))
        return false;
    if (first->has_parts && parts->all->len == 1) {
        error_set(error, "its samples are in the files data.0, data.1... that were beside it");
        return error_remedy(error, "give -i the whole folder that `perf record --threads` wrote");
    }
    for (size_t i = 0; i < parts->all->len; i++)
        perf_part_at(parts, i)->order.longest_round = LONGEST_ROUND / parts->all->len;
    return true;
}

void perf_parts_close(struct perf_parts *parts)
{
    g_clear_pointer(&parts->by_time, g_sequence_free);
    g_ptr_array_unref(parts->all);
}

static int by_time(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    const struct perf_part *one = a, *other = b;
    return COMPARE(one->time, other->time) ?: COMPARE(one->number, other->number);
}

static bool advance(struct perf_part *part, struct decoder *decoder)
{
    part->next = perf_order_next(&part->order, &part->stream, decoder, &part->time);
    return part->next != NULL;
}

const struct perf_event_header *perf_parts_next(struct perf_parts *parts, struct decoder *decoder)
{
    if (parts->all->len == 1) {
        advance(perf_part_at(parts, 0), decoder);
        return perf_part_at(parts, 0)->next;
    }
    if (!parts->by_time) {
        parts->by_time = g_sequence_new(NULL);
        for (size_t i = 0; i < parts->all->len; i++)
            if (advance(perf_part_at(parts, i), decoder))
                g_sequence_insert_sorted(parts->by_time, perf_part_at(parts, i), by_time, NULL);
    } else if (!g_sequence_is_empty(parts->by_time)) {
        GSequenceIter *handed_out = g_sequence_get_begin_iter(parts->by_time);
        if (advance(g_sequence_get(handed_out), decoder))
            g_sequence_sort_changed(handed_out, by_time, NULL);
        else
            g_sequence_remove(handed_out);
    }
    if (g_sequence_is_empty(parts->by_time))
        return NULL;
    return ((struct perf_part *)g_sequence_get(g_sequence_get_begin_iter(parts->by_time)))->next;
}

int perf_parts_percent(const struct perf_parts *parts)
{
    double size = 1, read = 0;
    for (size_t i = 0; i < parts->all->len; i++) {
        const struct perf_stream *stream = &perf_part_at(parts, i)->stream;
        if (stream->size == UINT64_MAX)
            return 0;
        size += (double)stream->size;
        read += (double)(stream->size - stream->left);
    }
    return (int)(100 * read / size);
}

const char *perf_parts_problem(const struct perf_parts *parts)
{
    for (size_t i = 0; i < parts->all->len; i++)
        if (perf_part_at(parts, i)->stream.problem)
            return perf_part_at(parts, i)->stream.problem;
    return NULL;
}
