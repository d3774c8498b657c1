/*
 * The first reading learns what the counts are like: how fine, how large, and how many on a line.
 * The second adds the stacks to the profile.
 */
#include "engine/formats/folded.h"

enum {
    MAX_LINE = 4 << 20,
    MOST_DIGITS = 100,
    LARGEST_EXPONENT = 300,
    /* With more stray lines than both allow, it is some other text, in which a few lines happen to
     * end in a number. */
    STRAYS_IN_ANY_FILE = 100,
    STRAYS_PER_STACK = 10,
};

/* Fractions are kept as far as the total stays below this, which a double holds exactly. */
#define LARGEST_SCALED_TOTAL 1e15L

/* `digits` times ten to the power `exponent`. A long double holds any 64-bit integer. */
struct decimal {
    long double digits;
    int exponent;
};

struct line {
    char *stack;
    struct decimal count;
    const char *problem; /* why it is no stack, or NULL */
};

struct folded_source {
    struct named_source named;
    GString *text; /* of the current line */
    size_t number; /* likewise */
    size_t stacks, strays, first_stray;
    const char *first_problem;
    bool has_two_counts;
    int exponent; /* of the unit that the counts are kept in */
};

static long double times_power_of_ten(long double number, int exponent)
{
    long double power = 1;
    for (int i = 0; i < ABS(exponent); i++)
        power *= 10;
    return exponent < 0 ? number / power : number * power;
}

/* Returns how many digits there were. */
static int take_digits(const char **at, long double *number)
{
    int count = 0;
    for (; g_ascii_isdigit(**at) && count < MOST_DIGITS; count++)
        *number = *number * 10 + g_ascii_digit_value(*(*at)++);
    return count;
}

/* Takes 12, 1.5 and 1e+06, and nothing else that strtod() would: no minus, hex, inf or nan. */
static bool parse_decimal(const char *at, struct decimal *number)
{
    *number = (struct decimal){0};
    at += *at == '+';
    int digits = take_digits(&at, &number->digits);
    if (*at == '.') {
        at++;
        size_t length = strspn(at, "0123456789"), zeroes = strspn(at, "0");
        digits += (int)MIN(length, 1);
        if (zeroes == length)
            at += length;
        number->exponent = -take_digits(&at, &number->digits);
    }
    if (*at == 'e' || *at == 'E') {
        int sign = *++at == '-' ? -1 : 1;
        long double exponent = 0;
        at += *at == '-' || *at == '+';
        if (!take_digits(&at, &exponent) || exponent > LARGEST_EXPONENT)
            return false;
        number->exponent += sign * (int)exponent;
    }
    return digits && !*at;
}

/* What follows the last white space in `text`, or NULL. */
static char *last_word(char *text)
{
    char *word = text + strlen(text);
    while (word > text && !g_ascii_isspace(word[-1]))
        word--;
    return word > text ? word : NULL;
}

/* Cuts a count off the end of `text`, if it has one. */
static bool take_count(char *text, struct decimal *count)
{
    char *word = last_word(g_strchomp(text));
    if (!word || !parse_decimal(word, count))
        return false;
    word[-1] = '\0';
    return true;
}

/* A thread's name can start with #, but then its stack follows. */
static bool is_comment(const char *text)
{
    text += strspn(text, " \t");
    return !*text || (*text == '#' && (g_ascii_isspace(text[1]) || !strchr(text, ';')));
}

static size_t depth_of(const char *stack)
{
    size_t depth = 1;
    for (const char *at = stack; (at = strchr(at, ';')); at++)
        depth++;
    return depth;
}

static size_t length_before(struct cursor in, char byte)
{
    const uint8_t *found = memchr(in.at, byte, in.left);
    return found ? (size_t)(found - in.at) : in.left;
}

/* Puts the next line into `text`. Of one that is too long it keeps more than MAX_LINE bytes, and
 * until the file has shown a stack it reads no further. False at the end. */
