/* A mutex of glibc's holds its owner's id, which says whom a wait that goes on is waiting for. */
#pragma once

#include "engine/model/record.h"

struct mutex_owner {
    int32_t tid; /* in viewer's namespace */
    char name[16];
};

/*
 * Reads the mutex at `address`, for which the record's thread waits. It can block. False if no
 * locked mutex is there, or if its owner is not a thread of that process.
 */
bool mutex_find_owner(const struct record *waiter, uint64_t address, struct mutex_owner *owner);
/* Makes the owner the waker in a MESSAGE_ONGOING, and adds its description to the batch. */
void mutex_name_owner(struct sample_record *ongoing, const struct mutex_owner *owner,
                      GByteArray *batch);
