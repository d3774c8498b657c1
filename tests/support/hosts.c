#include "tests/support/hosts.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/formats/stream_request.h"
#include "tui/stream.h"

static int free_port(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    require(bind(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
            getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0);
    close(fd);
    return ntohs(address.sin_port);
}

int sshd_start(void)
{
    needs_root();
    needs_program("/usr/sbin/sshd");
    int port = free_port();
    must_run("ssh-keygen -q -t ed25519 -N '' -f $SCRATCH/key");
    await_output(start("exec unshare -m sh -c 'mount -t tmpfs run /run && mkdir /run/sshd && "
                       "exec /usr/sbin/sshd -D -e -f /dev/null -h $SCRATCH/key -o StrictModes=no "
                       "-o ListenAddress=127.0.0.1:%d -o AuthorizedKeysFile=$SCRATCH/key.pub "
                       "-o PidFile=none -o AcceptEnv=LC_HOST' 2>&1",
                       port),
                 "listening");
    return port;
}

size_t stream_record(const char *name, struct replay *replay, bool has_stacks)
{
    const struct options options = {.capture.stacks.mode = has_stacks ? STACKS_WHOLE : STACKS_NONE};
    Stream__Request request = STREAM__REQUEST__INIT;
    request.has_stacks = has_stacks;
    g_autofree char *line = stream_request_write(&request);
    int input[2];
    require(pipe2(input, O_CLOEXEC) == 0 && write(input[1], line, strlen(line)) > 0);
    FILE *output = fopen(scratch(name), "we");
    struct error error;
    struct stream *stream = stream_open(input[0], output, &error);
    alarm(0); /* no heartbeat will come */

    struct engine_settings settings = {.refresh = SECOND, .history = 64 << 20};
    run_ask_intervals(&settings);
    replay->source.is_recorded = true; /* so that its time waits for the front end */
    struct run run = {.options = &options, .source = &replay->source, .signals = -1};
    run.engine = engine_start(run.source, &settings, NULL);
    run.client = engine_main_client(run.engine);
    require(stream && stream_loop(stream, &run, &error));
    engine_free(run.engine);
    stream_close(stream);
    size_t size = (size_t)ftell(output);
    fclose(output);
    close(input[0]);
    close(input[1]);
    return size;
}

const char *stream_player(void)
{
    const char *path =
        scratch_file("player", format("#!/bin/sh\nexec cat %s/\"$1\"\n", scratch("")));
    chmod(path, 0755);
    return path;
}

static void go_on(int signal G_GNUC_UNUSED)
{
}

struct source *played_hosts(const char *list)
{
    /* As in viewer, a link that has ended is no reason to die. SIG_IGN would reach later tests. */
    signal(SIGPIPE, go_on);
    struct error error;
    struct source *source = hosts_open(
        &(struct hosts_request){list, stream_player(), .arguments = (char *[]){NULL}}, &error);
    check(source, "%s", error.message);
    return source;
}
