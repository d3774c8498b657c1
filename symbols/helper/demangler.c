#include "symbols/helper/demangler.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "symbols/helper/requests.h"
#include "symbols/symbol.h"

/*
 * Nested back-references can make a short name expand without end, or keep a demangler busy for
 * ever without a word of output, and neither demangler can be told to stop. They keep their state
 * on the stack, so they are left by a jump: when the output is full, or when a timer on the
 * thread's CPU time runs out. A sound name takes microseconds.
 */
enum { MAX_DEMANGLED = 64 * 1024, HALF_THE_TIME = 15 * 1000 * 1000 /* nanoseconds */ };

struct demangling {
    sigjmp_buf way_out;
    bool has_met_timer;
    size_t length;
    char plain[MAX_DEMANGLED];
};

static _Thread_local struct demangling *volatile current;
/* Setting a timer takes longer than demangling, so it is left to run from one name to the next. */
static _Thread_local timer_t timer;
static _Thread_local volatile sig_atomic_t timer_runs;

static void set_timer(void)
{
    timer_runs = true;
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = HALF_THE_TIME}, NULL);
}

static void give_up(void)
{
    struct demangling *demangling = current;
    current = NULL;
    siglongjmp(demangling->way_out, 1);
}

static void on_timer(int signal_number G_GNUC_UNUSED)
{
    timer_runs = false;
    if (!current)
        return;
    if (current->has_met_timer)
        give_up();
    current->has_met_timer = true;
    set_timer();
}

static void append_piece(const char *piece, size_t length, void *context)
{
    struct demangling *demangling = context;
    if (length >= MAX_DEMANGLED - demangling->length)
        give_up();
    if (length) /* an empty piece can be NULL */
        memcpy(demangling->plain + demangling->length, piece, length);
    demangling->length += length;
}

static void delete_timer(void *own)
{
    timer_delete(*(timer_t *)own);
}

/* Gives the thread its timer, which lasts as long as the thread. */
static bool has_timer(void)
{
    static GPrivate made = G_PRIVATE_INIT(delete_timer);
    if (g_private_get(&made))
        return true;
    struct sigaction action = {.sa_handler = on_timer, .sa_flags = SA_NODEFER | SA_RESTART};
    sigaction(SIGVTALRM, &action, NULL);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM};
    event._sigev_un._tid = gettid();
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0)
        return false;
    g_private_set(&made, &timer);
    return true;
}

static bool run_demanglers(const char *mangled, struct demangling *demangling)
{
    const int style = DMGL_PARAMS | DMGL_ANSI;
    if (sigsetjmp(demangling->way_out, 0))
        return false;
    demangling->has_met_timer = false;
    atomic_signal_fence(memory_order_seq_cst);
    current = demangling;
    if (!timer_runs)
        set_timer();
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

char *demangle(const char *name)
{
    if (!symbol_may_be_mangled(name) || !has_timer())
        return g_strdup(name);
    /* The demanglers reject a suffix such as @plt. They refuse C++ names over 1024 bytes too, to
     * protect the stack; those stay as they are. */
    const char *suffix = strchrnul(name, '@');
    g_autofree char *mangled = g_strndup(name, (size_t)(suffix - name));
    struct demangling demangling;
    if (!run_demanglers(mangled, &demangling))
        return g_strdup(name);
    demangling.plain[demangling.length] = '\0';
    return g_strconcat(demangling.plain, suffix, NULL);
}

void serve_demangle(struct request *request)
{
    while (request->arguments.left) {
        g_autofree char *plain = demangle(cursor_string(&request->arguments));
        message_add_string(request->reply, plain);
    }
}
