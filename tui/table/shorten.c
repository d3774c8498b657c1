#include "tui/table/shorten.h"

#include "tui/table/quantities.h"

/* Brackets that are part of a name: operator<<, operator(), ->. */
static size_t operator_length(const char *name, const char *at)
{
    if (g_str_has_prefix(at, "->"))
        return 2;
    if (!g_str_has_prefix(at, "operator") ||
        (at > name && (g_ascii_isalnum(at[-1]) || at[-1] == '_')))
        return 0;
    size_t word = strlen("operator");
    return word + (g_str_has_prefix(at + word, "()") ? 2 : strspn(at + word, "<>=-"));
}

/* Replaces what is between a kind of brackets with an ellipsis, from `depth` pairs deep. */
static void collapse(GString *name, const char brackets[2], int depth)
{
    g_autofree char *whole = g_strdup(name->str);
    g_string_truncate(name, 0);
    int level = 0;
    for (const char *at = whole; *at;) {
        size_t length = operator_length(whole, at);
        if (!length && *at == brackets[1] && level > 0)
            level--;
        if (level < depth)
            g_string_append_len(name, at, (gssize)MAX(length, 1));
        if (!length && *at == brackets[0]) {
            level++;
            if (level == depth && at[1] != brackets[1])
                g_string_append(name, "…");
        }
        at += MAX(length, 1);
    }
}

/* Drops the return type or the outermost scope. False when only the name itself is left. */
static bool drop_front(GString *name)
{
    const char *start = name->str + (g_str_has_prefix(name->str, "…") ? strlen("…") : 0);
    for (const char *at = start; *at && !g_str_has_prefix(at, "operator"); at++) {
        if (g_str_has_prefix(at, " [clone "))
            return false;
        const char *rest = NULL;
        if (g_str_has_prefix(at, "::"))
            rest = at + 2;
        else if (*at == ' ' || *at == '/')
            rest = at + 1;
        if (!rest || !*rest)
            continue;
        /* Closures and qualifiers belong to the name before them. */
        bool follows_parameters = *at == ' ' && at > start && at[-1] == ')';
        if (strchr("{[<", *rest) || follows_parameters)
            continue;
        if (g_str_has_prefix(rest, "operator()") && strstr(start, "{lambda"))
            return false;
        g_string_prepend(g_string_erase(name, 0, rest - name->str), "…");
        return true;
    }
    return false;
}

/* Node puts the place last, as in "JS:*handle /srv/app.js:6:42". Only its folders can go. */
static bool drop_folders(GString *name)
{
    const char *place = strrchr(name->str, ' '), *line = place ? strrchr(place, ':') : NULL;
    if (!line || !g_ascii_isdigit(line[1]))
        return false;
    const char *file = strrchr(place, '/');
    if (file)
        g_string_erase(name, place + 1 - name->str, file - place);
    return true;
}

char *shorten_symbol(const char *name, int width)
{
    static const struct {
        const char *brackets;
        int depth;
    } steps[] = {{"()", 1}, {"<>", 2}, {"<>", 1}};
    GString *shorter = g_string_new(name);
    if (text_width(name) > width && drop_folders(shorter))
        return g_string_free(shorter, FALSE);
    /* Go writes a method's receiver in brackets, and that is no parameter list. */
    for (size_t i = strstr(name, ".(") ? 1 : 0;
         i < G_N_ELEMENTS(steps) && text_width(shorter->str) > width; i++)
        collapse(shorter, steps[i].brackets, steps[i].depth);
    while (text_width(shorter->str) > width && drop_front(shorter)) {
    }
    return g_string_free(shorter, FALSE);
}

/*
 * What follows the outermost scope, or NULL. A part such as <lambda> needs the name before it, and
 * so does a nested class of Java's that has only a number.
 */
static const char *after_scope(const char *name)
{
    for (const char *at = name; *at && !strchr(" ([{", *at); at++)
        if (strchr(".\\:$", *at) && at[1] && !strchr(".:<([{", at[1]) &&
            (*at != '$' || g_ascii_isupper(at[1])))
            return at + 1;
    return NULL;
}

char *shorten_function(const char *name, enum code_kind kind, int width)
{
    if (kind != CODE_RUNTIME)
        return shorten_symbol(name, width);
    if (text_width(name) <= width || !after_scope(name))
        return g_strdup(name);
    const char *rest = after_scope(name);
    while (text_width(rest) >= width && after_scope(rest))
        rest = after_scope(rest);
    return g_strconcat("…", rest, NULL);
}

char *shorten_file(const char *name, int width)
{
    const char *line = strrchr(name, ':');
    if (text_width(name) <= width || !line || !g_ascii_isdigit(line[1]))
        return g_strdup(name);
    int room = width - text_width("…") - text_width(line);
    GString *file = g_string_new(NULL);
    for (const char *at = name; at < line; at = g_utf8_find_next_char(at, NULL)) {
        size_t fitting = file->len;
        g_string_append_len(file, at, g_utf8_find_next_char(at, NULL) - at);
        if (text_width(file->str) > room) {
            g_string_truncate(file, fitting);
            break;
        }
    }
    g_string_append_printf(file, "…%s", line);
    return g_string_free(file, FALSE);
}

char *shorten_path(const char *path, int width)
{
    int excess = text_width(path) - width;
    if (excess <= 0)
        return g_strdup(path);
    for (excess += text_width("…"); *path && excess > 0; path = g_utf8_find_next_char(path, NULL))
        excess -= character_width(g_utf8_get_char(path));
    return g_strconcat("…", path, NULL);
}
