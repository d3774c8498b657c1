/* The real screen code on a terminal that leads nowhere, over a replayed source. */
#pragma once

#include <curses.h>

#include "tests/support/replay.h"
#include "tui/screen/screen.h"

struct stage {
    struct replay *replay;
    struct options options;
    struct run run;
    struct screen screen;
    SCREEN *terminal;
    FILE *nowhere, *input;
    int keyboard; /* what is written here is there for input_take() */
};

/*
 * `arguments` is a command line. Some records must have been played. It lasts until the test ends.
 */
struct stage *stage_new(struct replay *replay, const char *arguments, int width, int height,
                        const char *locale);
/* The same in UTF-8, on the terminal that terminfo calls `term`. `no_color` sets NO_COLOR. */
struct stage *stage_new_on(const char *term, bool no_color, struct replay *replay,
                           const char *arguments, int width, int height);
/* The same over a source with a time of its own, which it takes over. */
struct stage *stage_new_over(struct source *source, int width, int height);
/* Shows each refresh of such a source, until `time` or its end. */
void stage_await(struct stage *stage, uint64_t time);
void stage_resize(struct stage *stage, int width, int height);
/* Waits until the screen shows all that has been played, names included. */
void stage_settle(struct stage *stage);
void stage_key(struct stage *stage, int key);
void stage_type(struct stage *stage, const char *typed);
/* Clicks on the first place where `text` is shown. */
void stage_click(struct stage *stage, const char *text);
/* What is shown, with a `>` on the selected line. */
const char *stage_text(struct stage *stage);
/* The line with that `>`, which there must be. */
const char *stage_selected_line(struct stage *stage);
/* Compares with tests/screens/NAME.txt, which VIEWER_UPDATE_SCREENS=1 rewrites. */
void stage_expect(struct stage *stage, const char *name);
/*
 * The same with colours and attributes. Under each line, letters mark the columns that are not
 * plain, and a legend at the end says what each letter stands for.
 */
void stage_expect_styled(struct stage *stage, const char *name);
