#include "tui/screen/wait_names.h"

/* A name that is too long is cut between two characters. */
static struct number_text show_name(const char *name, size_t length, const char *suffix)
{
    enum { LONGEST = 40 };
    const char *end = NULL;
    g_utf8_validate(name, (gssize)MIN(length, LONGEST), &end);
    struct number_text shown;
    g_snprintf(shown.chars, sizeof shown.chars, "%.*s%s", (int)(end - name), name, suffix);
    return shown;
}

struct thread_label label_of_thread(const struct value *thread)
{
    const char *name = thread->text->chars;
    return (struct thread_label){show_name(name, strlen(name), ""),
                                 thread->number ? show_integer((double)thread->number)
                                                : (struct number_text){""}};
}

struct thread_label label_of_threads(const struct row_threads *threads)
{
    if (!threads->count)
        return (struct thread_label){0};
    struct thread_label label = label_of_thread(&threads->heaviest);
    const char *name = threads->heaviest.text->chars;
    if (threads->differ_in_pool) {
        g_snprintf(label.number.chars, sizeof label.number.chars, "+%zu", threads->count - 1);
        return label;
    }
    if (threads->count > 1 && threads->differ_in_name)
        label.name = show_name(name, pool_name_length(name), "*");
    if (threads->count > 1)
        g_snprintf(label.number.chars, sizeof label.number.chars, "×%zu", threads->count);
    return label;
}

struct number_text label_text(struct thread_label label)
{
    struct number_text shown;
    g_snprintf(shown.chars, sizeof shown.chars, "%s%s%s", label.name.chars,
               *label.number.chars ? " " : "", label.number.chars);
    return shown;
}
