#include "engine/model/probe_arguments.h"

#include <glib.h>

const char *const argument_names[ARGUMENTS] = {"arg1", "arg2", "arg3", "arg4",
                                               "arg5", "arg6", "ret"};

static bool starts_with_word(const char *text, const char *word)
{
    if (!g_str_has_prefix(text, word))
        return false;
    char next = text[strlen(word)];
    return !g_ascii_isalnum(next) && next != '_';
}

bool argument_starts(const char *text, struct argument_mention *mention)
{
    static const char *const types[] = {
        [ARGUMENT_STRING] = ":string", [ARGUMENT_NUMBER] = ":number", [ARGUMENT_INT] = ":int"};
    unsigned index = 0;
    while (index < ARGUMENTS && !starts_with_word(text, argument_names[index]))
        index++;
    if (index == ARGUMENTS)
        return false;
    *mention = (struct argument_mention){.index = index, .length = strlen(argument_names[index])};
    for (enum argument_type type = ARGUMENT_STRING; type <= ARGUMENT_INT; type++) {
        if (starts_with_word(text + mention->length, types[type])) {
            mention->type = type;
            mention->length += strlen(types[type]);
            break;
        }
    }
    return true;
}

bool argument_parse(const char *text, struct argument_mention *mention)
{
    return argument_starts(text, mention) && !text[mention->length];
}

const char *argument_field_name(const char *word)
{
    struct argument_mention mention;
    return argument_parse(word, &mention) ? argument_names[mention.index] : word;
}

bool argument_reads_as_text(const char *bytes, size_t length)
{
    if (!g_utf8_validate_len(bytes, length, NULL))
        return false;
    size_t characters = 0;
    for (const char *at = bytes; at < bytes + length; at = g_utf8_next_char(at)) {
        if (!g_ascii_isspace(*at) && !g_unichar_isprint(g_utf8_get_char(at)))
            return false;
        characters++;
    }
    return characters >= 2;
}
