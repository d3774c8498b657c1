#include "tui/run.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

void run_catch_signals(struct run *run, bool on_screen)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGCHLD);
    /* A blocked signal arrives even if it is ignored, and a report under nohup must go on. */
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN || on_screen)
        sigaddset(&set, SIGHUP);
    if (on_screen) {
        sigaddset(&set, SIGWINCH);
        sigaddset(&set, SIGTSTP);
        sigaddset(&set, SIGCONT);
    }
    sigprocmask(SIG_BLOCK, &set, NULL);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    run->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

int run_take_signal(struct run *run)
{
    struct signalfd_siginfo info;
    while (read(run->signals, &info, sizeof info) == sizeof info) {
        if (info.ssi_signo != SIGCHLD)
            return (int)info.ssi_signo;
        if (command_reap(&run->command))
            engine_stop(run->engine);
    }
    return 0;
}
