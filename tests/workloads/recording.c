/*
 * Makes up a recording that is hard on memory, and feeds it to a command as perf.data.
 *
 *     recording SHAPE SAMPLES NANOSECONDS_APART COMMAND...
 *
 * When the command has ended, its peak memory goes to standard error as "peak MEGABYTES".
 */
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define KERNEL UINT64_C(0xffffffff81000000)

enum { DEPTH = 200, ROUND = 256, RECORD_ATTR = 64, RECORD_FINISHED_ROUND = 68 };

enum shape {
    SAME,      /* one place, over and over */
    STACKS,    /* deep stacks that never repeat */
    PROCESSES, /* each sample in a process of its own, with a name and a program of its own */
    STRANGERS, /* processes of which nothing is told but their samples */
    FRAMES,    /* each sample at an address of its own */
    CELLS,     /* few threads, CPUs and addresses, in every combination */
    IN_TURN,   /* a stretch of each of those above */
};

static const char *const shape_names[] = {"same",   "stacks", "processes", "strangers",
                                          "frames", "cells",  "all"};

static FILE *out;

static uint64_t next_random(void)
{
    static uint64_t state = 1;
    return (state = state * 6364136223846793005 + 1442695040888963407) >> 33;
}

static void put(uint32_t type, uint16_t misc, const void *body, size_t size)
{
    struct perf_event_header header = {type, misc, (uint16_t)(sizeof header + size)};
    fwrite(&header, sizeof header, 1, out);
    fwrite(body, size, 1, out);
}

static void put_opening(void)
{
    struct {
        struct perf_event_attr attr;
        uint64_t id;
    } event = {{.type = PERF_TYPE_SOFTWARE,
                .size = sizeof event.attr,
                .sample_period = 1000000,
                .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                               PERF_SAMPLE_CPU | PERF_SAMPLE_CALLCHAIN,
                .sample_id_all = true},
               1};
    fputs("PERFILE2", out);
    fwrite(&(uint64_t){16}, sizeof(uint64_t), 1, out);
    put(RECORD_ATTR, 0, &event, sizeof event);
}

static void put_sample(enum shape shape, uint64_t number, uint64_t time)
{
    uint64_t pid = shape == PROCESSES   ? 1000 + number % 20000
                   : shape == STRANGERS ? 100000 + number % 200000
                   : shape == CELLS     ? 100 + next_random() % 500
                                        : 100;
    uint64_t ids = pid << 32 | pid, cpu = shape == CELLS ? next_random() % 256 : 0;
    uint64_t ip = KERNEL + (shape == FRAMES ? number : shape == CELLS ? next_random() % 500 : 0);
    size_t depth = shape == STACKS ? DEPTH : 1;
    uint64_t sample[6 + DEPTH] = {ip, ids, time, cpu, 1 + depth, (uint64_t)PERF_CONTEXT_KERNEL};
    for (size_t i = 0; i < depth; i++)
        sample[6 + i] = i ? KERNEL + 16 + next_random() % 2 * 16 : ip;
    if (shape == PROCESSES) {
        uint64_t exec[] = {ids, 0, 0, ids, time, cpu};
        snprintf((char *)&exec[1], 2 * sizeof *exec, "job-%u", (unsigned)number);
        put(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, exec, sizeof exec);
        uint64_t map[] = {ids, 0x400000, 0x1000, 0, 0, 0, 0, ids, time, cpu};
        snprintf((char *)&map[4], 3 * sizeof *map, "/nowhere/%u", (unsigned)number);
        put(PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, map, sizeof map);
    }
    put(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, sample, (6 + depth) * sizeof *sample);
    if (shape == PROCESSES) {
        uint64_t exit[] = {pid, pid, time, ids, time, cpu};
        put(PERF_RECORD_EXIT, 0, exit, sizeof exit);
    }
}

static void put_recording(enum shape shape, uint64_t count, uint64_t apart)
{
    put_opening();
    for (uint64_t number = 0; number < count; number++) {
        enum shape now = shape == IN_TURN ? (enum shape)(1 + number * CELLS / count) : shape;
        /* A deep stack is worth many samples. */
        if (shape == IN_TURN && now == STACKS && number % 10)
            now = SAME;
        put_sample(now, number, 1000000000 + number * apart);
        if (number % ROUND == 0)
            put(RECORD_FINISHED_ROUND, 0, "", 0);
    }
}

int main(int argc, char **argv)
{
    enum shape shape = SAME;
    while (argc > 4 && shape <= IN_TURN && strcmp(argv[1], shape_names[shape]) != 0)
        shape++;
    int ends[2];
    if (argc <= 4 || shape > IN_TURN || pipe(ends) != 0)
        return 2;
    pid_t child = fork();
    if (!child) {
        dup2(ends[0], STDIN_FILENO);
        close(ends[1]);
        execvp(argv[4], argv + 4);
        _exit(127);
    }
    close(ends[0]);
    out = fdopen(ends[1], "w");
    put_recording(shape, strtoull(argv[2], NULL, 10), strtoull(argv[3], NULL, 10));
    fclose(out);
    int status;
    struct rusage usage;
    if (wait4(child, &status, 0, &usage) != child || !WIFEXITED(status))
        return 2;
    fprintf(stderr, "peak %ld\n", usage.ru_maxrss / 1024);
    return WEXITSTATUS(status);
}
