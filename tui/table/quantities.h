/* Numbers as people read them. */
#pragma once

#include <stdint.h>

#include "engine/model/source.h"

static inline double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100 * (double)part / (double)whole : 0;
}

/* Returned by value, so that `show_percent(x).chars` can stand in an argument list. */
struct number_text {
    char chars[64];
};

struct number_text show_integer(double number);
struct number_text show_percent(double percent);
struct number_text show_whole_percent(double percent);
struct number_text show_hundredths(double number);
/* Hundredths while small, and scaled when large. A change has its sign. */
struct number_text show_amount(double number);
struct number_text show_change(double number);
/* Three significant digits, with k, M or G. */
struct number_text show_scaled(double number);
struct number_text show_span(double nanoseconds);
/* How often an event is sampled: "997 Hz" or "every 1000". */
struct number_text show_sampling(const struct event_kind *kind);

/* The columns that clean UTF-8 takes on a terminal. */
int text_width(const char *text);
int character_width(gunichar character);
