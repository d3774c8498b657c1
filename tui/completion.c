#include "tui/completion.h"

#include "tui/options.h"
#include "tui/report/formats.h"

struct shell {
    const char *name, *opening;
    /* `choices` are the argument's values, with spaces between; NULL where they are not known. */
    void (*print)(const struct option_entry *entry, const char *choices);
    const char *closing;
};

static bool takes_path(const struct option_entry *entry)
{
    return g_strcmp0(entry->argument, "FILE") == 0;
}

static void print_for_bash(const struct option_entry *entry, const char *choices)
{
    printf("    options+=' --%s'\n", entry->name);
    if (!entry->argument)
        return;
    printf("    [[ $3 == --%s || $3 == -%c ]] && ", entry->name, entry->letter ?: '@');
    if (choices)
        printf("{ COMPREPLY=($(compgen -W '%s' -- \"$2\")); return; }\n", choices);
    else
        puts("return");
}

static void print_for_zsh(const struct option_entry *entry, const char *choices)
{
    g_autofree char *action = NULL;
    if (choices)
        action = g_strdup_printf(": :(%s)", choices);
    else if (takes_path(entry))
        action = g_strdup(": :_files");
    else
        action = g_strdup(entry->argument ? ": : " : "");
    g_autofree char *rest = g_strdup_printf("[%s]%s", entry->help, action);
    g_autofree char *quoted = g_shell_quote(rest);
    printf("    --%s%s \\\n", entry->name, quoted);
    if (entry->letter)
        printf("    -%c%s \\\n", entry->letter, quoted);
}

static void print_for_fish(const struct option_entry *entry, const char *choices)
{
    g_autofree char *help = g_shell_quote(entry->help);
    printf("complete -c viewer -l %s -d %s", entry->name, help);
    if (entry->letter)
        printf(" -s %c", entry->letter);
    if (choices)
        printf(" -a '%s'", choices);
    if (takes_path(entry))
        puts(" -r");
    else
        puts(entry->argument ? " -x" : "");
}

static const struct shell shells[] = {
    {"bash", "_viewer() {\n    local options=", print_for_bash,
     "    [[ $2 == -* ]] && COMPREPLY=($(compgen -W \"$options\" -- \"$2\"))\n}\n"
     "complete -o default -F _viewer viewer"},
    {"zsh", "#compdef viewer\n_arguments -s -S \\", print_for_zsh, "    '*::command:_normal'"},
    {"fish", "complete -c viewer -e", print_for_fish, ""},
};

static bool parse_shell(const char *text, void *value)
{
    for (const struct shell *shell = shells; shell < shells + G_N_ELEMENTS(shells); shell++) {
        if (g_str_equal(text, shell->name)) {
            *(const struct shell **)value = shell;
            return true;
        }
    }
    return false;
}

const struct value_kind as_shell = {.parse = parse_shell, .expected = "bash, zsh or fish"};

static char *choices_for(const struct option_entry *entry)
{
    GString *choices = g_string_new(NULL);
    for (const struct report_format *format = report_formats;
         entry->kind == &as_format && format->name; format++)
        g_string_append_printf(choices, "%s ", format->name);
    for (size_t i = 0; g_str_equal(entry->name, "sort") && i < NAMED_KEYS; i++)
        g_string_append_printf(choices, "%s ", fixed_keys[i].name);
    for (size_t i = 0; entry->kind == &as_shell && i < G_N_ELEMENTS(shells); i++)
        g_string_append_printf(choices, "%s ", shells[i].name);
    return g_string_free(choices, !choices->len);
}

void completion_print(const struct shell *shell)
{
    size_t count;
    const struct option_entry *entries = options_entries(&count);
    puts(shell->opening);
    for (const struct option_entry *entry = entries; entry < entries + count; entry++) {
        g_autofree char *choices = entry->name ? choices_for(entry) : NULL;
        if (entry->name)
            shell->print(entry, choices);
    }
    puts(shell->closing);
}
