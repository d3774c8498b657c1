#include "tui/screen/wait_chain.h"

#include "engine/query/wait_events.h"
#include "tui/screen/asked.h"
#include "tui/screen/places.h"
#include "tui/screen/questions.h"
#include "tui/screen/table_pane.h"
#include "tui/screen/wait_names.h"

enum step {
    STEP_NONE,
    STEP_OWN_CODE, /* the thread that is followed has not waited */
    STEP_FOLLOW,
    STEP_RIVALS_CODE, /* of the thread that ran instead */
    STEP_DISKS,
    /* The rest lead to the waiter's stacks. */
    STEP_NO_THREAD,
    STEP_OUTSIDE,
    STEP_CYCLE,
};

int64_t wait_chain_followed(const struct screen *screen)
{
    for (size_t i = asked_first_filter(screen); i < screen->places[screen->depth].filter_count; i++)
        if (screen->query.filters[i].key == &wait_keys[WAIT_KEY_THREAD])
            return (int64_t)screen->query.filters[i].id;
    return 0;
}

static bool is_in_chain(const struct screen *screen, int64_t tid)
{
    for (size_t depth = 1; depth <= screen->depth; depth++)
        if (screen->places[depth].waiter == tid)
            return true;
    return tid == wait_chain_followed(screen);
}

/* NULL if the view is another, or has no rows. */
static const struct wait_row *selected_wait(struct screen *screen, size_t *row)
{
    if (!query_lists_waits(&screen->snapshot->query) || !table_selected_row(screen, row))
        return NULL;
    return &screen->snapshot->waits->rows[*row];
}

static enum step choose_step(struct screen *screen)
{
    size_t row;
    const struct wait_row *wait = selected_wait(screen, &row);
    if (!wait)
        return wait_chain_followed(screen) ? STEP_OWN_CODE : STEP_NONE;
    const char *reason = snapshot_values(screen->snapshot, row)[WAIT_KEY_REASON].text->chars;
    const struct source *source = screen->snapshot->source;
    if (g_str_equal(reason, "disk") && source->is_live && !source->follows_threads &&
        !screen->snapshot->ending && !screen->query.end && !wait->is_waker_followed)
        return STEP_DISKS;
    if (!wait->wakers.heaviest.number)
        return STEP_NO_THREAD;
    if (!wait->is_waker_followed)
        return STEP_OUTSIDE;
    if (g_str_equal(reason, "cpu") || g_str_equal(reason, "throttled"))
        return STEP_RIVALS_CODE;
    return is_in_chain(screen, wait->wakers.heaviest.number) ? STEP_CYCLE : STEP_FOLLOW;
}

char *wait_chain_describe_enter(struct screen *screen)
{
    size_t row;
    enum step step = choose_step(screen);
    if (step == STEP_NONE || step == STEP_OWN_CODE)
        return g_strdup(step == STEP_NONE ? "" : "its code");
    if (step == STEP_NO_THREAD || step == STEP_DISKS)
        return g_strdup(step == STEP_DISKS ? "the disks' latency" : "its stacks");
    struct number_text waker =
        label_text(label_of_thread(&selected_wait(screen, &row)->wakers.heaviest));
    if (step == STEP_FOLLOW || step == STEP_RIVALS_CODE)
        return g_strconcat(step == STEP_FOLLOW ? "follow " : "code of ", waker.chars, NULL);
    return g_strdup(step == STEP_CYCLE ? "stacks (a cycle)" : "stacks (waker outside)");
}

static struct filter thread_filter(int64_t tid)
{
    return (struct filter){&wait_keys[WAIT_KEY_THREAD], .id = (uint64_t)tid};
}

static void follow(struct screen *screen, const struct wait_row *wait)
{
    struct number_text waker = label_text(label_of_thread(&wait->wakers.heaviest));
    struct text *crumb =
        wait_chain_followed(screen)
            ? text_new(waker.chars)
            : text_format("%s → %s", label_text(label_of_threads(&wait->waiters)).chars,
                          waker.chars);
    if (!asked_step_aside(screen, screen_place(screen)->view, crumb,
                          thread_filter(wait->wakers.heaviest.number), screen->query.event))
        return;
    screen_place(screen)->waiter = wait->waiters.count == 1 ? wait->waiters.heaviest.number : 0;
    screen_ask(screen);
}

static void show_code_of(struct screen *screen, int64_t tid, struct text *crumb)
{
    size_t clock = source_clock_for(screen->snapshot->source, screen->query.event);
    if (clock == NO_EVENT) {
        text_unref(crumb);
        screen_say(screen, "No event of this run samples the time on a CPU.");
    } else if (asked_step_aside(screen, &views[VIEW_SYMBOLS], crumb, thread_filter(tid), clock)) {
        screen_ask(screen);
    }
}

