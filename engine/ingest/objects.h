/* What the ids in the kernel's sums stand for: files, sockets, locks and threads. */
#pragma once

#include "engine/model/record.h"
#include "engine/model/timing.h"
#include "engine/store/details.h"

struct ingest;

struct object {
    uint64_t id;
    enum object_kind kind;
    int32_t pid, tid; /* of a thread; for a lock, of the first that used it */
    struct text *name;
    uint64_t address, process_serial; /* of a lock, until it has a name */
};

/*
 * An object is forgotten after at least this many others have been used since it was. The kernel
 * remembers fewer, so by then it has forgotten the object too, and will describe it again.
 */
enum { OBJECTS_IN_A_GENERATION = 32768 };

struct objects {
    struct details *details;
    GHashTable *young, *old; /* struct object, by id */
};

/* It keeps names in `details`, which it borrows. */
void objects_init(struct objects *objects, struct details *details);
void objects_destroy(struct objects *objects);
/*
 * Takes in a description, of which `size` bytes are there, from a record with this head. One that
 * is malformed is passed over.
 */
void objects_hear(struct ingest *ingest, const struct record *head,
                  const struct object_description *description, size_t size);
/* Looks up again the locks that have no name, since more mappings are known now. */
void objects_retry_locks(struct ingest *ingest);
/* Gives an object another name, which also replaces `old_name` in the values that there are. */
void objects_rename(struct objects *objects, uint64_t id, const struct text *old_name,
                    struct text *name);

/* The object that was described under this id, valid until the next is heard; or NULL. */
const struct object *objects_find(const struct objects *objects, uint64_t id);
/*
 * The value of a text field that names the object with this id, which may be a fixed one. When
 * details run low, a name that is new to them is "[other]".
 */
uint64_t objects_value(struct objects *objects, uint64_t id);