static bool read_line(struct folded_source *file)
{
    enum { STRIDE = 4096 };
    struct contents *contents = file->named.contents;
    g_string_truncate(file->text, 0);
    file->number++;
    while (file->text->len <= MAX_LINE || file->stacks) {
        struct cursor in = contents_peek(contents, STRIDE + 1);
        if (!in.left)
            return file->text->len > 0;
        size_t stride = MIN(in.left, STRIDE),
               length = length_before(
                   cursor_over(in.at, length_before(cursor_over(in.at, stride), '\n')), '\r');
        if (file->text->len <= MAX_LINE)
            g_string_append_len(file->text, (const char *)in.at, (gssize)length);
        contents_skip(contents, length);
        if (length < stride) {
            bool is_crlf = length + 1 < in.left && memcmp(in.at + length, "\r\n", 2) == 0;
            contents_skip(contents, is_crlf ? 2 : 1);
            break;
        }
    }
    return true;
}

static bool is_binary(const GString *text)
{
    return memchr(text->str, 0, text->len) != NULL;
}

/* Passes over comments and empty lines. False at the end. */
static bool next_line(struct folded_source *file, struct line *line)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    while (read_line(file)) {
        *line = (struct line){.stack = file->text->str};
        if (g_str_has_prefix(line->stack, byte_order_mark))
            line->stack += strlen(byte_order_mark);
        if (is_binary(file->text))
            line->problem = "it is not UTF-8 text";
        else if (file->text->len > MAX_LINE)
            line->problem = "it exceeds the limit of 4 MB";
        else if (is_comment(line->stack))
            continue;
        else if (!take_count(line->stack, &line->count))
            line->problem = "it does not end in a space and a decimal count";
        else if (depth_of(line->stack) > LARGEST_MAX_STACK)
            line->problem = "its stack exceeds the limit of 8192 frames";
        return true;
    }
    return false;
}

/* The finest unit that some count needs, or a coarser one if the total would not fit. */
static int choose_exponent(int finest, long double total)
{
    int exponent = finest;
    while (times_power_of_ten(total, -exponent) >
           (exponent < 0 ? LARGEST_SCALED_TOTAL : (long double)CELL_MOST_SAMPLES))
        exponent++;
    return exponent;
}

static bool survey(struct folded_source *file, struct error *error)
{
    long double total = 0;
    int finest = 0;
    file->has_two_counts = true;
    for (struct line line; next_line(file, &line);) {
        if (line.problem && !file->strays++) {
            file->first_stray = file->number;
            file->first_problem = line.problem;
        }
        if (line.problem && !file->stacks && (file->text->len > MAX_LINE || is_binary(file->text)))
            break;
        if (line.problem)
            continue;
        file->stacks++;
        total += times_power_of_ten(line.count.digits, line.count.exponent);
        finest = MIN(finest, line.count.exponent);
        file->has_two_counts = file->has_two_counts && take_count(line.stack, &line.count);
    }
    if (!contents_check(file->named.contents, error))
        return named_source_blame(&file->named, error);
    if (file->strays &&
        (!file->stacks || file->strays > MAX(STRAYS_IN_ANY_FILE, STRAYS_PER_STACK * file->stacks)))
        return error_set(error, "%s is not perf.data, pprof or folded stacks; as for line %zu, %s",
                         file->named.path, file->first_stray, file->first_problem);
    file->exponent = total > 0 ? choose_exponent(finest, total) : 0;
    return file->stacks || error_set(error, "%s has no stacks in it", file->named.path);
}

/* The flame-graph tools mark kinds of code with a suffix. */
static uint32_t frame_named(struct folded_source *file, struct stacks *stacks, const char *name)
{
    const char *dso = "-";
    enum code_kind kind = CODE_USER;
    if (g_str_has_suffix(name, "_[k]")) {
        dso = "[kernel]";
        kind = CODE_KERNEL;
    } else if (g_str_has_suffix(name, "_[j]")) {
        dso = "[jit]";
        kind = CODE_JIT;
    }
    uint32_t known = stacks->frames.count;
    uint32_t frame = stacks_named_frame(stacks, dso, *name ? name : "[unknown]", 0, kind);
    if (stacks->frames.count > known)
        named_source_charge_text(&file->named, name);
    return frame;
}

