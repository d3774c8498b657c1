#include "tests/support/stage.h"

#include <fcntl.h>
#include <locale.h>
#include <unistd.h>
#include <wchar.h>

#include "engine/formats/input.h"
#include "tests/support/testing.h"
#include "tui/options.h"
#include "tui/run/first_query.h"
#include "tui/screen/input.h"
#include "tui/screen/terminal.h"
#include "tui/table/quantities.h"

static void stage_free(void *pointer)
{
    struct stage *stage = pointer;
    while (screen_take_saved(&stage->screen, FOREVER)) {
    }
    screen_destroy(&stage->screen);
    engine_free(stage->run.engine);
    first_query_destroy(&stage->run.first_query);
    endwin();
    delscreen(stage->terminal);
    fclose(stage->nowhere);
    fclose(stage->input);
    close(stage->keyboard);
    g_free(stage);
}

static struct engine *load_baseline(const struct options *options)
{
    if (!options->baseline.path)
        return NULL;
    struct error error;
    struct source *source =
        input_open(&(struct input_request){.path = options->baseline.path}, &error);
    struct engine *baseline = source ? engine_load(source, &error) : NULL;
    check(baseline, "%s", error.message);
    return baseline;
}

struct display {
    const char *term, *locale;
    bool no_color;
    int width, height;
};

static struct stage *start_on(struct display display, struct source *source, struct replay *replay,
                              const char *arguments)
{
    struct stage *stage = g_new0(struct stage, 1);
    g_setenv("TZ", "UTC", TRUE);
    tzset();
    struct error error;
    char **argv = test_keep(g_strsplit(g_strchomp(format("viewer %s", arguments)), " ", -1),
                            (GDestroyNotify)g_strfreev);
    check(options_parse(&stage->options, (int)g_strv_length(argv), argv, &error) &&
              first_query_init(&stage->run.first_query, &stage->options, source, &error),
          "%s", error.message);
    stage->replay = replay;
    stage->run.options = &stage->options;
    stage->run.source = source;
    stage->run.engine = engine_start(
        source,
        &(struct engine_settings){options_refresh(&stage->options), options_window(&stage->options),
                                  64 << 20, .first_query = &stage->run.first_query.query,
                                  .baseline = load_baseline(&stage->options)},
        NULL);
    stage->run.client = engine_main_client(stage->run.engine);

    require(setlocale(LC_CTYPE, display.locale));
    g_setenv("NO_COLOR", display.no_color ? "1" : "", TRUE);
    stage->nowhere = fopen("/dev/null", "r+e");
    int keyboard[2];
    require(pipe2(keyboard, O_CLOEXEC) == 0);
    stage->input = fdopen(keyboard[0], "r");
    stage->keyboard = keyboard[1];
    stage->terminal = newterm(display.term, stage->nowhere, stage->input);
    require(stage->terminal);
    terminal_set_modes();
    set_escdelay(0);
    canvas_init();
    g_unsetenv("NO_COLOR");
    resize_term(display.height, display.width);
    screen_init(&stage->screen, &stage->run);
    stage_settle(test_keep(stage, stage_free));
    return stage;
}

struct stage *stage_new(struct replay *replay, const char *arguments, int width, int height,
                        const char *locale)
{
    return start_on((struct display){"xterm", locale, true, width, height}, &replay->source, replay,
                    arguments);
}

struct stage *stage_new_on(const char *term, bool no_color, struct replay *replay,
                           const char *arguments, int width, int height)
{
    return start_on((struct display){term, "C.UTF-8", no_color, width, height}, &replay->source,
                    replay, arguments);
}

struct stage *stage_new_over(struct source *source, int width, int height)
{
    return start_on((struct display){"xterm", "C.UTF-8", true, width, height}, source, NULL, "");
}

void stage_await(struct stage *stage, uint64_t time)
{
    while (stage->screen.snapshot->now < time && !stage->screen.snapshot->ending) {
        struct snapshot *snapshot = client_answer(stage->run.client, clock_now() + 60 * SECOND);
        require(snapshot);
        screen_accept(&stage->screen, snapshot);
        stage_settle(stage);
    }
}

static bool is_settled(const struct stage *stage)
{
    const struct snapshot *snapshot = stage->screen.snapshot;
    return !stage->screen.awaiting && !snapshot->names_pending &&
           (!stage->replay || snapshot->now == stage->replay->now);
}

void stage_settle(struct stage *stage)
{
    while (!is_settled(stage)) {
        struct snapshot *snapshot =
            client_answer(engine_main_client(stage->run.engine), clock_now() + 60 * SECOND);
        require(snapshot);
        screen_accept(&stage->screen, snapshot);
    }
    screen_draw(&stage->screen);
}

