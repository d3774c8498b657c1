#include "engine/hosts/ssh.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* ~/.local/bin takes no privileges to copy to, but is seldom in the PATH that sshd gives. */
#define USUAL_VIEWER "sh -c 'PATH=$PATH:~/.local/bin; exec viewer \"$@\"' viewer"

enum { EXIT_NOT_FOUND = 127, EXIT_OF_SSH = 255, KEPT_COMPLAINT = 2048 };

bool ssh_command_init(struct ssh_command *command, const struct hosts_request *request,
                      struct error *error)
{
    *command = (struct ssh_command){0};
    g_autoptr(GError) failure = NULL;
    if (!g_shell_parse_argv(request->ssh ?: "ssh", NULL, &command->words, &failure))
        return error_usage(error, "--ssh is no command: %s", failure->message);
    GString *remote = g_string_new(request->remote_viewer ?: USUAL_VIEWER);
    g_string_append(remote, " --stream");
    for (char *const *argument = request->arguments; *argument; argument++) {
        g_autofree char *quoted = g_shell_quote(*argument);
        g_string_append_printf(remote, " %s", quoted);
    }
    command->has_own_viewer = request->remote_viewer;
    command->remote = g_string_free(remote, FALSE);
    return true;
}

void ssh_command_destroy(struct ssh_command *command)
{
    g_strfreev(command->words);
    g_free(command->remote);
}

bool ssh_check_name(const char *host, struct error *error)
{
    const char *allowed = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-@:[]%/+";
    if (*host != '-' && !host[strspn(host, allowed)])
        return true;
    error_usage(error, "'%s' is no name of a host", host);
    return error_remedy(error, "give [USER@]HOST or ssh://HOST:PORT, and options with --ssh");
}

static void prepare_child(void *ssh)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* Without a terminal, not even a jump host's ssh can draw a prompt over the screen. */
    if (!((struct ssh *)ssh)->is_on_terminal)
        setsid();
    else
        signal(SIGINT, SIG_IGN); /* Ctrl-C is viewer's, which wants the last samples */
}

bool ssh_start(struct ssh *ssh, const struct ssh_command *command, const char *host,
               bool is_on_terminal, struct error *error)
{
    g_autofree char *program = g_path_get_basename(*command->words);
    bool is_openssh = g_str_equal(program, "ssh");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)command->words);
    if (is_openssh)
        g_strv_builder_add(builder, "-T");
    if (is_openssh && !is_on_terminal)
        g_strv_builder_add_many(builder, "-o", "BatchMode=yes", NULL);
    g_strv_builder_add_many(builder, host, command->remote, NULL);
    g_auto(GStrv) words = g_strv_builder_end(builder);

    *ssh = (struct ssh){.input = -1, .output = -1, .error = -1, .is_on_terminal = is_on_terminal};
    g_autoptr(GError) failure = NULL;
    if (!g_spawn_async_with_pipes(
            NULL, words, NULL,
            G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES, prepare_child,
            ssh, &ssh->pid, &ssh->input, &ssh->output, &ssh->error, &failure))
        return error_set(error, "%s", failure->message);
    fcntl(ssh->input, F_SETFL, O_NONBLOCK);
    fcntl(ssh->output, F_SETFL, O_NONBLOCK);
    fcntl(ssh->error, F_SETFL, O_NONBLOCK);
    ssh->unsent = g_string_new(NULL);
    ssh->complaint = g_string_new(NULL);
    return true;
}

