#include "symbols/symbol.h"

#include "symbols/helper.h"

/* So few that the helper stays within its time even if it has to give up on every one. */
enum { NAMES_IN_A_CALL = 128 };

static bool is_shown_mangled;

void symbol_set_shown_mangled(bool is_mangled)
{
    is_shown_mangled = is_mangled;
}

bool symbol_is_shown_mangled(void)
{
    return is_shown_mangled;
}

bool symbol_name_is_better(const char *name, const char *other)
{
    size_t underscores = strspn(name, "_"), other_underscores = strspn(other, "_");
    if (underscores != other_underscores)
        return underscores < other_underscores;
    if (strlen(name) != strlen(other))
        return strlen(name) < strlen(other);
    return strcmp(name, other) < 0;
}

bool symbol_may_be_mangled(const char *name)
{
    return g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R") ||
           g_str_has_prefix(name, "_GLOBAL_");
}

/* HELPER_DEMANGLE takes strings, and gives as many back. */
static const char *demangle_some(char **const *names, size_t count)
{
    g_autoptr(GByteArray) arguments = g_byte_array_new();
    for (size_t i = 0; i < count; i++)
        message_add_string(arguments, *names[i]);
    struct helper_call call = {.request = HELPER_DEMANGLE, .arguments = arguments};
    const char *trouble;
    g_autoptr(GBytes) reply = helper_call(&call, &trouble);
    if (!reply)
        return trouble;
    struct cursor in = message_cursor(reply);
    for (size_t i = 0; i < count; i++) {
        const char *plain = cursor_string(&in);
        if (in.failed)
            return helper_reject_reply();
        g_free(*names[i]);
        *names[i] = g_strdup(plain);
    }
    return NULL;
}

const char *symbol_demangle_all(char **names, size_t count)
{
    const char *trouble = NULL;
    for (size_t next = 0; next < count && !trouble;) {
        char **mangled[NAMES_IN_A_CALL];
        size_t gathered = 0;
        for (; next < count && gathered < NAMES_IN_A_CALL; next++)
            if (symbol_may_be_mangled(names[next]))
                mangled[gathered++] = &names[next];
        if (gathered)
            trouble = demangle_some(mangled, gathered);
    }
    return trouble;
}

char *symbol_demangle(const char *name)
{
    char *plain = g_strdup(name);
    symbol_demangle_all(&plain, 1);
    return plain;
}
