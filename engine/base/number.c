#include "engine/base/number.h"

#include <glib.h>

bool number_parse(const char *text, uint64_t least, uint64_t most, uint64_t *number)
{
    g_autofree char *digits = g_strstrip(g_strdup(text));
    return g_ascii_string_to_unsigned(digits, 10, least, most, number, NULL);
}

char **list_split(const char *list)
{
    char **items = g_strsplit(list, ",", -1), **kept = items;
    for (char **item = items; *item; item++) {
        if (*g_strstrip(*item))
            *kept++ = *item;
        else
            g_free(*item);
    }
    *kept = NULL;
    return items;
}

bool number_parse_any(const char *text, uint64_t *number)
{
    if (g_ascii_strncasecmp(text, "0x", 2) != 0)
        return number_parse(text, 0, UINT64_MAX, number);
    return g_ascii_string_to_unsigned(text + 2, 16, 0, UINT64_MAX, number, NULL);
}
