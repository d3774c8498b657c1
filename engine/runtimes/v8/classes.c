#include "engine/runtimes/v8/classes.h"

#include <stdbool.h>

enum { DEEPEST = 256, LONGEST_NAME = 256, MOST_MEMBERS = 1 << 18 };

struct member {
    int32_t position;
    const char *class_name;
};

struct bracket {
    uint16_t closer;        /* a backquote for the brace that leads back into a template */
    bool is_condition;      /* so a statement follows it */
    const char *class_name; /* if it is the body of a class with a name */
    const char *next_class; /* if the next brace within it is such a body */
};

struct scanner {
    const uint16_t *source;
    int32_t at, length;
    int32_t word, word_length; /* the last token, if that was a word; else the length is 0 */
    bool follows_value;        /* so a slash divides, and starts no regular expression */
    bool follows_dot;
    size_t depth;
    struct bracket open[DEEPEST];
    struct v8_classes *classes;
};

/* 0 at the end. */
static uint16_t peek(const struct scanner *scanner)
{
    return scanner->at < scanner->length ? scanner->source[scanner->at] : 0;
}

static bool is_space(uint16_t unit)
{
    return unit <= ' ' || unit == 0xfeff || (unit > 0x7f && g_unichar_isspace(unit));
}

static bool is_in_word(uint16_t unit)
{
    if (unit > 0x7f)
        return !is_space(unit);
    return g_ascii_isalnum(unit) || unit == '_' || unit == '$' || unit == '#';
}

static bool word_is(const struct scanner *scanner, const char *word)
{
    int32_t same = 0;
    while (same < scanner->word_length && scanner->source[scanner->word + same] == word[same])
        same++;
    return same == scanner->word_length && !word[same];
}

static bool word_is_one_of(const struct scanner *scanner, const char *const *words)
{
    while (*words && !word_is(scanner, *words))
        words++;
    return *words != NULL;
}

static bool open_bracket(struct scanner *scanner, struct bracket bracket)
{
    if (scanner->depth + 1 == DEEPEST)
        return false;
    scanner->open[++scanner->depth] = bracket;
    scanner->follows_value = false;
    return true;
}

/* Passes the rest of a string or a regular expression. False if its line ends first. */
static bool skip_literal(struct scanner *scanner, uint16_t closer)
{
    for (bool is_in_set = false; scanner->at < scanner->length && peek(scanner) != '\n';) {
        uint16_t unit = scanner->source[scanner->at++];
        if (unit == closer && !is_in_set)
            return true;
        if (unit == '\\')
            scanner->at += peek(scanner) == '\r' ? 2 : 1;
        else if (closer == '/' && (unit == '[' || unit == ']'))
            is_in_set = unit == '[';
    }
    return false;
}

/* Passes a template's text, to its end or into its next expression. */
static bool skip_template(struct scanner *scanner)
{
    while (scanner->at < scanner->length) {
        uint16_t unit = scanner->source[scanner->at++];
        if (unit == '`')
            return true;
        if (unit == '\\') {
            scanner->at++;
        } else if (unit == '$' && peek(scanner) == '{') {
            scanner->at++;
            return open_bracket(scanner, (struct bracket){.closer = '`'});
        }
    }
    return false;
}

/* Returns whether a comment starts here. */
static bool skip_comment(struct scanner *scanner)
{
    const uint16_t *here = scanner->source + scanner->at;
    if (scanner->at + 1 == scanner->length)
        return false;
    if ((here[0] == '/' && here[1] == '/') || (!scanner->at && here[0] == '#' && here[1] == '!')) {
        while (scanner->at < scanner->length && peek(scanner) != '\n')
            scanner->at++;
        return true;
    }
    if (here[0] != '/' || here[1] != '*')
        return false;
    scanner->at += 3;
    while (scanner->at < scanner->length &&
           (scanner->source[scanner->at - 1] != '*' || peek(scanner) != '/'))
        scanner->at++;
    scanner->at++;
    return true;
}

static void note_class(struct scanner *scanner)
{
    struct v8_classes *classes = scanner->classes;
    if (scanner->word_length > LONGEST_NAME || classes->names->len == MOST_MEMBERS)
        return;
    char *name =
        g_utf16_to_utf8(scanner->source + scanner->word, scanner->word_length, NULL, NULL, NULL);
    g_ptr_array_add(classes->names, name);
    classes->size += sizeof name + (size_t)scanner->word_length;
    scanner->open[scanner->depth].next_class = name;
}

