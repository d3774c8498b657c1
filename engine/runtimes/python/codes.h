/*
 * The names and lines of code objects. One is known by its address and its cookie, which stands for
 * its contents. So the processes of a build share them, and a forked worker has nothing to read.
 */
#pragma once

#include "engine/model/runtime_function.h"
#include "engine/runtimes/python/walk.h"

struct known_code {
    uint64_t address, cookie; /* the key */
    struct runtime_function *function;
    GArray *spans; /* see lines.h */
    bool is_finalizer;
    uint64_t ran_in_collection_at; /* the time of the last sample that showed so, or 0 */
};

struct python_codes;

struct python_codes *python_codes_new(void);
void python_codes_free(struct python_codes *codes);
/* Forgets all code objects if there are too many. Until then, those that were found stay. */
void python_codes_trim(struct python_codes *codes);
/*
 * The code object that had this cookie, or NULL if it is gone. One that is new is read through
 * `reader`, which needs only its settings and its memory.
 */
struct known_code *python_codes_find(struct python_codes *codes, struct walk *reader,
                                     uint64_t address, uint64_t cookie);
