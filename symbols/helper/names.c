/* From an address to its function, through all the tables of one binary. */

#include "symbols/golang.h"
#include "symbols/helper/demangler.h"
#include "symbols/helper/functions.h"
#include "symbols/helper/plt.h"
#include "symbols/helper/requests.h"
#include "symbols/helper/symtab.h"

struct tables {
    struct elf_file *file, *debug, *embedded;
    struct symtab *symtab, *embedded_symtab;
    struct go_table *go;
    struct plt *plt;
    struct functions *functions; /* read on first need */
    char *stub_name;
    bool has_changed; /* the file, by the start of this request */
};

static void free_tables(void *pointer)
{
    struct tables *tables = pointer;
    symtab_free(tables->symtab);
    symtab_free(tables->embedded_symtab);
    go_table_free(tables->go);
    plt_free(tables->plt);
    functions_free(tables->functions);
    elf_file_free(tables->embedded);
    elf_file_free(tables->debug);
    elf_file_free(tables->file);
    g_free(tables->stub_name);
    g_free(tables);
}

static struct tables *load_tables(struct request *request)
{
    struct elf_file *file = elf_file_new(request_take_file(request, 0));
    if (!file)
        return NULL;
    struct tables *tables = g_new(struct tables, 1);
    *tables = (struct tables){.file = file,
                              .debug = elf_file_new(request_take_file(request, 1)),
                              .embedded = elf_file_new(request_take_file(request, 2)),
                              .plt = plt_new(file)};
    if (tables->debug)
        tables->symtab = symtab_load(tables->debug, SHT_SYMTAB);
    if (!tables->symtab)
        tables->symtab = symtab_load(file, SHT_SYMTAB);
    /* A full symbol table leaves nothing for the others to add. */
    if (tables->symtab)
        return tables;
    tables->symtab = symtab_load(file, SHT_DYNSYM);
    tables->go = go_table_load(file);
    if (tables->embedded)
        tables->embedded_symtab = symtab_load(tables->embedded, SHT_SYMTAB);
    return tables;
}

static bool find_sized(struct tables *tables, uint64_t address, struct symbol *symbol)
{
    return symtab_find(tables->symtab, address, symbol) ||
           symtab_find(tables->embedded_symtab, address, symbol) ||
           go_table_find(tables->go, address, symbol);
}

static bool find_stub(struct tables *tables, uint64_t address, struct symbol *symbol)
{
    struct stub stub;
    if (!plt_find(tables->plt, address, &stub))
        return false;
    if (stub.resolver && find_sized(tables, stub.resolver, symbol))
        stub.callee = symbol->name;
    g_free(tables->stub_name);
    tables->stub_name = stub.callee ? g_strconcat(stub.callee, "@plt", NULL) : g_strdup("[plt]");
    *symbol = (struct symbol){.start = stub.start, .size = stub.size, .name = tables->stub_name};
    return true;
}

/* Assembly often gives a name and no size. The unwind tables then say how far the name reaches. */
static enum name_failure find_by_bounds(struct tables *tables, uint64_t address,
                                        struct symbol *symbol)
{
    if (!tables->functions)
        tables->functions = functions_load(tables->file);
    uint64_t floor, ceiling;
    bool is_bounded = functions_find(tables->functions, address, &floor, &ceiling);
    if ((is_bounded || symtab_is_complete(tables->symtab)) &&
        symtab_find_label(tables->symtab, address, floor, ceiling, symbol))
        return NAME_FOUND;
    *symbol =
        is_bounded ? (struct symbol){.start = floor, .size = ceiling - floor} : (struct symbol){0};
    return NAME_STRIPPED;
}

static enum name_failure find(struct tables *tables, uint64_t address, struct symbol *symbol)
{
    if (tables && (find_stub(tables, address, symbol) || find_sized(tables, address, symbol)))
        return NAME_FOUND;
    if (tables && !tables->has_changed)
        return find_by_bounds(tables, address, symbol);
    *symbol = (struct symbol){0};
    return NAME_CORRUPT;
}

void serve_names(struct request *request)
{
    if (!request->object) {
        request->object = load_tables(request);
        request->free_object = free_tables;
    }
    struct tables *tables = request->object;
    if (tables)
        tables->has_changed = elf_file_changed(tables->file);
    char *(*spell)(const char *) = cursor_u8(&request->arguments) ? demangle : g_strdup;
    g_autofree char *last_name = NULL;
    while (request->arguments.left) {
        struct symbol symbol;
        enum name_failure failure = find(tables, cursor_u64(&request->arguments), &symbol);
        message_add_u8(request->reply, (uint8_t)failure);
        message_add_u64(request->reply, symbol.start);
        message_add_u64(request->reply, symbol.size);
        if (failure != NAME_FOUND)
            continue;
        bool is_new = g_strcmp0(symbol.name, last_name) != 0;
        g_autofree char *plain = is_new ? spell(symbol.name) : NULL;
        message_add_optional(request->reply, plain);
        if (is_new) {
            g_free(last_name);
            last_name = g_strdup(symbol.name);
        }
    }
}
