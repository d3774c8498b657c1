#include "tui/completion.h"

#include <stdio.h>

#include "tui/call_graph.h"
#include "tui/options.h"
#include "tui/values.h"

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

static bool takes_list(const struct option_entry *entry)
{
    return entry->kind == &as_sort_keys || entry->kind == &as_call_graph;
}

/* What is completed is the word after the last comma. */
static void print_for_bash(const struct option_entry *entry, const char *choices)
{
    printf("    options+=' --%s'\n", entry->name);
    if (!entry->argument)
        return;
    printf("    [[ $3 == --%s || $3 == -%c ]] && ", entry->name, entry->letter ?: '@');
    if (choices)
        printf("{ COMPREPLY=($(compgen -P \"${2%%\"$last\"}\" -W '%s' -- \"$last\")); return; }\n",
               choices);
    else
        puts("return");
}

static void print_for_zsh(const struct option_entry *entry, const char *choices)
{
    g_autofree char *action = NULL;
    if (takes_list(entry))
        action = g_strdup_printf(": :_sequence compadd - %s", choices);
    else if (choices)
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
    g_autofree char *commas = g_strdup(choices);
    printf("complete -c viewer -l %s -d %s", entry->name, help);
    if (entry->letter)
        printf(" -s %c", entry->letter);
    if (takes_list(entry))
        printf(" -a '(string replace -r \"[^,]*\\$\" \"\" -- (commandline -ct)){%s}'",
               g_strdelimit(commas, " ", ','));
    else if (choices)
        printf(" -a '%s'", choices);
    if (takes_path(entry))
        puts(" -r");
    else
        puts(entry->argument ? " -x" : "");
}

static const struct shell shells[] = {
    {"bash", "_viewer() {\n    local last=${2##*,} options=", print_for_bash,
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

static const char *shell_choice(size_t index)
{
    return index < G_N_ELEMENTS(shells) ? shells[index].name : NULL;
}

const struct value_kind as_shell = {
    .parse = parse_shell, .expected = "bash, zsh or fish", .choice = shell_choice};

void completion_print(const struct shell *shell)
{
    size_t count;
    const struct option_entry *entries = options_entries(&count);
    puts(shell->opening);
    for (const struct option_entry *entry = entries; entry < entries + count; entry++) {
        g_autofree char *choices = entry->name ? value_choices(entry->kind, " ") : NULL;
        if (entry->name)
            shell->print(entry, choices);
    }
    puts(shell->closing);
}
