#include "engine/events/arguments.h"

#include "engine/base/number.h"
#include "symbols/machine.h"

static struct operand word_operand(enum calling_convention convention)
{
    return (struct operand){.size = convention == CALLS_I386 ? 4 : 8, .is_signed = true};
}

struct operands operands_at_entry(enum calling_convention convention)
{
    static const char *const x86[][ARGUMENT_RET] = {
        [CALLS_NATIVE] = {"%di", "%si", "%dx", "%cx", "%r8", "%r9"},
        [CALLS_GO] = {"%ax", "%bx", "%cx", "%di", "%si", "%r8"},
        [CALLS_I386] = {"+4(%sp)", "+8(%sp)", "+12(%sp)", "+16(%sp)", "+20(%sp)", "+24(%sp)"}};
    static const char *const arm[ARGUMENT_RET] = {"%x0", "%x1", "%x2", "%x3", "%x4", "%x5"};
    struct operands operands = {0};
    for (size_t i = 0; i < ARGUMENT_RET; i++) {
        struct operand *operand = &operands.at[i];
        *operand = word_operand(convention);
        g_strlcpy(operand->fetch, OWN_MACHINE == EM_AARCH64 ? arm[i] : x86[convention][i],
                  sizeof operand->fetch);
    }
    return operands;
}

struct operands operands_at_exit(enum calling_convention convention)
{
    struct operands operands = {0};
    struct operand *result = &operands.at[ARGUMENT_RET];
    *result = word_operand(convention);
    g_strlcpy(result->fetch, OWN_MACHINE == EM_AARCH64 ? "%x0" : "%ax", sizeof result->fetch);
    return operands;
}

static bool is_compared_with_text(const char *rest)
{
    rest += strspn(rest, " \t");
    size_t signs = strspn(rest, "=!~");
    const char *value = rest + signs + strspn(rest + signs, " \t");
    return signs && (rest[signs - 1] == '~' || *value == '"' || *value == '\'');
}

/* The next mention in a filter, outside quotes, or NULL. One that is compared with text is a
 * string. */
static const char *next_mention(const char *at, struct argument_mention *mention)
{
    while (*at && !argument_starts(at, mention)) {
        size_t word = strspn(at, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_");
        const char *closing = *at == '"' || *at == '\'' ? strchr(at + 1, *at) : NULL;
        at = closing ? closing + 1 : at + MAX(word, 1);
    }
    if (!*at)
        return NULL;
    if (mention->type == ARGUMENT_ANY && is_compared_with_text(at + mention->length))
        mention->type = ARGUMENT_STRING;
    return at;
}

static void read_sort_keys(struct arguments *arguments, const char *list)
{
    g_auto(GStrv) keys = list_split(list + (*list == '+'));
    for (char **key = keys; *key; key++) {
        struct argument_mention mention;
        if (!argument_parse(*key, &mention))
            continue;
        struct argument *argument = &arguments->at[mention.index];
        argument->is_int |= mention.type == ARGUMENT_INT;
        if (mention.type == ARGUMENT_STRING)
            argument->shown_suffix = SUFFIX_STRING;
        else if (mention.type == ARGUMENT_ANY && !argument->shown_suffix)
            argument->shown_suffix = SUFFIX_TEXT;
    }
}

void arguments_init(struct arguments *arguments, const struct event_specs *specs,
                    const char *filter)
{
    *arguments = (struct arguments){.filter = filter};
    read_sort_keys(arguments, specs->sort_keys ?: "");
    struct argument_mention mention;
    if (specs->weight && argument_parse(specs->weight, &mention))
        arguments->at[mention.index].is_int |= mention.type == ARGUMENT_INT;
    for (const char *at = filter ?: ""; (at = next_mention(at, &mention)); at += mention.length) {
        struct argument *argument = &arguments->at[mention.index];
        argument->is_in_filter = true;
        argument->is_matched |= mention.type == ARGUMENT_STRING;
        argument->is_int |= mention.type == ARGUMENT_INT;
    }
}

void arguments_admit(struct arguments *arguments, const struct operands *site)
{
    for (size_t i = 0; i < ARGUMENTS; i++) {
        struct argument *argument = &arguments->at[i];
        const struct operand *operand = &site->at[i];
        argument->is_absent |= !operand->size;
        bool sets_type = !argument->size || (argument->has_any_size && !operand->is_constant);
        if (sets_type) {
            argument->size = operand->size;
            argument->is_signed = operand->is_signed;
            argument->has_any_size = operand->is_constant;
        } else if (argument->has_any_size || !operand->is_constant) {
            argument->is_mixed |= !operand->is_constant && operand->size != argument->size;
            argument->size = MAX(argument->size, operand->size);
        }
    }
}

/* Of the argument's string, or NULL if none is fetched. */
static const char *string_suffix(const struct argument *argument)
{
    return argument->shown_suffix ?: argument->is_matched ? SUFFIX_MATCH : NULL;
}

static void define_number(const struct argument *argument, const struct operand *operand,
                          GString *out)
{
    if (argument->is_int && argument->size >= 4)
        g_string_append(out, "s32");
    else if (argument->is_mixed && !operand->is_constant && operand->size < argument->size)
        g_string_append_printf(out, "b%u@0/%u", 8 * operand->size, 8 * argument->size);
    else
        g_string_append_printf(out, "%c%u", argument->is_signed && !argument->is_mixed ? 's' : 'u',
                               8 * argument->size);
}

void arguments_define(const struct arguments *arguments, const struct operands *site, GString *out)
{
    bool has_match = false;
    for (size_t i = 0; i < ARGUMENTS; i++) {
        const struct argument *argument = &arguments->at[i];
        const struct operand *operand = &site->at[i];
        if (argument->is_absent)
            continue;
        g_string_append_printf(out, " %s=%s:", argument_names[i], operand->fetch);
        define_number(argument, operand, out);
        if (string_suffix(argument))
            g_string_append_printf(out, " %s%s=+0(%s):string", argument_names[i],
                                   string_suffix(argument), operand->fetch);
        has_match |= argument->is_matched;
    }
    /*
     * Where a string cannot be read, a filter compares the bytes after the fields, which can be an
     * earlier sample's. A record of odd size is padded, and so has a NUL there.
     */
    if (has_match)
        g_string_append(out, " viewer_odd=\\0:u8");
}

char *arguments_filter(const struct arguments *arguments)
{
    for (size_t i = 0; i < ARGUMENTS; i++)
        if (arguments->at[i].is_in_filter && arguments->at[i].is_absent)
            return NULL;
    if (!arguments->filter)
        return NULL;
    GString *out = g_string_new(NULL);
    const char *rest = arguments->filter;
    struct argument_mention mention;
    for (const char *at; (at = next_mention(rest, &mention)); rest = at + mention.length) {
        g_string_append_len(out, rest, at - rest);
        g_string_append(out, argument_names[mention.index]);
        if (mention.type == ARGUMENT_STRING)
            g_string_append(out, string_suffix(&arguments->at[mention.index]));
    }
    return g_string_free(g_string_append(out, rest), FALSE);
}
