#include "tests/support/on_demand.h"

#include <fcntl.h>
#include <unistd.h>

#include "tests/support/answers.h"
#include "tests/support/fixtures.h"
#include "tests/support/replay.h"

static void close_kept(void *fd)
{
    close(GPOINTER_TO_INT(fd));
}

void order(const struct program *program, const char *letters)
{
    for (char answer; *letters; letters++)
        require(write(program->in, letters, 1) == 1 && read(program->out, &answer, 1) == 1);
}

struct program start_program_after(const char *folder, const char *before)
{
    if (!g_file_test(scratch("on_demand"), G_FILE_TEST_EXISTS))
        build_fixture("on_demand", "gcc", "on_demand.c", "-pthread");
    must_run("cd $SCRATCH; mkdir %s; mkfifo %s/in %s/out", folder, folder, folder);
    struct program program = {.child =
                                  start("cd $SCRATCH/%s; %s; exec ../on_demand", folder, before),
                              .in = open(scratch(format("%s/in", folder)), O_RDWR | O_CLOEXEC),
                              .out = open(scratch(format("%s/out", folder)), O_RDWR | O_CLOEXEC)};
    program.pid = program.child->pid;
    test_keep(GINT_TO_POINTER(program.in), close_kept);
    test_keep(GINT_TO_POINTER(program.out), close_kept);
    return program;
}

struct program start_program(const char *folder)
{
    struct program program = start_program_after(folder, "true");
    order(&program, "-");
    return program;
}

struct capture_request request_for(const struct program *program, const char *events)
{
    return (struct capture_request){.target.pids = format("%d", program->pid),
                                    .events = {{events}, .count = events != NULL}};
}

struct engine *start_engine(struct capture_request request, struct recorder **recorder)
{
    struct error error = {0};
    struct source *source = engine_open_live(&request, &error);
    check(source, "%s", error.message);
    struct engine_settings settings = {.refresh = SECOND, .window = FOREVER};
    if (recorder) {
        *recorder = recorder_open(scratch("data"), source, &error);
        check(*recorder, "%s", error.message);
        settings.observer = recorder_observer(*recorder);
        recorder_begin(*recorder);
    }
    return test_keep(engine_start(source, &settings, NULL), (GDestroyNotify)engine_free);
}

void remove_again(struct engine *engine, size_t number)
{
    struct error error = {0};
    check(engine_remove_events(engine, number, &error), "%s", error.message);
}

/* The reader sees to stacks before it answers any call that came later, even one that it refuses.
 */
void set_stacks(struct engine *engine, bool wanted)
{
    require(engine_want_stacks(engine, wanted));
    require(!engine_remove_events(engine, 0, &(struct error){0}));
}

const struct snapshot *whole_run(struct engine *engine, const char *keys)
{
    engine_stop(engine);
    const struct snapshot *snapshot = ask_engine(engine, query_by(NULL, keys));
    assert_int_equal(snapshot->tallies[TALLY_LOST], 0);
    assert_int_equal(snapshot->tallies[TALLY_UNWATCHED], 0);
    assert_int_equal(snapshot->tallies[TALLY_UNFOLLOWED], 0);
    return snapshot;
}

struct steady_work stop_steady_work(const struct program *program)
{
    order(program, "q");
    g_auto(GStrv) words = g_strsplit(await_output(program->child, " ns"), " ", -1);
    return (struct steady_work){.calls = g_ascii_strtoull(words[1], NULL, 10),
                                .cpu_time = g_ascii_strtoull(words[3], NULL, 10)};
}
