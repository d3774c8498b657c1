/* Numbers as people read them. */
#pragma once

#include <stdint.h>

#include "engine/model/source.h"

/* `part` as a percentage of `whole`, or 0 when that is 0. */
static inline double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100 * (double)part / (double)whole : 0;
}

/* Returned by value, so that `show_percent(x).chars` can stand in an argument list. */
struct number_text {
    char chars[64];
};

/* Rounded to a whole number, with all its digits. */
struct number_text show_integer(double number);
/* As "12.3%". A share that would round to nothing is "<0.1%". */
struct number_text show_percent(double percent);
/* As "12%". */
struct number_text show_whole_percent(double percent);
/* An estimate, as "~12%" or "<1%". */
struct number_text show_overhead(double percent);
/* As "1.23". */
struct number_text show_hundredths(double number);
/* Hundredths below 100, and scaled from there. */
struct number_text show_amount(double number);
/* The same with a sign, unless it rounds to 0. */
struct number_text show_change(double number);
/* What `show_size` makes of the number's size, with a sign; or "0" if it rounds to that. */
struct number_text show_signed(struct number_text (*show_size)(double), double number);
/* Three significant digits, with k, M or G. */
struct number_text show_scaled(double number);
/* Three significant digits, from "B" to "PB", each 1,024 of the last. */
struct number_text show_bytes(double bytes);
/* The same with "/s". */
struct number_text show_byte_rate(double bytes_per_second);
/* Up to three significant digits, in the unit that fits, from "ns" to "d". */
struct number_text show_span(double nanoseconds);
/* How often an event is sampled: "997 Hz" or "every 1000". */
struct number_text show_sampling(const struct event_kind *kind);

/* The columns that clean UTF-8 takes on a terminal. */
int text_width(const char *text);
/* The same for one character: 0, 1 or 2. */
int character_width(gunichar character);
/* Where a line of `width` columns that starts at `text` ends: after a space, if there is one. */
const char *text_line_end(const char *text, int width);
