#include "engine/host/residence.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "engine/base/number.h"
#include "engine/host/proc.h"
#include "symbols/origin.h"

/* Bits of an entry of /proc/PID/pagemap. */
#define PAGE_IS_PRESENT (UINT64_C(1) << 63)
#define PAGE_IS_NOT_PRIVATE (UINT64_C(1) << 61)

/* glibc maps each further arena at a multiple of this, among the libraries. */
#define ARENA_SIZE (UINT64_C(64) << 20)
#define LOWEST_ARENA (UINT64_C(1) << 46)

enum { ENTRIES_AT_ONCE = 512 };

static struct page_look *page_at(const struct residence *residence, size_t index)
{
    return &g_array_index(residence->pages, struct page_look, index);
}

static int by_address(const void *a, const void *b)
{
    return COMPARE(((const struct page_look *)a)->address, ((const struct page_look *)b)->address);
}

static uint64_t bytes_after(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    return line ? g_ascii_strtoull(line + strlen(label), NULL, 10) * 1024 : 0;
}

/* A process that is exiting has no such lines. */
static bool read_counts(const char *directory, struct residence *residence)
{
    g_autofree char *status = proc_read("%s/status", directory);
    if (!status || !strstr(status, "\nRssAnon:"))
        return false;
    residence->bytes[RESIDENT_ANONYMOUS] =
        bytes_after(status, "\nRssAnon:") + bytes_after(status, "\nHugetlbPages:");
    residence->bytes[RESIDENT_FILE] = bytes_after(status, "\nRssFile:");
    residence->bytes[RESIDENT_SHARED] = bytes_after(status, "\nRssShmem:");
    return true;
}

/* Pages that are close together are read at once. False once the process has no memory. */
static bool read_pages(int pagemap, struct residence *residence)
{
    uint64_t entries[ENTRIES_AT_ONCE], size = (uint64_t)getpagesize();
    for (size_t first = 0, end; first < residence->pages->len; first = end) {
        uint64_t base = page_at(residence, first)->address / size;
        for (end = first + 1; end < residence->pages->len; end++)
            if (page_at(residence, end)->address / size - base >= ENTRIES_AT_ONCE)
                break;
        size_t bytes = (page_at(residence, end - 1)->address / size - base + 1) * sizeof *entries;
        if (pread(pagemap, entries, bytes, (off_t)(base * sizeof *entries)) != (ssize_t)bytes)
            return false;
        for (size_t i = first; i < end; i++) {
            struct page_look *page = page_at(residence, i);
            uint64_t entry = entries[page->address / size - base];
            page->is_resident = entry & PAGE_IS_PRESENT;
            if (page->needs_kind)
                page->kind = entry & PAGE_IS_NOT_PRIVATE ? PAGES_FILE : PAGES_ANONYMOUS;
        }
    }
    return true;
}

/* Each " MAJOR:MINOR " whose files are shared memory: the kernel's own tmpfs, and mounted ones. */
static char *list_shared_devices(const char *directory)
{
    GString *devices = g_string_new(" ");
    struct stat status;
    int own = memfd_create("", MFD_CLOEXEC);
    if (fstat(own, &status) == 0)
        g_string_append_printf(devices, "%u:%u ", major(status.st_dev), minor(status.st_dev));
    close(own);
    g_autofree char *mounts = proc_read("%s/mountinfo", directory);
    g_auto(GStrv) lines = g_strsplit(mounts ?: "", "\n", 0);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = strstr(*line, " - tmpfs ") ? g_strsplit(*line, " ", 4) : NULL;
        if (words && g_strv_length(words) == 4)
            g_string_append_printf(devices, "%s ", words[2]);
    }
    return g_string_free(devices, FALSE);
}

struct sorting {
    const char *directory;
    char *shared_devices; /* once it is needed */
    bool has_jemalloc;
};

static uint64_t end_of_mapping(const char *line)
{
    const char *dash = line ? strchr(line, '-') : NULL;
    return dash ? strtoull(dash + 1, NULL, 16) : 0;
}

/* What an arena has not used yet is the next mapping. */
static bool is_arena(const char *line, const char *next_line)
{
    uint64_t start = strtoull(line, NULL, 16), end = end_of_mapping(line);
    return start >= LOWEST_ARENA && start % ARENA_SIZE == 0 &&
           (end % ARENA_SIZE == 0 || end_of_mapping(next_line) == start + ARENA_SIZE);
}

/* `line` is that of the page's mapping. */
static enum page_kind kind_in(struct sorting *sorting, const char *line, const char *next_line,
                              enum page_kind so_far)
{
    if (strstr(line, " /anon_hugepage"))
        return PAGES_ANONYMOUS;
    if (so_far == PAGES_ANONYMOUS) {
        bool is_heap = strpbrk(line, "/[") ? strstr(line, " [heap]") != NULL
                                           : sorting->has_jemalloc || is_arena(line, next_line);
        return is_heap ? PAGES_HEAP : PAGES_ANONYMOUS;
    }
    char *at = strchr(line, ':');
    if (!at || at - line < 2)
        return so_far;
    g_autofree char *device =
        g_strdup_printf(" %lu:%lu ", strtoul(at - 2, NULL, 16), strtoul(at + 1, NULL, 16));
    sorting->shared_devices = sorting->shared_devices ?: list_shared_devices(sorting->directory);
    return strstr(sorting->shared_devices, device) ? PAGES_SHARED : PAGES_FILE;
}

static bool needs_kind(const struct page_look *page)
{
    return page->needs_kind && page->is_resident;
}

/* Tells heaps from other anonymous memory, and shared memory from files. */
static void sort_by_mapping(const char *directory, struct residence *residence)
{
    size_t next = 0, count = residence->pages->len;
    while (next < count && !needs_kind(page_at(residence, next)))
        next++;
    g_autofree char *maps = next < count ? proc_read("%s/maps", directory) : NULL;
    struct sorting sorting = {directory, .has_jemalloc = maps && strstr(maps, "/libjemalloc")};
    for (char *rest = maps, *line; next < count && (line = strsep(&rest, "\n")) && *line;) {
        uint64_t start = strtoull(line, NULL, 16), end = end_of_mapping(line);
        for (; next < count && page_at(residence, next)->address < end; next++) {
            struct page_look *page = page_at(residence, next);
            if (needs_kind(page) && page->address >= start)
                page->kind = (uint8_t)kind_in(&sorting, line, rest, page->kind);
        }
    }
    g_free(sorting.shared_devices);
}

void residence_look(struct residence *residence)
{
    g_autofree char *directory =
        process_ref_directory(&(struct process_ref){.pid = residence->pid});
    residence->is_gone = !directory || !read_counts(directory, residence);
    if (residence->is_gone || !residence->pages->len)
        return;
    g_array_sort(residence->pages, by_address);
    g_autofree char *path = g_strconcat(directory, "/pagemap", NULL);
    int pagemap = open(path, O_RDONLY | O_CLOEXEC);
    residence->is_refused = pagemap < 0 && errno == EACCES;
    for (size_t i = 0; residence->is_refused && i < residence->pages->len; i++) {
        page_at(residence, i)->is_resident = true;
        page_at(residence, i)->kind = PAGES_ANONYMOUS;
    }
    if (residence->is_refused)
        return;
    residence->is_gone = pagemap < 0 || !read_pages(pagemap, residence);
    if (!residence->is_gone)
        sort_by_mapping(directory, residence);
    if (pagemap >= 0)
        close(pagemap);
}
