/*
 * The helper: the process in which libelf, libdw, libiberty, capstone, lzma and libdeflate read
 * other users' bytes. It is viewer's own program, started afresh and confined (see
 * helper/confine.h), and its code is the folder helper/. This is viewer's side of it.
 *
 * A thread gets a helper of its own at its first call, so threads never wait for each other. The
 * helper ends with that thread. One that crashes, hangs or runs out of memory fails the call that
 * it was serving, and the next call starts another.
 *
 * A reply is as foreign as the file that it is about: read it with a cursor, and check every value.
 *
 * To add a request: name it in `enum helper_request`, write its handler in helper/, and enter that
 * in helper/requests.c.
 */
#pragma once

#include "symbols/message.h"

enum helper_request {
    HELPER_DEMANGLE,
    HELPER_DISASSEMBLE,
    HELPER_NAMES,
    HELPER_LINES,
    HELPER_UNPACK_SYMBOLS,
    HELPER_INFLATE,
    HELPER_SITES,
    HELPER_CHEAP_SITES,
    HELPER_IS_EXPORTED,
    HELPER_ADDRESS_OF,
    HELPER_VARIABLE,
    HELPER_REQUESTS,
};

/* Stands for what a helper keeps from one call to the next, such as a table. Starts as zeroes. */
struct helper_object {
    uint64_t helper, id;
};

struct helper_call {
    enum helper_request request;
    const GByteArray *arguments;   /* or NULL */
    int files[MESSAGE_MOST_FILES]; /* descriptors, or -1; the caller keeps them */
    size_t file_count;
    /* Or NULL. Any call may reach a new helper, which makes the object again from `files`. */
    struct helper_object *object;
    unsigned seconds; /* of CPU time that it may take; 0 for the usual limit */
    /* capstone is slow to load, and only a new helper can, so this may replace the thread's. */
    bool needs_capstone;
    /* Answers request_ask_for_file() with a descriptor, which is closed for it, or -1. Or NULL. */
    int (*open_file)(void *context, struct cursor *question);
    void *context;
};

/*
 * Blocks until the reply is there. On failure it returns NULL and sets `trouble` to static words
 * that go on from "the helper process", such as "crashed".
 */
GBytes *helper_call(const struct helper_call *call, const char **trouble);
/* The trouble for a caller to report when a reply fails its checks. It ends that helper too. */
const char *helper_reject_reply(void);
/* Whether the trouble is that no helper could start, so that no file is to blame. */
bool helper_never_started(const char *trouble);

/* Whether this thread's helper has the object, as far as is known. */
bool helper_has(const struct helper_object *object);
/* Has the helper free the object. It never waits, and does nothing unless helper_has(). */
void helper_forget(struct helper_object *object);

/* Takes main()'s argc, before there are threads. It shows whether ld.so was run by hand. */
void helper_set_argument_count(int argc);
/* Starts this thread's helper ahead of its first call, without waiting for it. */
void helper_start(bool with_capstone);
/* Ends this thread's helper now, for a thread that goes on without needing it. */
void helper_stop(void);
/* Whether the process is a helper of any thread's. It is quick, and takes no lock. */
bool helper_is_process(int32_t pid);

/* For a large result: a file in memory, to be passed in `files` and written by the helper; or -1.
 */
int helper_output_new(void);
/* Makes the file unchangeable, so that what is checked in it stays true. */
bool helper_output_seal(int fd);
