#include "symbols/symbol.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

bool symbol_name_is_better(const char *name, const char *other)
{
    size_t underscores = strspn(name, "_"), other_underscores = strspn(other, "_");
    if (underscores != other_underscores)
        return underscores < other_underscores;
    if (strlen(name) != strlen(other))
        return strlen(name) < strlen(other);
    return strcmp(name, other) < 0;
}

/*
 * Nested back-references can make a short name expand without end, or keep a demangler busy for
 * ever without a word of output, and neither demangler can be told to stop. They keep their state
 * on the stack, so they are left by a jump: when the output is full, or when a timer on the
 * thread's CPU time runs out. A sound name takes microseconds.
 */
enum { MAX_DEMANGLED = 64 * 1024, MAX_NANOSECONDS = 30 * 1000 * 1000 };

struct demangling {
    sigjmp_buf way_out;
    size_t length;
    char plain[MAX_DEMANGLED];
};

static _Thread_local struct demangling *volatile current;

static void give_up(int signal_number G_GNUC_UNUSED)
{
    struct demangling *demangling = current;
    current = NULL;
    if (demangling)
        siglongjmp(demangling->way_out, 1);
}

static void append_piece(const char *piece, size_t length, void *context)
{
    struct demangling *demangling = context;
    if (length >= MAX_DEMANGLED - demangling->length)
        give_up(0);
    memcpy(demangling->plain + demangling->length, piece, length);
    demangling->length += length;
}

static void catch_timer_signal(void)
{
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = give_up, .sa_flags = SA_NODEFER}, NULL);
}

static bool start_timer(timer_t *timer)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, catch_timer_signal);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM};
    event._sigev_un._tid = gettid();
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, timer) != 0)
        return false;
    timer_settime(*timer, 0, &(struct itimerspec){.it_value.tv_nsec = MAX_NANOSECONDS}, NULL);
    return true;
}

static bool run_demanglers(const char *mangled, struct demangling *demangling)
{
    const int style = DMGL_PARAMS | DMGL_ANSI;
    if (sigsetjmp(demangling->way_out, 0))
        return false;
    current = demangling;
    /* Rust first, because its older scheme is valid C++ mangling too. */
    demangling->length = 0;
    bool is_decoded = rust_demangle_callback(mangled, style, append_piece, demangling);
    if (!is_decoded) {
        demangling->length = 0;
        is_decoded = cplus_demangle_v3_callback(mangled, style, append_piece, demangling);
    }
    current = NULL;
    return is_decoded;
}

char *symbol_demangle(const char *name)
{
    bool may_be_mangled = g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R") ||
                          g_str_has_prefix(name, "_GLOBAL_");
    timer_t timer;
    if (!may_be_mangled || !start_timer(&timer))
        return g_strdup(name);
    /* The demanglers reject a suffix such as @plt. They refuse C++ names over 1024 bytes too, to
     * protect the stack; those stay as they are. */
    const char *suffix = strchrnul(name, '@');
    g_autofree char *mangled = g_strndup(name, (size_t)(suffix - name));
    struct demangling demangling;
    bool is_decoded = run_demanglers(mangled, &demangling);
    timer_delete(timer);
    if (!is_decoded)
        return g_strdup(name);
    demangling.plain[demangling.length] = '\0';
    return g_strconcat(demangling.plain, suffix, NULL);
}
