/*
 * libbpf finds the members of the kernel's structures in the kernel's BTF, and holds all of that
 * twice to do so: more memory than the rest of viewer takes. An excerpt serves it as well.
 */
#pragma once

#include <glib.h>

/*
 * Returns BTF with those structures and unions of the file whose names are in the set. They keep
 * their sizes, and the members that have such a name or none. Pointers lead nowhere, and there are
 * no typedefs or qualifiers. NULL if the file cannot be read, or has an unknown kind of type.
 */
GBytes *type_excerpt_make(const char *path, GHashTable *names);