void stage_resize(struct stage *stage, int width, int height)
{
    resize_term(height, width);
    screen_arrange(&stage->screen);
    stage_settle(stage);
}

void stage_key(struct stage *stage, int key)
{
    input_key(&stage->screen, key);
    stage_settle(stage);
}

void stage_type(struct stage *stage, const char *typed)
{
    while (*typed)
        stage_key(stage, (unsigned char)*typed++);
}

const char *stage_text(struct stage *stage)
{
    GString *text = g_string_new(NULL);
    for (int y = 0; y < LINES; y++) {
        wchar_t line[1024];
        mvinnwstr(y, 0, line, G_N_ELEMENTS(line) - 1);
        if (y >= stage->screen.body.y && *line == ' ' && mvinch(y, 0) & A_REVERSE)
            *line = '>';
        g_autofree char *utf8 = g_ucs4_to_utf8((const gunichar *)line, -1, NULL, NULL, NULL);
        g_string_append_printf(text, "%s\n", g_strchomp(utf8));
    }
    return test_keep(g_string_free(text, FALSE), g_free);
}

void stage_click(struct stage *stage, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(stage_text(stage), "\n", -1);
    int y = 0;
    while (lines[y] && !strstr(lines[y], text))
        y++;
    check(lines[y], "no '%s' on\n%s", text, stage_text(stage));
    *strstr(lines[y], text) = '\0';
    input_click(&stage->screen, y, text_width(lines[y]));
    stage_settle(stage);
}

static void expect_stored(const char *shown, const char *name)
{
    const char *path = format("tests/screens/%s.txt", name);
    if (g_getenv("VIEWER_UPDATE_SCREENS"))
        require(g_file_set_contents(path, shown, -1, NULL));
    check(g_str_equal(shown, read_file(path)), "the screen is not %s, but:\n%s", path, shown);
}

void stage_expect(struct stage *stage, const char *name)
{
    expect_stored(stage_text(stage), name);
}

static const char *colour_name(short colour)
{
    static const char *const basic[] = {"black", "red",     "green", "yellow",
                                        "blue",  "magenta", "cyan",  "white"};
    return colour < (short)G_N_ELEMENTS(basic) ? basic[colour] : format("%d", colour);
}

/* Such as "bold white on blue"; empty where nothing would show. */
static const char *style_at(int y, int x)
{
    cchar_t cell;
    wchar_t characters[CCHARW_MAX + 1];
    attr_t attributes;
    short pair, foreground = -1, background = -1;
    mvin_wch(y, x, &cell);
    getcchar(&cell, characters, &attributes, &pair, NULL);
    if (pair)
        pair_content(pair, &foreground, &background);
    if (*characters == ' ' && background < 0 && !(attributes & (A_REVERSE | A_UNDERLINE)))
        return "";
    return g_strstrip(format(
        "%s%s%s%s%s%s%s", attributes & A_BOLD ? "bold " : "", attributes & A_DIM ? "dim " : "",
        attributes & A_UNDERLINE ? "underlined " : "", attributes & A_REVERSE ? "reversed " : "",
        foreground < 0 ? "" : colour_name(foreground), background < 0 ? "" : " on ",
        background < 0 ? "" : colour_name(background)));
}

/* `styles` are those met so far, which have the letters from `a` on. */
static char letter_for(GPtrArray *styles, const char *style)
{
    guint index = styles->len;
    if (!*style)
        return ' ';
    if (!g_ptr_array_find_with_equal_func(styles, style, g_str_equal, &index))
        g_ptr_array_add(styles, (char *)style);
    require(index <= 'z' - 'a');
    return (char)('a' + index);
}

void stage_expect_styled(struct stage *stage, const char *name)
{
    g_auto(GStrv) lines = g_strsplit(stage_text(stage), "\n", -1);
    g_autoptr(GPtrArray) styles = g_ptr_array_new();
    g_autoptr(GString) text = g_string_new(NULL);
    for (int y = 0; y < LINES; y++) {
        char *letters = format("%*s", COLS, "");
        for (int x = 0; x < COLS; x++)
            letters[x] = letter_for(styles, style_at(y, x));
        g_string_append_printf(text, "|%s\n", lines[y]);
        if (*g_strchomp(letters))
            g_string_append_printf(text, " %s\n", letters);
    }
    g_string_append_c(text, '\n');
    for (guint i = 0; i < styles->len; i++)
        g_string_append_printf(text, "%c: %s\n", 'a' + i, (const char *)styles->pdata[i]);
    expect_stored(text->str, name);
}

const char *stage_selected_line(struct stage *stage)
{
    const char *line = strstr(stage_text(stage), "\n>");
    require(line);
    return format("%.*s", (int)strcspn(line + 1, "\n"), line + 1);
}
