/* Reads viewer's JSON reports. */
#pragma once

#include <json.h>

#include "tests/support/process.h"

/* The report on the first line of `output`. It lasts until the test ends. */
struct json_object *parse_report(const char *output);
#define report_of(...) parse_report(must_run(__VA_ARGS__))

/* The member at a JSON pointer such as "/events/0/samples". */
struct json_object *member_at(struct json_object *object, const char *pointer);
double number_at(struct json_object *object, const char *pointer);
const char *json_text(struct json_object *object);

/* Adds up `field` over an event's rows that match `where`, which is like "comm=a;cpu=1", or "". */
double sum_in(struct json_object *report, int event, const char *field, const char *where);
#define sum_of(report, field, where) sum_in(report, 0, field, where)

/*
 * Runs `command`, which ends in viewer's options, with ever longer durations from `first`
 * milliseconds on. Returns the first report in which `least` samples match `where`.
 */
struct json_object *report_with(double least, const char *where, int first, const char *command);

/* The percentage of the samples matching `whole` that also match `part`. */
double share_of(struct json_object *report, const char *part, const char *whole);
