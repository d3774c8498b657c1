/*
 * The arguments of probes, as the user names them and as a probe's tracepoint has them. Each is a
 * number under its own name. The string that it points to is a twin, with one of the suffixes
 * below.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { ARGUMENT_RET = 6, ARGUMENTS }; /* arg1 to arg6 come first */

#define SUFFIX_TEXT "_text"     /* it stands for the number where it reads as text */
#define SUFFIX_STRING "_string" /* it stands for the number wherever it could be read */
#define SUFFIX_MATCH "_match"   /* only a filter may see it */

enum argument_type { ARGUMENT_ANY, ARGUMENT_STRING, ARGUMENT_NUMBER, ARGUMENT_INT };

/* A mention such as "arg1" or "ret:int". */
struct argument_mention {
    unsigned index;
    enum argument_type type;
    size_t length;
};

extern const char *const argument_names[ARGUMENTS];

/* Whether the text starts with a mention, as a whole word. */
bool argument_starts(const char *text, struct argument_mention *mention);
/* Whether all of the text is a mention. */
bool argument_parse(const char *text, struct argument_mention *mention);
/* The name of the field that a user's word means: "arg1" for "arg1:int", and any other as it is. */
const char *argument_field_name(const char *word);
/* Whether the bytes are at least two characters of printable UTF-8. */
bool argument_reads_as_text(const char *bytes, size_t length);
