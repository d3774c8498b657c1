/*
 * Stands in for the helper process in every fuzzer. Requests are served in the fuzzer itself, so
 * that it sees their coverage and their crashes.
 */
#pragma once

#include "symbols/binary.h"
#include "symbols/helper.h"

/* While this is set, it is the reply to every call, and the question of each that can be asked. */
extern GBytes *forged_reply;

/* Opens a file as a binary, which may give NULL. The one before must have been closed. */
struct binary *fuzz_binary(const char *path);
/* Both read every byte of the answers. */
void fuzz_names(struct binary *binary, const uint64_t *addresses, size_t count);
void fuzz_lines(struct binary *binary, const uint64_t *addresses, size_t count);
