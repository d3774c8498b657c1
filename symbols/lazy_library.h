/*
 * Calls into a library that is loaded on first use, so that runs without it start sooner and
 * smaller. A static build loads nothing: it has the library only if LIBRARY_IS_LINKED is defined.
 */
#pragma once

#include <dlfcn.h>

#if defined(STATIC_BUILD) && defined(LIBRARY_IS_LINKED)
#define LIBRARY_OPEN(soname) ((void *)(soname))
#define LIBRARY_CALL(library, function) ((void)(library), &(function))
#else
#ifdef STATIC_BUILD
#define LIBRARY_OPEN(soname) NULL
#else
#define LIBRARY_OPEN(soname) dlopen(soname, RTLD_NOW)
#endif
#define LIBRARY_CALL(library, function) ((__typeof__(&(function)))dlsym(library, #function))
#endif
