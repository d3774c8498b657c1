/* What can be asked of one process. A new question is an entry in questions.c. */
#pragma once

#include "tui/screen/subject.h"
#include "tui/screen/views.h"

struct question {
    char key; /* in the menu */
    const char *name;
    const char *topic; /* of its events */
    const char *help;
    enum view_id view; /* that answers it */
    /* In the syntax of -e. NULL for a probe on the subject's function. */
    const char *events;
    bool has_stacks, has_switches;
    enum call_choice calls;
    bool is_cumulative; /* its view covers all the time since it was asked */
    bool is_of_target;  /* as a whole, and not of one process */
    /* Why it cannot be asked of this running process, or NULL. It may be NULL itself. */
    const char *(*obstacle)(const struct screen *screen, const struct subject *subject);
    /* Whether one of the run's own events answers it already. It may be NULL. */
    bool (*is_answered_by)(const struct screen *screen, const struct event_kind *kind);
};

/* Ends with a NULL name. */
extern const struct question questions[];

/* Why the question cannot be asked of the subject, or NULL. */
const char *question_obstacle(const struct screen *screen, const struct question *question,
                              const struct subject *subject);
/* Starts to count what the question needs, and goes to its view. It must have no obstacle. */
void question_ask(struct screen *screen, const struct question *question,
                  const struct subject *subject);
/*
 * Asks the first question that the view answers, which must be one of the whole target. Where that
 * cannot be, it says why and returns false.
 */
bool question_ask_for_view(struct screen *screen, enum view_id view);
/*
 * Goes to the callers and objects of a system call, which is the value of `key`. Where they have no
 * stacks, it counts such calls with stacks until the user leaves. False if stacks cannot be had.
 */
bool question_ask_callers(struct screen *screen, const struct key *key, const struct value *call);
