#include "tui/run/command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_HELD = 4 << 20 };

static void redirect(enum command_output output, int pipe)
{
    if (output == COMMAND_WRITES_TO_STDERR)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    if (output != COMMAND_IS_HELD)
        return;
    if (isatty(STDIN_FILENO))
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    if (isatty(STDERR_FILENO))
        dup2(pipe, STDERR_FILENO);
    dup2(pipe, STDOUT_FILENO);
}

static _Noreturn void wait_and_exec(char **argv, int gate)
{
    char go;
    if (read(gate, &go, 1) == 1) {
        execvp(argv[0], argv);
        send(gate, &errno, sizeof errno, MSG_NOSIGNAL);
    }
    _exit(127);
}

bool command_fork(struct command *command, char **argv, enum command_output output,
                  struct error *error)
{
    int gate[2], held[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) != 0 ||
        pipe2(held, O_CLOEXEC) != 0)
        return error_errno(error, "cannot start %s", argv[0]);
    pid_t pid = fork();
    if (pid < 0)
        return error_errno(error, "cannot start %s", argv[0]);
    if (pid == 0) {
        close(gate[0]);
        redirect(output, held[1]);
        wait_and_exec(argv, gate[1]);
    }
    close(gate[1]);
    close(held[1]);
    fcntl(held[0], F_SETFL, O_NONBLOCK);
    *command = (struct command){.pid = pid,
                                .name = argv[0],
                                .gate = gate[0],
                                .output = held[0],
                                .held = g_string_new(NULL)};
    return true;
}

bool command_release(struct command *command, struct error *error)
{
    int cause;
    if (!command->pid || send(command->gate, "", 1, MSG_NOSIGNAL) != 1 ||
        read(command->gate, &cause, sizeof cause) != sizeof cause)
        return true;
    errno = cause;
    return error_errno(error, "cannot run %s", command->name);
}

bool command_reap(struct command *command)
{
    if (!command->pid || waitpid(command->pid, &command->status, WNOHANG) == 0)
        return false;
    command->pid = 0;
    return true;
}

int command_output_fd(const struct command *command)
{
    return command->output ? command->output : -1;
}

void command_read(struct command *command)
{
    char chunk[65536];
    ssize_t size = read(command->output, chunk, sizeof chunk);
    if (size == 0) {
        close(command->output);
        command->output = 0;
    } else if (size > 0 && g_string_append_len(command->held, chunk, size)->len > MOST_HELD) {
        g_string_erase(command->held, 0, MOST_HELD / 2);
        command->dropped_output = true;
    }
}

bool command_finish(struct command *command, struct error *error)
{
    if (!command->name)
        return true;
    close(command->gate);
    if (command->pid)
        kill(command->pid, SIGTERM);
    if (command->output)
        command_read(command);
    if (command->dropped_output)
        fprintf(stderr, "viewer: only the end of the output of %s was kept\n", command->name);
    size_t size = command->held->len;
    bool written = !size ||
                   (fwrite(command->held->str, 1, size, stdout) == size && fflush(stdout) == 0) ||
                   error_errno(error, "cannot write the output of %s", command->name);
    g_string_free(command->held, TRUE);
    if (WIFSIGNALED(command->status))
        fprintf(stderr, "viewer: %s ended: %s\n", command->name,
                g_strsignal(WTERMSIG(command->status)));
    else if (WEXITSTATUS(command->status))
        fprintf(stderr, "viewer: %s exited with status %d\n", command->name,
                WEXITSTATUS(command->status));
    return written;
}
