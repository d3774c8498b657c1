#include "engine/capture/kernel_symbols.h"

#include <fcntl.h>
#include <unistd.h>

#include <kernel_symbols.bpf.h>

#include "engine/capture/bpf_files.h"
#include "engine/capture/kernel_symbols_protocol.h"
#include "symbols/kallsyms.h"

struct kernel_symbols {
    int program;
    uint64_t core_start, core_end;
    uint64_t init_start, init_end; /* of the code that booted, where the idle task began */
    struct symbol_question latest; /* which holds the strings of the latest symbol */
    struct symbol in_core; /* that symbol, if it is a function of the core, which never moves */
};

static bool ask(const struct kernel_symbols *symbols, struct symbol_question *question)
{
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = question, .ctx_size_in = sizeof *question);
    return LIBBPF(bpf_prog_test_run_opts)(symbols->program, &run) == 0;
}

uint64_t kernel_symbols_address_of(const struct kernel_symbols *symbols, const char *name)
{
    struct symbol_question question = {0};
    g_strlcpy(question.text, name, sizeof question.text);
    return ask(symbols, &question) ? question.address : 0;
}

struct kernel_symbols *kernel_symbols_open(void)
{
    struct bpf_object *object =
        bpf_file_load(&kernel_symbols_walker, NULL, NULL, &(struct error){0});
    if (!object)
        return NULL;
    struct kernel_symbols *symbols = g_new0(struct kernel_symbols, 1);
    int program = LIBBPF(bpf_program__fd)(bpf_program_named(object, "viewer_symbols"));
    symbols->program = fcntl(program, F_DUPFD_CLOEXEC, 0);
    LIBBPF(bpf_object__close)(object);
    symbols->core_start = kernel_symbols_address_of(symbols, "_stext");
    symbols->core_end = kernel_symbols_address_of(symbols, "_etext");
    symbols->init_start = kernel_symbols_address_of(symbols, "_sinittext");
    symbols->init_end = kernel_symbols_address_of(symbols, "_einittext");
    if (!symbols->core_start || !symbols->core_end)
        g_clear_pointer(&symbols, kernel_symbols_close);
    return symbols;
}

void kernel_symbols_close(struct kernel_symbols *symbols)
{
    if (symbols && symbols->program >= 0)
        close(symbols->program);
    g_free(symbols);
}

/* Padding and the edges of sections are no functions. */
static bool may_mislead(const char *name)
{
    return g_str_has_prefix(name, "__pfx_") || g_str_has_prefix(name, "__cfi_") ||
           g_str_has_suffix(name, "_thunk_array") || kallsyms_is_edge_of_section(name);
}

/*
 * Of several names for one address the kernel gives the first. That can be the one for early boot,
 * or for a 64-bit system call that of the 32-bit one.
 */
static void choose_alias(const struct kernel_symbols *symbols, char *name, uint64_t start)
{
    static const char *const prefixes[][2] = {{"__pi_", ""}, {"__ia32_", "__x64_"}};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (!g_str_has_prefix(name, prefixes[i][0]))
            continue;
        g_autofree char *alias = g_strconcat(prefixes[i][1], name + strlen(prefixes[i][0]), NULL);
        if (kernel_symbols_address_of(symbols, alias) == start)
            g_strlcpy(name, alias, strlen(name) + 1);
    }
}

bool kernel_symbols_find(struct kernel_symbols *symbols, uint64_t address, struct symbol *symbol)
{
    *symbol = symbols->in_core;
    if (address - symbol->start < symbol->size)
        return true;
    symbols->in_core = (struct symbol){0};
    symbols->latest = (struct symbol_question){.address = address};
    char *name = symbols->latest.text;
    if (!address || !ask(symbols, &symbols->latest) || strlen(name) == SYMBOL_TEXT_SIZE - 1)
        return false;
    char *rest = strchr(name, '+');
    *symbol = (struct symbol){0};
    if (!rest)
        return true;
    *rest = '\0';
    uint64_t offset = strtoull(rest + 1, &rest, 16);
    uint64_t size = *rest == '/' ? strtoull(rest + 1, &rest, 16) : 0;
    *symbol = (struct symbol){address - offset, size, name, *rest == ' ' ? rest + 1 : NULL};
    choose_alias(symbols, name, symbol->start);
    bool is_in_core = (address >= symbols->core_start && address < symbols->core_end) ||
                      (address >= symbols->init_start && address < symbols->init_end);
    if (!is_in_core && !symbol->module && g_str_has_prefix(name, "bpf_"))
        symbol->module = "[bpf]";
    bool is_known = size && (is_in_core || symbol->module) && !may_mislead(name);
    if (is_known && is_in_core)
        symbols->in_core = *symbol;
    return is_known;
}