static void take_word(struct scanner *scanner)
{
    static const char *const operators[] = {"return", "typeof", "case",  "in",    "of", "void",
                                            "throw",  "else",   "yield", "await", "do", NULL};
    static const char *const no_names[] = {"extends", "in", "instanceof", NULL};
    bool follows_class = word_is(scanner, "class");
    scanner->word = scanner->at;
    while (is_in_word(peek(scanner)))
        scanner->at++;
    /* After a dot, no word is a keyword. */
    scanner->word_length = scanner->follows_dot ? 0 : scanner->at - scanner->word;
    scanner->follows_dot = false;
    scanner->follows_value = !word_is_one_of(scanner, operators);
    struct bracket *inner = &scanner->open[scanner->depth];
    /* In `class A extends class {} {}`, the next body is not A's. */
    if (word_is(scanner, "class"))
        inner->next_class = NULL;
    else if (follows_class && !inner->class_name && !word_is_one_of(scanner, no_names))
        note_class(scanner);
}

static bool open_parenthesis(struct scanner *scanner)
{
    static const char *const conditions[] = {"if", "while", "for", NULL};
    struct member member = {scanner->at - 1, scanner->open[scanner->depth].class_name};
    if (member.class_name && scanner->classes->members->len < MOST_MEMBERS) {
        g_array_append_val(scanner->classes->members, member);
        scanner->classes->size += sizeof member;
    }
    return open_bracket(
        scanner,
        (struct bracket){.closer = ')', .is_condition = word_is_one_of(scanner, conditions)});
}

static bool close_bracket(struct scanner *scanner, uint16_t unit)
{
    if (!scanner->depth)
        return false;
    const struct bracket *inner = &scanner->open[scanner->depth--];
    if (inner->closer == '`' && unit == '}')
        return skip_template(scanner);
    scanner->follows_value = unit != '}' && !inner->is_condition;
    return inner->closer == unit;
}

/* Takes a token that is no word. False if it cannot be there. */
static bool take_punctuation(struct scanner *scanner)
{
    uint16_t unit = scanner->source[scanner->at++];
    bool followed_value = scanner->follows_value;
    scanner->follows_value = true;
    scanner->follows_dot = unit == '.';
    if (unit == '"' || unit == '\'' || (unit == '/' && !followed_value))
        return skip_literal(scanner, unit);
    switch (unit) {
    case '`':
        return skip_template(scanner);
    case '(':
        return open_parenthesis(scanner);
    case '[':
        return open_bracket(scanner, (struct bracket){.closer = ']'});
    case '{': {
        const char *name = g_steal_pointer(&scanner->open[scanner->depth].next_class);
        return open_bracket(scanner, (struct bracket){.closer = '}', .class_name = name});
    }
    case ')':
    case ']':
    case '}':
        return close_bracket(scanner, unit);
    default:
        /* As in i++ / 2. */
        scanner->follows_value = (unit == '+' || unit == '-') && scanner->at > 1 &&
                                 scanner->source[scanner->at - 2] == unit;
        return true;
    }
}

static bool scan(struct scanner *scanner)
{
    while (scanner->at < scanner->length) {
        if (is_space(peek(scanner))) {
            scanner->at++;
        } else if (skip_comment(scanner)) {
            continue;
        } else if (is_in_word(peek(scanner))) {
            take_word(scanner);
        } else if (take_punctuation(scanner)) {
            scanner->word_length = 0;
        } else {
            return false;
        }
    }
    return scanner->depth == 0;
}

void v8_classes_init(struct v8_classes *classes, const uint16_t *source, int32_t length)
{
    *classes = (struct v8_classes){.members = g_array_new(FALSE, FALSE, sizeof(struct member)),
                                   .names = g_ptr_array_new_with_free_func(g_free)};
    struct scanner scanner = {.source = source, .length = length, .classes = classes};
    if (!scan(&scanner))
        g_array_set_size(classes->members, 0);
}

void v8_classes_destroy(struct v8_classes *classes)
{
    g_array_unref(classes->members);
    g_ptr_array_unref(classes->names);
}

static int compare_members(const void *first, const void *second)
{
    const struct member *a = first, *b = second;
    return (a->position > b->position) - (a->position < b->position);
}

const char *v8_classes_find(const struct v8_classes *classes, int32_t position)
{
    struct member wanted = {.position = position};
    unsigned index;
    if (!g_array_binary_search(classes->members, &wanted, compare_members, &index))
        return NULL;
    return g_array_index(classes->members, struct member, index).class_name;
}
