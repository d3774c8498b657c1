#include "tui/screen/terminal.h"

#include <curses.h>
#include <locale.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <termcap.h>
#include <termios.h>
#include <unistd.h>

#include "built_in_terminfo.h"
#include "tui/screen/canvas.h"

enum { ESCAPE_DELAY_MS = 25 };

/* What a signal handler needs to undo the screen, made beforehand: it may not call ncurses. */
static struct {
    SCREEN *screen;
    FILE *input;
    struct termios modes;
    char reset[256];
    /* True unless it is closed or suspended. It is first set after `modes` and `reset` are written,
     * so a thread that sees it set sees those whole. */
    atomic_bool is_open;
} terminal;

void terminal_unblock(void)
{
    if (!atomic_load(&terminal.is_open))
        return;
    tcflush(STDOUT_FILENO, TCOFLUSH);
    /* Only the pair undoes a Ctrl-S, and wakes a writer. */
    tcflow(STDOUT_FILENO, TCOOFF);
    tcflow(STDOUT_FILENO, TCOON);
}

void terminal_restore(void)
{
    if (!atomic_load(&terminal.is_open))
        return;
    terminal_unblock();
    tcsetattr(STDOUT_FILENO, TCSANOW, &terminal.modes);
    ssize_t written G_GNUC_UNUSED = write(STDOUT_FILENO, terminal.reset, strlen(terminal.reset));
}

static void restore_and_die(int signal)
{
    terminal_restore();
    raise(signal);
}

static int add_to_reset(int byte)
{
    return (int)g_strlcat(terminal.reset, (char[]){(char)byte, 0}, sizeof terminal.reset);
}

static void handle_fatal_signals(void (*handler)(int))
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
    static char spare_stack[64 * 1024];
    sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++)
        sigaction(fatal[i],
                  &(struct sigaction){.sa_handler = handler,
                                      .sa_flags = (int)(SA_RESETHAND | SA_ONSTACK)},
                  NULL);
}

static void prepare_for_crash(void)
{
    const char *const undo[] = {tigetstr("sgr0"), tigetstr("rmkx"), tigetstr("cnorm"),
                                tigetstr("rmcup"), has_mouse() ? "\033[?1006;1002;1000l" : NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(undo); i++)
        if (undo[i])
            tputs(undo[i], 1, add_to_reset);
    handle_fatal_signals(restore_and_die);
}

/* A terminal that the machine has never heard of is likelier to be new than odd, and every such
 * terminal does what the built-in description asks of it. */
static const char *known_type(void)
{
    const char *type = g_getenv("TERM");
    if (type && tgetent(NULL, type) > 0)
        return type;
    g_setenv("TERMINFO", BUILT_IN_TERMINFO, TRUE);
    return BUILT_IN_TERM;
}

void terminal_set_modes(void)
{
    cbreak();
    noecho();
    nonl();
    idlok(stdscr, TRUE);
    curs_set(0);
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    typeahead(-1);
    set_escdelay(ESCAPE_DELAY_MS);
    mouseinterval(0);
    mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    /* ncurses would wait for ever for the rest of a cut report, and drop events of a burst. */
    keyok(KEY_MOUSE, FALSE);
}

int terminal_open(struct error *error)
{
    setlocale(LC_CTYPE, "");
    tcgetattr(STDOUT_FILENO, &terminal.modes);
    terminal.input =
        isatty(STDIN_FILENO) ? stdin : fopen(ttyname(STDOUT_FILENO) ?: "/dev/tty", "re");
    if (!terminal.input) {
        error_errno(error, "cannot read keys from the terminal");
        return -1;
    }
    /* From here on the modes change, and any write can stall. */
    atomic_store(&terminal.is_open, true);
    terminal.screen = newterm(known_type(), stdout, terminal.input);
    if (!terminal.screen) {
        atomic_store(&terminal.is_open, false);
        error_set(error, "cannot draw on this terminal (TERM is '%s')", g_getenv("TERM") ?: "");
        error_remedy(error, "set TERM=xterm, or use --stdio");
        return -1;
    }
    terminal_set_modes();
    canvas_init();
    prepare_for_crash();
    return fileno(terminal.input);
}

void terminal_close(void)
{
    endwin();
    atomic_store(&terminal.is_open, false);
    handle_fatal_signals(SIG_DFL);
    delscreen(terminal.screen);
}

void terminal_resize(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    clearok(curscr, TRUE);
}

void terminal_suspend(void)
{
    endwin();
    atomic_store(&terminal.is_open, false);
    raise(SIGSTOP);
    atomic_store(&terminal.is_open, true);
}
