#include "engine/base/nearest.h"

#include <glib.h>
#include <stdbool.h>

enum { LONGEST_COMPARED = 128, SHORTEST_PREFIX = 3 };

static bool is_same(char a, char b)
{
    return g_ascii_tolower(a) == g_ascii_tolower(b);
}

/* The fewest letters to add, drop, replace, or swap with their neighbour. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, LONGEST_COMPARED), b_length = strnlen(b, LONGEST_COMPARED);
    size_t rows[3][LONGEST_COMPARED + 1] = {0};
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i - 1) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t replaced = above[j - 1] + !is_same(a[i - 1], b[j - 1]);
            size_t added_or_dropped = MIN(above[j], row[j - 1]) + 1;
            row[j] = MIN(replaced, added_or_dropped);
            if (i > 1 && j > 1 && is_same(a[i - 1], b[j - 2]) && is_same(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void nearest_offer_as(struct nearest *nearest, const char *name, const char *spelling)
{
    size_t distance = edit_distance(nearest->typed, spelling), length = strlen(nearest->typed);
    if (length >= SHORTEST_PREFIX && g_ascii_strncasecmp(nearest->typed, spelling, length) == 0)
        distance = MIN(distance, 2);
    if (!nearest->name || distance < nearest->distance) {
        nearest->name = name;
        nearest->distance = distance;
    }
}

void nearest_offer(struct nearest *nearest, const char *name)
{
    nearest_offer_as(nearest, name, name);
}

const char *nearest_if_close(const struct nearest *nearest)
{
    return nearest->distance <= (strlen(nearest->typed) + 3) / 3 ? nearest->name : NULL;
}
