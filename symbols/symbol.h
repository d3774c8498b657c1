/* What every kind of symbol lookup answers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct symbol {
    uint64_t start, size;
    const char *name;   /* valid until the next lookup; NULL if only bounds are known */
    const char *module; /* for kernel code outside the core image */
};

/* Why code has no name. */
enum name_failure {
    NAME_FOUND,
    NAME_UNMAPPED,   /* no mapping is known at the address */
    NAME_GONE,       /* the file was deleted or replaced, and its process cannot give it any more */
    NAME_DENIED,     /* the file may not be read */
    NAME_CORRUPT,    /* not a sound ELF file, or changed while in use */
    NAME_STRIPPED,   /* the file has no symbol for the address */
    NAME_RESTRICTED, /* the kernel hides its addresses */
    NAME_OTHER_KERNEL,  /* recorded on another kernel, or another boot of this one */
    NAME_GENERATED,     /* code made at run time, which nothing describes */
    NAME_HELPER_FAILED, /* the helper process failed on the file */
    NAME_NO_LINES,      /* it has a name, but no source line */
};

/* Whether `name` reads better than `other`, another name of the same rank for the same code. */
bool symbol_name_is_better(const char *name, const char *other);
/*
 * Chooses whether the names of profiled code are shown as the files have them. Call it before there
 * are threads. The functions below demangle either way.
 */
void symbol_set_shown_mangled(bool is_mangled);
bool symbol_is_shown_mangled(void);
/* Whether it begins as the encoded names of C++ and Rust do. */
bool symbol_may_be_mangled(const char *name);
/*
 * Has the helper replace each string, which is from g_malloc(), with the C++ or Rust name that it
 * encodes, if any. Returns NULL, or the trouble (see helper_call()) that left some as they were.
 */
const char *symbol_demangle_all(char **names, size_t count);
/* The same for one name, at the cost of a call. Free with g_free(). */
char *symbol_demangle(const char *name);
