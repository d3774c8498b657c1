/*
 * Grows in a known way. Usage: growth SCENE STEPS [PAUSE]
 *
 * It prints "ready", waits for a line if its input is a FIFO, takes the steps with PAUSE
 * microseconds between them, and prints "kept BYTES". Then it waits for its input to end.
 * With 0 steps it goes on for ever, and prints nothing more.
 */
#include <fcntl.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define APART __attribute__((noinline, used))

#define KB ((size_t)1024)
#define MB (1024 * KB)
#define PAGE (4 * KB)

static size_t kept;
static void *volatile last;

static char *map(size_t size, int flags, int fd)
{
    char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);
    if (bytes == MAP_FAILED)
        abort();
    return bytes;
}

static inline __attribute__((always_inline)) void touch(volatile char *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += PAGE)
        bytes[at] = 1;
}

APART static void keep_pages(void)
{
    touch(map(256 * KB, MAP_PRIVATE | MAP_ANONYMOUS, -1), 256 * KB);
    kept += 256 * KB;
}

/* The next pages that are kept lie where these were. */
APART static void give_pages_back(void)
{
    char *bytes = map(4 * MB, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    touch(bytes, 4 * MB);
    munmap(bytes, 4 * MB);
}

static void churn_pages(void)
{
    give_pages_back();
    keep_pages();
}

APART static void keep_huge_pages(void)
{
    char *bytes = map(4 * MB, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    bytes += -(uintptr_t)bytes % (2 * MB);
    madvise(bytes, 2 * MB, MADV_HUGEPAGE);
    touch(bytes, 2 * MB);
    kept += 2 * MB;
}

APART static void keep_shared_pages(void)
{
    touch(map(MB, MAP_SHARED | MAP_ANONYMOUS, -1), MB);
    kept += MB;
}

/* The file `data` must have a megabyte for each step. */
APART static void keep_file_pages(void)
{
    static const volatile char *next;
    struct stat status;
    if (!next && stat("data", &status) == 0)
        next = map((size_t)status.st_size, MAP_PRIVATE, open("data", O_RDONLY));
    for (size_t at = 0; next && at < MB; at += PAGE, next += PAGE)
        (void)*next;
    kept += MB;
}

APART static void keep_heap_pages(void)
{
    for (int i = 0; i < 32; i++)
        touch(last = malloc(32 * KB), 32 * KB);
    kept += MB;
}

static void keep_each_kind(void)
{
    keep_heap_pages();
    keep_shared_pages();
    keep_file_pages();
    for (int i = 0; i < 4; i++)
        keep_pages();
}

/* What was touched moves to other addresses, without a fault. */
APART static void grow_one_block(void)
{
    static char *block;
    last = map(PAGE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    block = realloc(block, kept + MB);
    touch(block + kept, MB);
    kept += MB;
}

APART static void populate(void)
{
    last = map(MB, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1);
    kept += MB;
}

/* A benchmark counts the writes. */
static void tell_of_step(void)
{
    static int null;
    null = null ? null : open("/dev/null", O_WRONLY);
    if (write(null, "", 1) != 1)
        abort();
}

static void only_fault(void)
{
    give_pages_back();
    tell_of_step();
}

APART static void *wrapper(size_t size)
{
    return memset(last = malloc(size), 0, 16);
}

APART static void leak(void)
{
    last = wrapper(2 * KB);
    kept += 2 * KB;
}

APART static void use_and_free(void)
{
    void *blocks[100];
    for (size_t i = 0; i < 100; i++)
        blocks[i] = wrapper(2 * KB);
    for (size_t i = 0; i < 100; i++)
        free(blocks[i]);
}

static void only_call(void)
{
    use_and_free();
    tell_of_step();
}

static void request(void)
{
    use_and_free();
    leak();
}

/* Each block is freed a thousand requests later. */
APART static void cache(void)
{
    static void *blocks[1000];
    static size_t next;
    free(blocks[next]);
    blocks[next] = last = malloc(8 * KB);
    next = (next + 1) % 1000;
}

static void cached_request(void)
{
    request();
    cache();
}

APART static void use_each_function(void)
{
    void *stored;
    for (int keeps = 0; keeps < 2; keeps++) {
        if (posix_memalign(&stored, 64, 700) != 0)
            abort();
        void *volatile grown = malloc(10);
        void *volatile blocks[] = {malloc(100),
                                   calloc(7, 30),
                                   realloc(grown, 3000),
                                   memalign(256, 500),
                                   aligned_alloc(64, 640),
                                   stored,
                                   malloc(200 * KB),
                                   strdup("nineteen characters"),
                                   valloc(900)};
        for (size_t i = 0; !keeps && i < sizeof blocks / sizeof *blocks; i++)
            free(blocks[i]);
    }
    kept += 700 + 100 + 210 + 3000 + 500 + 640 + 200 * KB + 20 + 900;
}

static const struct {
    const char *name;
    void (*step)(void);
} scenes[] = {{"churn", churn_pages},    {"huge", keep_huge_pages},    {"kinds", keep_each_kind},
              {"heap", keep_heap_pages}, {"moving", grow_one_block},   {"populate", populate},
              {"faults", only_fault},    {"calls", only_call},         {"request", request},
              {"cache", cached_request}, {"family", use_each_function}};

int main(int argc, char **argv)
{
    size_t scene = 0;
    while (argc > 2 && scene < sizeof scenes / sizeof *scenes &&
           strcmp(scenes[scene].name, argv[1]) != 0)
        scene++;
    if (argc <= 2 || scene == sizeof scenes / sizeof *scenes)
        return 2;
    long steps = strtol(argv[2], NULL, 10), pause = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
    struct stat input;
    int is_led = fstat(0, &input) == 0 && S_ISFIFO(input.st_mode);
    char byte;
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    mallopt(M_MMAP_THRESHOLD, 128 << 10);
    dprintf(1, "ready\n");
    if (is_led && read(0, &byte, 1) != 1)
        return 1;
    for (long i = 0; !steps || i < steps; i++) {
        scenes[scene].step();
        if (pause)
            usleep((unsigned)pause);
    }
    dprintf(1, "kept %zu\n", kept);
    while (is_led && read(0, &byte, 1) == 1) {
    }
    return 0;
}
