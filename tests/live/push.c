/* --push, against a stand-in for Pyroscope on loopback. */
#include <signal.h>
#include <stdlib.h>

#include "tests/support/receiver.h"

static struct child *push_to(const char *url, const char *environment, const char *options)
{
    needs_sampling();
    return start("exec env %s $VIEWER -p %d -d 0.5 --push %s %s", environment,
                 start_ready("$WORKLOAD split"), url, options);
}

static void await_error(const struct child *viewer, const char *text)
{
    await_output(&(struct child){.pid = viewer->pid, .out_path = viewer->err_path}, text);
}

static struct outcome end(struct child *viewer)
{
    kill(viewer->pid, SIGTERM);
    return finish(viewer);
}

static double figure(const char *line, const char *name)
{
    const char *at = strstr(line, format(" %s=", name));
    check(at, "no %s in %s", name, line);
    return strtod(at + strlen(name) + 2, NULL);
}

/* Returns the number of the first profile after `after` with this in its line and its stacks. */
static int await_profile(const struct receiver *receiver, int after, const char *words,
                         const char *function)
{
    PATIENTLY ("no profile has %s and %s", words, function) {
        const char *line = receiver_await(receiver, ++after);
        if (strstr(line, words) && strstr(read_file(scratch(format("%d.txt", after))), function))
            return after;
    }
}

TEST(stacks_arrive_with_credentials_and_without_the_command_line)
{
    needs_sampling();
    struct receiver receiver = receiver_start("");
    scratch_file("password", "sesame\n");
    struct child *viewer =
        start("PYROSCOPE_TENANT_ID=shop PYROSCOPE_BASIC_AUTH_USER=ann "
              "PYROSCOPE_BASIC_AUTH_PASSWORD_FILE=$SCRATCH/password "
              "exec $VIEWER -g -s cmdline -d 0.5 --push %s/ -- $WORKLOAD split 0 hush-hush",
              receiver.url);
    int number =
        await_profile(&receiver, 0, "process_cpu:cpu:nanoseconds:cpu:nanoseconds", "hot_other");
    const char *line = receiver_await(&receiver, number);
    assert_contains(line, format("host=%s ", g_get_host_name()));
    assert_near(figure(line, "period"), 1e9 / 19, 1);
    require(figure(line, "depth") > 2);
    assert_contains(read_file(receiver.child->out_path), " shop Basic YW5uOnNlc2FtZQ==\n");
    assert_string_equal(must_run("zcat $SCRATCH/%d.pb.gz | grep -c hush-hush || true", number),
                        "0\n");
    struct outcome outcome = end(viewer);
    assert_int_equal(outcome.status, 0);
    assert_lacks(outcome.err, "sesame");
}

TEST(the_last_interval_is_sent_at_the_end)
{
    struct receiver receiver = receiver_start("");
    struct outcome outcome = finish(push_to(receiver.url, "", "-F 499 -d 600 --duration 1.5"));
    check(outcome.status == 0, "%s", outcome.err);
    assert_string_equal(outcome.out, "");
    assert_near(figure(receiver_await(&receiver, 1), "period"), 1e9 / 499, 1);
}

TEST(waits_are_sent_and_held_bytes_stay_in_later_profiles)
{
    needs_root();
    needs_timing();
    struct receiver receiver = receiver_start("");
    must_run("mkfifo $SCRATCH/go");
    struct child *workload =
        start("exec %s heap 100 2000 <>$SCRATCH/go", built("workloads/growth"));
    struct child *viewer = start("exec $VIEWER --off-cpu --memory -d 0.5 -p %d --push %s",
                                 await_ready(workload), receiver.url);
    int number = await_profile(&receiver, 0, "offcpu:offcpu:nanoseconds::", "");
    must_run("echo >$SCRATCH/go");
    double kept = strtod(strstr(await_output(workload, "kept "), "kept ") + 5, NULL);
    for (int in_a_row = 0; in_a_row < 4;) {
        number = await_profile(&receiver, number, "memory:inuse_space:bytes:space:bytes", "");
        double held = figure(receiver_await(&receiver, number), "total");
        in_a_row = held > kept / 2 ? in_a_row + 1 : 0;
        check(number < 400, "%g bytes are held, of %g", held, kept);
    }
    assert_int_equal(end(viewer).status, 0);
}