/* The root stands for the thread. */
static void add_stack(struct folded_source *file, struct profile *profile, struct line *line)
{
    if (file->has_two_counts)
        take_count(line->stack, &(struct decimal){0});
    struct callchain callchain = {0};
    const char *root = NULL;
    uint32_t root_frame = 0;
    char no_stack[] = "[no stack]", *rest = *g_strchug(line->stack) ? line->stack : no_stack;
    for (char *name; (name = strsep(&rest, ";"));) {
        callchain = named_call(&profile->stacks, callchain,
                               frame_named(file, &profile->stacks, g_strstrip(name)));
        root = root ?: name;
        root_frame = root_frame ?: callchain.frame;
    }
    uint32_t task = named_source_task(&file->named, profile,
                                      &(struct named_task){.thread_serial = root_frame,
                                                           .process_serial = root_frame,
                                                           .name = root,
                                                           .process_name = root});
    long double exact =
        times_power_of_ten(line->count.digits, line->count.exponent - file->exponent);
    uint64_t count = (uint64_t)MIN(exact, (long double)CELL_MOST_SAMPLES);
    count += exact - (long double)count >= 0.5L;
    if (count)
        cells_add(&profile->store.cells, cell_make(task, CPU_UNKNOWN, 0, callchain, 0), count,
                  count);
    profile->store.open.tallies[TALLY_STACKS]++;
}

static void add_notes(const struct folded_source *file, GArray *notes)
{
    if (file->strays == 1)
        notes_add(notes, text_new("stray line"),
                  text_format("line %zu was skipped: %s", file->first_stray, file->first_problem),
                  "");
    else if (file->strays)
        notes_add(notes, text_new("stray lines"),
                  text_format("%zu lines were skipped; the first is line %zu: %s", file->strays,
                              file->first_stray, file->first_problem),
                  "");
    if (file->has_two_counts)
        notes_add(
            notes, text_new("two counts"),
            text_new("each line has two counts, as in a differential file; the second is used"),
            "to compare two profiles, give one to -i and the other to --baseline");
    if (file->exponent)
        notes_add(notes, text_new("scaled"),
                  text_format("the counts %s, so a sample here stands for 1e%d of them",
                              file->exponent < 0 ? "have fractions" : "add up to more than 2^63",
                              file->exponent),
                  "--format folded gives them in the file's own unit");
}

static bool fill(struct source *source, struct ingest *ingest, struct error *error)
{
    struct folded_source *file = (struct folded_source *)source;
    struct profile *profile = named_source_begin(&file->named, ingest);
    contents_rewind(file->named.contents);
    for (struct line line; next_line(file, &line);) {
        if (!line.problem)
            add_stack(file, profile, &line);
        if (!named_source_fits(&file->named, profile, error))
            return named_source_blame(&file->named, error);
    }
    add_notes(file, profile->notes);
    store_seal(&profile->store, SECOND);
    return named_source_finish(&file->named, error);
}

static void destroy(struct source *source)
{
    g_string_free(((struct folded_source *)source)->text, TRUE);
    named_source_destroy(source);
}

struct source *folded_open(const struct input_request *request, struct contents *contents,
                           struct error *error)
{
    static const char *const event = "samples";
    struct folded_source *file = g_new0(struct folded_source, 1);
    named_source_init(&file->named, request, contents);
    file->text = g_string_new(NULL);
    file->named.source.fill = fill;
    file->named.source.destroy = destroy;
    file->named.source.is_timeless = file->named.source.roots_are_threads = true;
    bool is_picked;
    if (!survey(file, error) || !(input_pick_events(request, &event, 1, &is_picked, error) ||
                                  named_source_blame(&file->named, error))) {
        destroy(&file->named.source);
        return NULL;
    }
    kinds_add(&file->named.kinds, event, &(struct perf_event_attr){.type = PERF_TYPE_MAX}, NULL)
        ->count_exponent = file->exponent;
    return named_source_ready(&file->named);
}
