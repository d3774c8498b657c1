#include "tests/support/receiver.h"

#include <stdlib.h>

#include "tui/push/push.h"

struct receiver receiver_start(const char *options)
{
    needs_program("python3");
    needs_program("go");
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (g_str_has_prefix(*name, "PYROSCOPE_") || strcasestr(*name, "_proxy"))
            g_unsetenv(*name);
    struct child *child =
        start("GOCACHE=%s GOFLAGS= exec python3 -B tests/fixtures/receiver.py $SCRATCH %s",
              built("go-cache"), options);
    int port = (int)strtol(await_output(child, "\n") + strlen("ready "), NULL, 10);
    return (struct receiver){child, port, format("http://127.0.0.1:%d", port)};
}

const char *receiver_await(const struct receiver *receiver, int number)
{
    const char *start = format("\nprofile %d ", number);
    PATIENTLY ("profile %d never came", number) {
        const char *log = read_file(receiver->child->out_path), *line = strstr(log, start);
        assert_lacks(log, "invalid");
        const char *end = line ? strchr(line + 1, '\n') : NULL;
        if (end)
            return format("%.*s", (int)(end - line - 1), line + 1);
    }
}

bool receiver_push_replay(const struct receiver *receiver, struct replay *replay)
{
    const struct options options = {.refresh = 15 * SECOND};
    struct engine_settings settings = {.refresh = options.refresh, .history = 64 << 20};
    run_ask_intervals(&settings);
    replay->source.is_recorded = true; /* so that its time waits for the front end */
    struct run run = {.options = &options, .source = &replay->source, .signals = -1};
    run.engine = replay_engine(replay, settings);
    run.client = engine_main_client(run.engine);
    struct error error;
    struct http *http = test_keep(http_open(receiver->url, &error), (GDestroyNotify)http_close);
    check(http, "%s", error.message);
    return push_loop(&run, http, &error);
}
