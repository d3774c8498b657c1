/* Identifies a socket by what it will be called, so a client's many connections are one object. */
#pragma once

#include "engine/capture/timing/object_types.bpf.h"

enum { TCP_IS_LISTENING = 10, PORT_WAS_CHOSEN = 8 /* the kernel's SOCK_BINDPORT_LOCK */ };
enum { UNIX_PATH_OFFSET = 2 };

/* The first bytes of a struct sockaddr_in or sockaddr_in6. */
struct ip_socket_address {
    uint16_t family, port;
    uint32_t ipv4;
    uint64_t ipv6[2];
};

static __always_inline void read_socket_address(struct socket_facts *facts, const void *sock,
                                                bool is_own)
{
    const struct sock_common___io *common = sock;
    if (facts->family == FAMILY_IPV4)
        bpf_probe_read_kernel(facts->address, sizeof(uint32_t),
                              is_own ? &common->skc_rcv_saddr : &common->skc_daddr);
    else if (bpf_core_field_exists(common->skc_v6_daddr))
        bpf_probe_read_kernel(facts->address, sizeof facts->address,
                              is_own ? &common->skc_v6_rcv_saddr : &common->skc_v6_daddr);
}

static __always_inline bool read_given_address(struct socket_facts *facts, uint64_t address)
{
    struct ip_socket_address given = {0};
    bpf_probe_read_user(&given, __builtin_offsetof(struct ip_socket_address, ipv6),
                        (const void *)address);
    if (given.family == FAMILY_IPV4)
        __builtin_memcpy(facts->address, &given.ipv4, sizeof given.ipv4);
    else if (given.family == FAMILY_IPV6)
        bpf_probe_read_user(facts->address, sizeof facts->address,
                            ((const struct ip_socket_address *)address)->ipv6);
    else
        return false;
    facts->family = given.family;
    facts->port = given.port;
    return true;
}

/*
 * An accepted socket inherits its listener's backlog, which no other has. A datagram is taken for a
 * server's reply if it is sent from a port that the program chose.
 */
static __always_inline void read_ip_socket(struct socket_facts *facts, const struct sock___io *sock,
                                           uint64_t address, bool connects)
{
    const struct sock_common___io *common = (const void *)sock;
    uint16_t own_port = BPF_CORE_READ((const struct inet_sock___io *)sock, inet_sport);
    facts->protocol = BPF_CORE_READ(sock, sk_protocol);
    facts->port = BPF_CORE_READ(common, skc_dport);
    bool is_server;
    if (address && (connects || !facts->port) && read_given_address(facts, address)) {
        is_server =
            !connects && BPF_CORE_READ_BITFIELD_PROBED(sock, sk_userlocks) & PORT_WAS_CHOSEN;
    } else if (facts->port) {
        read_socket_address(facts, sock, false);
        is_server = BPF_CORE_READ(sock, sk_max_ack_backlog) != 0;
    } else {
        bool listens = facts->protocol == PROTOCOL_UDP
                           ? BPF_CORE_READ_BITFIELD_PROBED(sock, sk_userlocks) & PORT_WAS_CHOSEN
                           : BPF_CORE_READ(common, skc_state) == TCP_IS_LISTENING;
        if (!listens)
            return;
        read_socket_address(facts, sock, true);
        facts->port = own_port;
        facts->role = SOCKET_LISTENING;
        return;
    }
    facts->role = is_server ? SOCKET_SERVER : SOCKET_CLIENT;
    if (is_server)
        facts->port = own_port;
}

/* An abstract address starts with a NUL. */
static __always_inline uint64_t identify_unix_socket(struct object_ref *ref,
                                                     const struct unix_sock___io *sock,
                                                     uint64_t inode, uint64_t address)
{
    if (address) {
        ref->text = address + UNIX_PATH_OFFSET;
        uint64_t hash = hash_user_text(ref->text) ?: hash_user_text(ref->text + 1) + 1;
        return object_identify(ref, OBJECT_IS_UNIX_SOCKET, hash);
    }
    ref->number = inode;
    uint64_t hash = object_hash(inode, (uint64_t)BPF_CORE_READ(sock, addr));
    return object_identify(ref, OBJECT_IS_UNIX_SOCKET,
                           object_hash(hash, (uint64_t)BPF_CORE_READ(sock, peer)));
}

/* `address` is where the current process has the address that it connects or sends to; or 0. */
static __always_inline uint64_t identify_socket(struct object_ref *ref,
                                                const struct file___io *file, uint64_t inode,
                                                uint64_t address, bool connects)
{
    const struct socket___io *socket = BPF_CORE_READ(file, private_data);
    const struct sock___io *sock = BPF_CORE_READ(socket, sk);
    struct socket_facts *facts = &ref->socket;
    ref->sock = (uint64_t)sock;
    facts->family = BPF_CORE_READ((const struct sock_common___io *)sock, skc_family);
    if (facts->family == FAMILY_UNIX)
        return identify_unix_socket(ref, (const void *)sock, inode, address);
    if (facts->family == FAMILY_IPV4 || facts->family == FAMILY_IPV6)
        read_ip_socket(facts, sock, address, connects);
    uint64_t rest = (uint64_t)facts->port << 48 | (uint64_t)facts->family << 32 |
                    (uint64_t)facts->protocol << 16 | facts->role;
    uint64_t hash = object_hash(object_hash(1, facts->address_words[0]), facts->address_words[1]);
    return object_identify(ref, OBJECT_IS_SOCKET, object_hash(hash, rest));
}
