#include "symbols/symbol.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <string.h>

bool symbol_name_is_better(const char *name, const char *other)
{
    size_t underscores = strspn(name, "_"), other_underscores = strspn(other, "_");
    if (underscores != other_underscores)
        return underscores < other_underscores;
    if (strlen(name) != strlen(other))
        return strlen(name) < strlen(other);
    return strcmp(name, other) < 0;
}

/* Nested back-references can make a short name expand without end, hence a callback and a cap. */
enum { MAX_DEMANGLED = 64 * 1024 };

static void append_piece(const char *piece, size_t length, void *plain)
{
    if (((GString *)plain)->len < MAX_DEMANGLED)
        g_string_append_len(plain, piece, (gssize)length);
}

char *symbol_demangle(const char *name)
{
    /* The demanglers reject a suffix such as @plt. They refuse C++ names over 1024 bytes too, to
     * protect the stack; those stay as they are. */
    const char *suffix = strchrnul(name, '@');
    g_autofree char *mangled = g_strndup(name, (size_t)(suffix - name));
    GString *plain = g_string_new(NULL);
    const int style = DMGL_PARAMS | DMGL_ANSI;
    /* Rust first, because its older scheme is valid C++ mangling too. */
    if (!rust_demangle_callback(mangled, style, append_piece, plain) &&
        !cplus_demangle_v3_callback(mangled, style, append_piece, g_string_truncate(plain, 0)))
        g_string_assign(plain, mangled);
    return g_string_free(g_string_append(plain, suffix), FALSE);
}
