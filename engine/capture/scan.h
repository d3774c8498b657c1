/*
 * Describes tasks that the kernel's records do not: those older than the run, and any whose records
 * were lost. Reading a process's mappings can block, so scans have a thread of their own.
 */
#pragma once

#include "engine/capture/target.h"
#include "engine/model/batch.h"

struct scanner;

/* With `finds_sleepers`, scans say which threads are asleep, and where. */
struct scanner *scanner_new(const struct target *target, bool finds_sleepers);
/* Cancels a scan that is under way. Accepts NULL. */
void scanner_free(struct scanner *scanner);

/* Starts a scan of `family`, which it takes over; NULL for a target that has none. */
void scanner_start(struct scanner *scanner, GArray *family, bool finds_children);
/* Starts a scan that only says which threads of one process are asleep, and where. */
void scanner_start_on_sleepers(struct scanner *scanner, int32_t pid);
/* Between scans it rests far longer than the last one took, so that constant loss costs little. */
bool scanner_is_rested(const struct scanner *scanner);
/* The next batch, or NULL at `deadline`. The last of a whole scan ends with RECORD_SCANNED. */
GByteArray *scanner_take(struct scanner *scanner, uint64_t deadline);
