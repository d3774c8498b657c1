#include "tui/table/command_text.h"

#include "tui/table/quantities.h"

enum { LONG_OPTION = 12 };

static const char *without_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

static bool is_source(const char *word)
{
    static const char *const extensions[] = {
        ".c",  ".cc", ".cpp", ".cxx", ".c++", ".C",    ".m",     ".mm",  ".cu", ".S",
        ".rs", ".go", ".f",   ".f90", ".F90", ".java", ".swift", ".zig", NULL};
    const char *dot = strrchr(word, '.');
    return *word != '-' && dot && dot != word && g_strv_contains(extensions, dot);
}

/* The file that a compiler reads, or else the object that an assembler or linker writes. */
static const char *telling_file(char **words)
{
    static const char *const naming_others[] = {"-o", "-dumpbase", "-main-file-name", "-include",
                                                NULL};
    static const char *const writers[] = {"as",      "ld",   "collect2", "ld.lld",
                                          "ld.gold", "mold", NULL};
    const char *output = NULL;
    for (size_t i = 1; words[i]; i++) {
        if (is_source(words[i]) && !g_strv_contains(naming_others, words[i - 1]))
            return words[i];
        if (g_str_equal(words[i - 1], "-o"))
            output = words[i];
    }
    return g_strv_contains(writers, without_folder(words[0])) ? output : NULL;
}

static char *program_and_file(const char *program, const char *file, int width)
{
    int room = width - text_width(program) - text_width(" … ");
    while (text_width(file) > room && without_folder(file) != file)
        file = strchr(file, '/') + 1;
    return g_strconcat(program, " … ", file, NULL);
}

static char *without_folders(char **words, bool drops_long_options)
{
    GString *line = g_string_new(NULL);
    bool is_dropping = false;
    for (size_t i = 0; words[i]; i++) {
        bool is_dropped = drops_long_options && *words[i] == '-' && strlen(words[i]) > LONG_OPTION;
        if (is_dropped && !is_dropping)
            g_string_append(line, " …");
        else if (!is_dropped)
            g_string_append_printf(line, i ? " %s" : "%s",
                                   *words[i] == '/' ? without_folder(words[i]) : words[i]);
        is_dropping = is_dropped;
    }
    return g_string_free(line, FALSE);
}

/* A server's workers have titles like "postgres: ann shop 10.0.0.7(5120) idle", which end in what
 * tells them apart. */
static char *name_and_end(const char *name, const char *title, int width)
{
    const char *end = title + strlen(name);
    int excess = text_width(title) + text_width(" …") - width;
    for (; *end && excess > 0; end = g_utf8_next_char(end))
        excess -= character_width(g_utf8_get_char(end));
    return g_strconcat(name, " …", end, NULL);
}

char *shorten_command(const char *cmdline, int width)
{
    if (!*cmdline || text_width(cmdline) <= width)
        return g_strdup(cmdline);
    g_auto(GStrv) words = g_strsplit(cmdline, " ", -1);
    if (g_str_has_suffix(words[0], ":") && text_width(words[0]) < width / 2)
        return name_and_end(words[0], cmdline, width);
    const char *file = telling_file(words);
    if (file)
        return program_and_file(without_folder(words[0]), file, width);
    g_autofree char *shorter = without_folders(words, false);
    /* Where little is over, the options that fit say more than the last word does. */
    return text_width(shorter) <= 2 * width ? g_steal_pointer(&shorter)
                                            : without_folders(words, true);
}
