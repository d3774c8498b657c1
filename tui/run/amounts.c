#include "tui/run/amounts.h"

#include <glib.h>

bool parse_amount(const char *text, const struct suffix *units, double least, double most,
                  double *amount)
{
    g_autofree char *plain = g_strstrip(g_strdup(text));
    char *suffix;
    double number = g_ascii_strtod(plain, &suffix);
    if (suffix == plain)
        return false;
    while (units->text && g_ascii_strcasecmp(g_strchug(suffix), units->text) != 0)
        units++;
    *amount = number * units->factor;
    return units->text && *amount >= least && *amount <= most;
}