TEST(a_server_that_was_down_gets_what_it_missed)
{
    struct receiver receiver = receiver_start("--down-until $SCRATCH/up");
    struct child *viewer = push_to(receiver.url, "", "");
    await_error(viewer, "cannot push, and will try again");
    double failed_by = (double)clock_read(CLOCK_REALTIME);
    scratch_file("up", "");
    require(figure(receiver_await(&receiver, 1), "time") < failed_by);
    await_error(viewer, "pushing works again");
    assert_int_equal(end(viewer).status, 0);
}

TEST(a_silent_server_neither_stalls_the_run_nor_holds_up_its_end)
{
    struct receiver receiver = receiver_start("--silent-until $SCRATCH/never");
    struct child *viewer = push_to(receiver.url, "", "-F 499");
    await_output(receiver.child, "request");
    struct outcome outcome = end(viewer);
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, "viewer: dropped ");
    assert_contains(outcome.err, "no profile was pushed");
}

TEST(retry_after_is_obeyed_and_server_errors_are_tried_again)
{
    struct receiver receiver = receiver_start("--answers 429,503 --retry-after 2");
    struct child *viewer = push_to(receiver.url, "PYROSCOPE_AUTH_TOKEN=abc", "");
    receiver_await(&receiver, 1);
    const char *first = strstr(read_file(receiver.child->out_path), "request ");
    require(figure(strstr(first + 1, "request "), "at") >= figure(first, "at") + 2);
    assert_contains(first, " None Bearer abc\n");
    assert_lacks(read_file(viewer->err_path), "dropped");
    assert_contains(end(viewer).err, "the server answered 429");
}

TEST(refusals_and_redirects_are_dropped_with_their_reason)
{
    struct receiver receiver = receiver_start("--answers 400,307");
    struct child *viewer = push_to(receiver.url, "", "");
    receiver_await(&receiver, 1);
    struct outcome outcome = end(viewer);
    assert_int_equal(outcome.status, 0);
    assert_contains(outcome.err, "dropped 1 request with the profiles of 2");
    assert_contains(outcome.err, "the server answered 400: as \\x1b[1mplanned\n");
    assert_contains(outcome.err, "307: a redirect");
    assert_lacks(read_file(receiver.child->out_path), "elsewhere");
}

TEST(a_certificate_must_be_known)
{
    needs_program("openssl");
    must_run("cd $SCRATCH && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
             "-days 2 -subj /CN=receiver -addext subjectAltName=IP:127.0.0.1 -keyout key -out ca "
             "&& cat key ca >both");
    struct receiver receiver = receiver_start("--certificate $SCRATCH/both");
    const char *url = format("https://127.0.0.1:%d", receiver.port);
    struct child *viewer = push_to(url, "", "");
    await_error(viewer, "certificate");
    assert_int_equal(end(viewer).status, 1);
    assert_lacks(read_file(receiver.child->out_path), "request");

    viewer = push_to(url, "PYROSCOPE_CA_FILE=$SCRATCH/ca", "");
    receiver_await(&receiver, 1);
    assert_int_equal(end(viewer).status, 0);
}

TEST(what_cannot_work_is_refused_before_anything_is_sent)
{
    needs_sampling();
    struct receiver receiver = receiver_start("");
    const char *url = receiver.url;
    const struct {
        const char *environment, *options, *error;
        int status;
    } cases[] = {
        {"", format("http://ann:sesame@127.0.0.1:%d", receiver.port), "no user, password", 2},
        {"", format("%s?token=sesame", url), "or query", 2},
        {"", format("127.0.0.1:%d", receiver.port), "starts with http://", 2},
        {"", format("%s --stdio", url), "takes the place of", 2},
        {"", format("%s -i $SCRATCH/file", url), "needs a live run", 2},
        {"", format("%s -e page-faults", url), "no type of profile for page-faults", 2},
        {"PYROSCOPE_BASIC_AUTH_PASSWORD=sesame", url, "set both", 1},
        {"PYROSCOPE_AUTH_TOKEN='sesame\nx'", url, "must be one line", 1},
        {"PYROSCOPE_AUTH_TOKEN_FILE=$SCRATCH/none", url, "PYROSCOPE_AUTH_TOKEN_FILE names", 1},
        {"PYROSCOPE_CA_FILE=$SCRATCH/none", url, "PYROSCOPE_CA_FILE names", 1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct outcome outcome =
            run("%s $VIEWER --push %s -- true", cases[i].environment, cases[i].options);
        assert_contains(outcome.err, cases[i].error);
        assert_lacks(outcome.err, "sesame");
        assert_int_equal(outcome.status, cases[i].status);
    }
    assert_lacks(read_file(receiver.child->out_path), "request");
}
