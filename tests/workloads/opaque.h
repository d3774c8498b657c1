/* Marks a function that must keep its own name and code: never inlined, cloned or merged. */
#pragma once

#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif
