#include "tui/table/quantities.h"

#include <inttypes.h>
#include <math.h>

G_GNUC_PRINTF(1, 2) static struct number_text show(const char *format, ...)
{
    struct number_text shown;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(shown.chars, sizeof shown.chars, format, arguments);
    va_end(arguments);
    return shown;
}

struct number_text show_integer(double number)
{
    return show("%.0f", number);
}

struct number_text show_percent(double percent)
{
    return percent > 0 && percent < 0.05 ? show("<0.1%%") : show("%.1f%%", percent);
}

struct number_text show_whole_percent(double percent)
{
    return show("%.0f%%", percent);
}

struct number_text show_overhead(double percent)
{
    return percent < 1 ? show("<1%%") : show("~%.0f%%", percent);
}

struct number_text show_hundredths(double number)
{
    return show("%.2f", number);
}

static struct number_text show_significant(double number, const char *unit)
{
    int decimals = 2;
    if (number >= 99.95 || number == floor(number))
        decimals = 0;
    else if (number >= 9.995)
        decimals = 1;
    return show("%.*f%s", decimals, number, unit);
}

struct number_text show_signed(struct number_text (*show_size)(double), double number)
{
    struct number_text shown = {"0"};
    if (fabs(number) >= 0.5)
        g_snprintf(shown.chars, sizeof shown.chars, "%c%s", number < 0 ? '-' : '+',
                   show_size(fabs(number)).chars);
    return shown;
}

struct number_text show_scaled(double number)
{
    static const char *const units[] = {"", "k", "M", "G", "T", "P"};
    size_t unit = 0;
    for (; number >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
        number /= 1000;
    return show_significant(number, units[unit]);
}

struct number_text show_bytes(double bytes)
{
    static const char *const units[] = {" B", " KB", " MB", " GB", " TB", " PB"};
    double size = fabs(bytes);
    size_t unit = 0;
    for (; size >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
        size /= 1024;
    return show("%s%s", bytes <= -0.5 ? "-" : "",
                show_significant(unit ? size : round(size), units[unit]).chars);
}

struct number_text show_byte_rate(double bytes_per_second)
{
    return show("%s/s", show_bytes(bytes_per_second).chars);
}

struct number_text show_amount(double number)
{
    return number < 100 ? show_hundredths(number) : show_scaled(number);
}

struct number_text show_change(double number)
{
    struct number_text size = show_amount(fabs(number));
    return strpbrk(size.chars, "123456789") ? show("%c%s", number < 0 ? '-' : '+', size.chars)
                                            : size;
}

struct number_text show_span(double nanoseconds)
{
    static const struct {
        double size, up_to;
        const char *name;
    } units[] = {{1, 999.5, " ns"},        {1e3, 999.5, " us"}, {1e6, 999.5, " ms"},
                 {1e9, 120, " s"},         {60e9, 120, " min"}, {3600e9, 48, " h"},
                 {86400e9, INFINITY, " d"}};
    size_t unit = 0;
    while (nanoseconds / units[unit].size >= units[unit].up_to)
        unit++;
    return show_significant(nanoseconds / units[unit].size, units[unit].name);
}

struct number_text show_sampling(const struct event_kind *kind)
{
    if (kind->detail == DETAIL_STATE || kind->holds || !(kind->frequency || kind->period))
        return show("%s", "");
    if (kind->frequency)
        return show("%" PRIu64 " Hz", kind->frequency);
    if (kind->is_clock)
        return show("every %s", show_span((double)kind->period).chars);
    return kind->period > 1 ? show("every %" PRIu64, kind->period) : show("%s", "");
}

int character_width(gunichar character)
{
    if (character < 0x7f)
        return 1;
    if (g_unichar_iszerowidth(character))
        return 0;
    return g_unichar_iswide(character) ? 2 : 1;
}

int text_width(const char *text)
{
    int width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += *text > 0 ? 1 : character_width(g_utf8_get_char(text));
    return width;
}

const char *text_line_end(const char *text, int width)
{
    const char *at = text, *after_space = NULL;
    for (; *at; at = g_utf8_next_char(at)) {
        width -= character_width(g_utf8_get_char(at));
        if (width < 0)
            return after_space ?: MAX(at, g_utf8_next_char(text));
        if (*at == ' ')
            after_space = at + 1;
    }
    return at;
}
