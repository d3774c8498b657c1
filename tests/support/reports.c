#include "tests/support/reports.h"

static void release(void *object)
{
    json_object_put(object);
}

struct json_object *parse_report(const char *output)
{
    struct json_tokener *tokener = test_keep(json_tokener_new(), (GDestroyNotify)json_tokener_free);
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
    struct json_object *report = json_tokener_parse_ex(tokener, output, (int)strcspn(output, "\n"));
    check(report, "not JSON: %s", output);
    return test_keep(report, release);
}

const char *json_text(struct json_object *object)
{
    return json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE);
}

struct json_object *member_at(struct json_object *object, const char *pointer)
{
    struct json_object *member;
    check(json_pointer_get(object, pointer, &member) == 0, "no %s in %.4000s", pointer,
          json_text(object));
    return member;
}

double number_at(struct json_object *object, const char *pointer)
{
    return json_object_get_double(member_at(object, pointer));
}

static bool matches(struct json_object *row, char **conditions)
{
    for (; *conditions; conditions++) {
        if (!**conditions)
            continue;
        g_auto(GStrv) sides = g_strsplit(*conditions, "=", 2);
        g_autofree char *pointer = g_strconcat("/", sides[0], NULL);
        if (!g_pattern_match_simple(sides[1], json_object_get_string(member_at(row, pointer))))
            return false;
    }
    return true;
}

double sum_in(struct json_object *report, int event, const char *field, const char *where)
{
    struct json_object *rows = member_at(report, format("/events/%d/rows", event));
    const char *pointer = format("/%s", field);
    g_auto(GStrv) conditions = g_strsplit(where, ";", -1);
    double sum = 0;
    for (size_t i = 0; i < json_object_array_length(rows); i++)
        if (matches(json_object_array_get_idx(rows, i), conditions))
            sum += number_at(json_object_array_get_idx(rows, i), pointer);
    return sum;
}

struct json_object *report_with(double least, const char *where, int first, const char *command)
{
    struct json_object *report = NULL;
    EVER_LONGER (milliseconds, first, "too few samples match '%s' in %.4000s", where,
                 json_text(report)) {
        report = report_of("%s --duration %dms", command, milliseconds);
        if (sum_of(report, "samples", where) >= least)
            return report;
    }
}

double share_of(struct json_object *report, const char *part, const char *whole)
{
    double all = sum_of(report, "samples", whole);
    check(all >= 50, "only %g samples match '%s' in %.4000s", all, whole, json_text(report));
    return 100 * sum_of(report, "samples", format("%s;%s", part, whole)) / all;
}