static void show_code_of_thread(struct screen *screen, const struct value *thread)
{
    show_code_of(screen, thread->number,
                 text_format("%s running", label_text(label_of_thread(thread)).chars));
}

/* Sets the selected row, and holds the cursor on it. Without one, it says so. */
static const struct wait_row *take_wait(struct screen *screen, size_t *row)
{
    const struct wait_row *wait = selected_wait(screen, row);
    if (wait && wait->waiters.count)
        screen_place(screen)->view->pane->move(screen, 0);
    else
        screen_say(screen, "Select a wait first: W shows them.");
    return wait && wait->waiters.count ? wait : NULL;
}

void wait_chain_show_code(struct screen *screen, int unused G_GNUC_UNUSED)
{
    size_t row;
    const struct wait_row *wait;
    if (wait_chain_followed(screen))
        show_code_of(screen, wait_chain_followed(screen), text_new("running"));
    else if ((wait = take_wait(screen, &row)))
        show_code_of_thread(screen, &wait->waiters.heaviest);
}

/* Narrows to the row's waits, and shows `event` there. */
static void zoom_to_stacks(struct screen *screen, size_t row, struct text *crumb, size_t event)
{
    struct focus focus;
    focus_on_row(screen->snapshot, row, &focus);
    if (asked_narrow(screen, &views[VIEW_FLAME], crumb, &focus, event))
        screen_ask(screen);
}

void wait_chain_show_stacks(struct screen *screen, int unused G_GNUC_UNUSED)
{
    size_t row;
    const struct wait_row *wait = take_wait(screen, &row);
    if (!wait)
        return;
    const struct value *values = snapshot_values(screen->snapshot, row);
    const char *object = values[WAIT_KEY_OBJECT].text->chars;
    const char *what = g_str_equal(object, "-") ? values[WAIT_KEY_REASON].text->chars : object;
    struct text *crumb =
        wait_chain_followed(screen)
            ? text_new(what)
            : text_format("%s: %s", label_text(label_of_threads(&wait->waiters)).chars, what);
    zoom_to_stacks(screen, row, crumb, screen->query.event);
}

void wait_chain_show_wakers_stacks(struct screen *screen, int unused G_GNUC_UNUSED)
{
    size_t row, wakeups = source_wakeups_for(screen->snapshot->source, screen->query.event);
    const struct wait_row *wait = take_wait(screen, &row);
    if (!wait)
        return;
    struct number_text waker = label_text(label_of_threads(&wait->wakers));
    if (wakeups == NO_EVENT)
        screen_say(screen, "Wakers' stacks need BPF, and so privileges.");
    else if (!wait->wakers.heaviest.number)
        screen_say(screen, "No thread has ended these waits, so there is no waker's stack.");
    else if (choose_step(screen) == STEP_RIVALS_CODE)
        show_code_of_thread(screen, &wait->wakers.heaviest);
    else
        zoom_to_stacks(screen, row, text_format("woken by %s", waker.chars), wakeups);
}

static void say_why_not_followed(struct screen *screen, enum step step, const struct wait_row *wait)
{
    const struct value *waker = &wait->wakers.heaviest;
    struct number_text name = label_text(label_of_thread(waker));
    if (step == STEP_OUTSIDE)
        screen_say(screen, "%s is outside the target; viewer --off-cpu -a has it too.", name.chars);
    else if (step == STEP_CYCLE && wait->is_deadlocked)
        screen_say(screen, "A deadlock: %s is in this chain, and none of it moves.", name.chars);
    else if (step == STEP_CYCLE)
        screen_say(screen, "A cycle: %s is in this chain, whose threads take turns.", name.chars);
}

void wait_chain_enter(struct screen *screen)
{
    size_t row;
    enum step step = choose_step(screen);
    if (step == STEP_OWN_CODE)
        wait_chain_show_code(screen, 0);
    const struct wait_row *wait = step > STEP_OWN_CODE ? take_wait(screen, &row) : NULL;
    if (!wait)
        return;
    if (step == STEP_FOLLOW) {
        follow(screen, wait);
    } else if (step == STEP_RIVALS_CODE) {
        show_code_of_thread(screen, &wait->wakers.heaviest);
    } else if (step != STEP_DISKS || !question_ask_for_view(screen, VIEW_DISKS)) {
        say_why_not_followed(screen, step, wait);
        wait_chain_show_stacks(screen, 0);
    }
}
