/*
 * What the kernel's programs say about descriptors, paths and locks, after an object_description.
 * This file is compiled for both, and uses nothing of libc.
 *
 * Kind                        `number`             What follows
 * OBJECT_IS_FILE, _PATH                            names
 * OBJECT_IS_OTHER_DESCRIPTOR                       names
 * OBJECT_IS_PIPE              its inode, or 0      names, if it has no inode here
 * OBJECT_IS_SOCKET                                 a struct socket_facts
 * OBJECT_IS_UNIX_SOCKET       its inode, or 0      the name of its peer process; or its address
 * OBJECT_IS_ADDRESS and
 * OBJECT_IS_SHARED_ADDRESS    the address
 *
 * The names are the parts of a path, innermost first, each ended by a NUL. The root's is empty.
 */
#pragma once

#include "engine/model/timing.h"

enum { FAMILY_UNIX = 1, FAMILY_IPV4 = 2, FAMILY_IPV6 = 10 };
enum { PROTOCOL_TCP = 6, PROTOCOL_UDP = 17 };

/* Whose address and port a socket goes by. A client's port is left out, since each has another. */
enum socket_role {
    SOCKET_UNUSED,    /* nobody's */
    SOCKET_CLIENT,    /* its peer's */
    SOCKET_SERVER,    /* its peer's address, and its own port */
    SOCKET_LISTENING, /* its own */
};

struct socket_facts {
    union {
        uint8_t address[16];
        uint64_t address_words[2];
    };
    uint16_t port; /* in network order */
    uint16_t family, protocol;
    uint16_t role; /* enum socket_role */
};
