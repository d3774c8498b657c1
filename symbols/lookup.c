#include "symbols/lookup.h"

#include <glib.h>
#include <string.h>

#define WORD_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"

/* A ".part" is left out: its function calls it, so one call would count twice. */
static bool is_clone_suffix(const char *suffix)
{
    return g_regex_match_simple(
        "^(\\.(constprop|isra|lto_priv|llvm|__uniq|specialized|localalias|cold|abi0|[0-9]+))+$",
        suffix, G_REGEX_RAW, 0);
}

static char *without_suffixes(const char *symbol)
{
    char *name = g_strndup(symbol, strcspn(symbol, "@"));
    for (char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        /* In a Go name, which has dots of its own, a number tells a closure inside the function. */
        if (is_clone_suffix(dot) && (dot == strchr(name, '.') || !g_ascii_isdigit(dot[1]))) {
            *dot = '\0';
            break;
        }
    }
    return name;
}

/* Cuts "f(int) const" to "f". */
static void cut_parameters(char *name)
{
    char *at = strrchr(name, ')');
    if (!at || strstr(at, "::"))
        return;
    for (int depth = 0; at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (!depth) {
            *at = '\0';
            return;
        }
    }
}

/* Removes template arguments and ABI tags. An operator's own brackets stay. */
static void cut_arguments(char *name)
{
    const char *end = strstr(name, "operator") ?: name + strlen(name), *from = name;
    char *to = name;
    for (int depth = 0; from < end; from++) {
        depth += *from == '<' || *from == '[';
        if (!depth)
            *to++ = *from;
        depth -= depth && (*from == '>' || *from == ']');
    }
    memmove(to, from, strlen(from) + 1);
}

static bool equals_but_for_spaces(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " ");
        b += strspn(b, " ");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

/* A template function's name starts with the type of its result. */
static bool equals_but_for_result(const char *plain, const char *name)
{
    int depth = 0;
    for (const char *at = plain; *at && !g_str_has_prefix(at, "operator"); at++) {
        depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
        if (*at == ' ' && !depth && equals_but_for_spaces(at, name))
            return true;
    }
    return equals_but_for_spaces(plain, name);
}

bool lookup_matches(const char *symbol, const char *name, char *(*demangler)(const char *))
{
    g_autofree char *base = without_suffixes(symbol), *shown = demangler(symbol);
    if (g_str_equal(symbol, name) || g_str_equal(base, name) || equals_but_for_spaces(shown, name))
        return true;
    g_autofree char *plain = demangler(base);
    if (equals_but_for_result(plain, name))
        return true;
    /* Go writes a method's receiver in parentheses. */
    if (!g_str_equal(plain, base))
        cut_parameters(plain);
    if (equals_but_for_result(plain, name))
        return true;
    cut_arguments(plain);
    return equals_but_for_result(plain, name);
}

char *lookup_telling_word(const char *name)
{
    char *word = g_strdup(strstr(name, "operator") ? "" : name);
    cut_parameters(word);
    cut_arguments(word);
    size_t start = strlen(word);
    while (start && strchr(WORD_CHARACTERS, word[start - 1]))
        start--;
    return memmove(word, word + start, strlen(word + start) + 1);
}
