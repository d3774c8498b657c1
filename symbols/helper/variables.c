/* From an address to the variable that is there. */

#include "symbols/helper/demangler.h"
#include "symbols/helper/requests.h"
#include "symbols/helper/symtab.h"

struct variables {
    struct elf_file *file, *debug;
    struct symtab *symtab;
};

static void free_variables(void *pointer)
{
    struct variables *variables = pointer;
    symtab_free(variables->symtab);
    elf_file_free(variables->debug);
    elf_file_free(variables->file);
    g_free(variables);
}

static struct variables *load_variables(struct request *request)
{
    struct variables *variables = g_new0(struct variables, 1);
    variables->file = elf_file_new(request_take_file(request, 0));
    variables->debug = elf_file_new(request_take_file(request, 1));
    if (variables->debug)
        variables->symtab = symtab_load_variables(variables->debug, SHT_SYMTAB);
    if (!variables->symtab && variables->file)
        variables->symtab = symtab_load_variables(variables->file, SHT_SYMTAB)
                                ?: symtab_load_variables(variables->file, SHT_DYNSYM);
    return variables;
}

void serve_variable(struct request *request)
{
    if (!request->object) {
        request->object = load_variables(request);
        request->free_object = free_variables;
    }
    const struct variables *variables = request->object;
    bool demangles = cursor_u8(&request->arguments);
    uint64_t address = cursor_u64(&request->arguments);
    struct symbol symbol;
    if (!symtab_find(variables->symtab, address, &symbol))
        return;
    g_autofree char *name = demangles ? demangle(symbol.name) : g_strdup(symbol.name);
    message_add_u64(request->reply, address - symbol.start);
    message_add_optional(request->reply, name);
}
