/* Calls into a library that is loaded on first use, so that runs without it start sooner and
 * smaller. */
#pragma once

#include <dlfcn.h>

#define LIBRARY_OPEN(soname) dlopen(soname, RTLD_NOW)
#define LIBRARY_CALL(library, function) ((__typeof__(&(function)))dlsym(library, #function))
