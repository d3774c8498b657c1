/* Tells why a thread waited, from the facts that are known of the wait. */
#pragma once

#include "engine/ingest/objects.h"
#include "engine/model/waits.h"

/* The system calls that have been looked up. It starts as zeroes. */
struct reasons {
    uint8_t calls[2][1024]; /* by whether the program is a 32-bit one, and by number */
};

struct cause {
    enum reason reason;
    bool is_idle; /* the facts alone say that the thread had nothing to do */
};

/* `object` is the kind of the key's object, or OBJECT_IS_THREAD if it has none that is known. */
struct cause reasons_judge(struct reasons *reasons, unsigned machine, const struct timing_key *key,
                           enum object_kind object);
/* The same from the kernel's function that the thread sleeps in, which seldom tells as much. */
struct cause reasons_judge_function(const char *name);

enum first_argument { ARGUMENT_OTHER, ARGUMENT_DESCRIPTOR, ARGUMENT_LOCK };

/* Whether the first argument of the key's system call is what it waits on. */
enum first_argument reasons_first_argument(struct reasons *reasons, unsigned machine,
                                           const struct timing_key *key);
