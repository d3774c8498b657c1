/* What the ids in the kernel's sums stand for: files, sockets, locks and threads. */
#pragma once

#include "engine/model/record.h"
#include "engine/model/timing.h"
#include "engine/store/details.h"

struct object {
    uint64_t id;
    enum object_kind kind;
    int32_t pid, tid; /* of a thread */
    struct text *name;
};

struct objects {
    struct details *details;
    GHashTable *by_id; /* struct object */
};

/* It keeps names in `details`, which it borrows. */
void objects_init(struct objects *objects, struct details *details);
void objects_destroy(struct objects *objects);
/* Takes in a description, of which `size` bytes are there, from a record with this head. */
void objects_hear(struct objects *objects, const struct record *head,
                  const struct object_description *description, size_t size);
/* The object that was described under this id, valid until the next is heard; or NULL. */
const struct object *objects_find(const struct objects *objects, uint64_t id);
/* The value of a text field that names the object with this id, which may be a fixed one. */
uint64_t objects_value(struct objects *objects, uint64_t id);
