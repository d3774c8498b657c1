/* C++ and Rust names, through libiberty. */
#pragma once

/*
 * The name that `name` encodes, or a copy of it if there is none within 64 KB and 30 ms. The thread
 * must not block SIGVTALRM. Free with g_free().
 */
char *demangle(const char *name);