static void close_once(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

bool ssh_send(struct ssh *ssh, const char *line)
{
    bool begins = !ssh->unsent->len;
    if (begins)
        g_string_assign(ssh->unsent, line);
    ssize_t sent = write(ssh->input, ssh->unsent->str, ssh->unsent->len);
    g_string_erase(ssh->unsent, 0, MAX(sent, 0));
    return begins;
}

static size_t read_or_close(int *fd, void *bytes, size_t size)
{
    ssize_t got = *fd >= 0 ? read(*fd, bytes, size) : 0;
    if (!got || (got < 0 && errno != EAGAIN && errno != EINTR))
        close_once(fd);
    return (size_t)MAX(got, 0);
}

size_t ssh_receive(struct ssh *ssh, void *bytes, size_t size)
{
    return read_or_close(&ssh->output, bytes, size);
}

/* The lines of a text that are not empty. */
static char **lines_of(const char *text)
{
    g_auto(GStrv) all = g_strsplit_set(text, "\r\n", -1);
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    for (char **line = all; *line; line++)
        if (*g_strstrip(*line))
            g_strv_builder_add(lines, *line);
    return g_strv_builder_end(lines);
}

size_t ssh_listen(struct ssh *ssh, bool echoes)
{
    char text[16 * 1024];
    size_t size = read_or_close(&ssh->error, text, sizeof text - 1);
    text[size] = '\0';
    GString *complaint = g_string_append(ssh->complaint, text);
    g_string_erase(complaint, 0, (ssize_t)(complaint->len - MIN(complaint->len, KEPT_COMPLAINT)));
    g_auto(GStrv) lines = lines_of(echoes ? text : "");
    for (char **line = lines; *line; line++) {
        g_autoptr(Text) shown = text_new(*line);
        fprintf(stderr, "%s\n", shown->chars);
    }
    return size;
}

static void advise_copying(const struct ssh_command *command, const char *host, struct error *error)
{
    g_autoptr(GString) ssh = g_string_new(NULL);
    for (char **word = command->words; *word; word++) {
        g_autofree char *quoted =
            strpbrk(*word, " '\"$;&|<>()*?\\") ? g_shell_quote(*word) : g_strdup(*word);
        g_string_append_printf(ssh, "%s ", quoted);
    }
    bool is_static = !getauxval(AT_BASE);
    g_autofree char *own = is_static ? g_file_read_link("/proc/self/exe", NULL) : NULL;
    g_autofree char *file = own ? g_shell_quote(own) : g_strdup("build/static/viewer");
    error_remedy(error, "copy %s: %s%s install -D /dev/stdin .local/bin/viewer <%s",
                 own ? "this one" : "the one from `make static`", ssh->str, host, file);
}

/* viewer's own error is a line that begins with its name, and perhaps a remedy after it. */
static void explain(const char *complaint, int status, struct error *error)
{
    g_auto(GStrv) lines = lines_of(complaint);
    size_t count = g_strv_length(lines);
    const char *last = count ? lines[count - 1] : NULL, *prefix = "viewer: ";
    if (count > 1 && g_str_has_prefix(lines[count - 2], prefix) &&
        !g_str_has_prefix(last, prefix) && status != EXIT_OF_SSH) {
        error_set(error, "%s", lines[count - 2] + strlen(prefix));
        error_remedy(error, "%s", last);
    } else if (last && !g_str_has_prefix(last, "Warning: Permanently added")) {
        error_set(error, "%s", last + (g_str_has_prefix(last, prefix) ? strlen(prefix) : 0));
    } else {
        error_set(error, "the link has ended");
    }
}

enum ssh_fate ssh_reap(struct ssh *ssh, const struct ssh_command *command, const char *host,
                       struct error *error)
{
    int wait_status;
    if (waitpid(ssh->pid, &wait_status, WNOHANG) != ssh->pid)
        return SSH_RUNNING;
    int status = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : EXIT_OF_SSH;
    ssh_listen(ssh, false);
    const char *complaint = ssh->complaint->str;
    explain(complaint, status, error);
    bool is_old = strstr(complaint, "unknown option --stream");
    if (status == EXIT_NOT_FOUND && command->has_own_viewer) {
        error_remedy(error, "correct --remote-viewer, or leave it out");
    } else if (status == EXIT_NOT_FOUND || is_old) {
        error_set(error, is_old ? "its viewer is too old" : "viewer is not installed there");
        advise_copying(command, host, error);
    }
    bool needs_user =
        (status == EXIT_OF_SSH && (strstr(complaint, "Permission denied") ||
                                   strstr(complaint, "Host key verification failed") ||
                                   strstr(complaint, "authentication failures")));
    ssh->pid = 0;
    ssh_stop(ssh);
    return needs_user ? SSH_NEEDS_USER : SSH_FAILED;
}

void ssh_stop(struct ssh *ssh)
{
    if (!ssh->complaint)
        return;
    close_once(&ssh->input);
    close_once(&ssh->output);
    close_once(&ssh->error);
    if (ssh->pid) {
        kill(ssh->pid, SIGKILL);
        waitpid(ssh->pid, NULL, 0);
    }
    ssh->pid = 0;
    g_string_free(g_steal_pointer(&ssh->unsent), TRUE);
    g_string_free(g_steal_pointer(&ssh->complaint), TRUE);
}
