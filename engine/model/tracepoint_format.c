#include "engine/model/tracepoint_format.h"

#include <glib.h>

#define WORD "[A-Za-z_][A-Za-z_0-9]{0,99}+"
#define NUMBER "(?:0|[1-9][0-9]{0,4})"
#define DYNAMIC_TYPE "__(?:data|rel)_loc (?:" WORD " ){0,9}" WORD "\\[\\] (?=" WORD ";)"
#define TYPE "(?:" WORD "[ *]{1,9}+){1,9}"

/* What is captured is kept. An array's length is, only if it is a number. */
static const char field_pattern[] =
    "^\\tfield:(" DYNAMIC_TYPE "|" TYPE ")(?:__attribute__\\(.{0,99}\\)([ *]{1,9}))?"
    "(?!common_)(" WORD ")(?:(\\[)(?:(" NUMBER ")|[^]\\n]{0,99})(\\]))?"
    "(;\\toffset:" NUMBER ";\\tsize:" NUMBER ";\\tsigned:[01];\\n)";

/*
 * libtraceevent trusts its input, and a file's author can be anyone. So it gets only the fields
 * that are plainly well-formed. The way of printing, a C expression, is of no use here.
 */
struct tep_event *tracepoint_format_parse(struct tep_handle *tep, const char *subsystem,
                                          const char *text)
{
    g_autoptr(GRegex) fields = g_regex_new(field_pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GString) plain = g_string_new(
        "name: event\nID: 0\nformat:\n\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n");
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(fields, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *line =
            g_match_info_expand_references(match, "\tfield:\\1\\2\\3\\4\\5\\6\\7", NULL);
        g_string_append(plain, line);
    }
    g_string_append(plain, "\nprint fmt: \"\"\n");
    struct tep_event *format = NULL;
    tep_parse_format(tep, &format, plain->str, plain->len, subsystem);
    return format;
}

/* The type does not tell a string from a buffer, but the name does. */
bool tracepoint_argument_is_string(const struct tep_format_field *field)
{
    static const char *const names[] = {
        "filename",    "pathname",     "path",          "oldname",     "newname",  "special",
        "specialfile", "new_root",     "from_pathname", "to_pathname", "dev_name", "dir_name",
        "put_old",     "u_name",       "uname",         "name",        "type",     "_fs_name",
        "_type",       "_description", "_key",          NULL};
    return g_str_equal(field->event->system, "syscalls") &&
           g_str_has_suffix(field->type, "char *") && g_strv_contains(names, field->name);
}
