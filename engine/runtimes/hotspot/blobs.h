/* The code cache: from an address to the compiled method or stub (the *blob*) that holds it. */
#pragma once

#include "engine/runtimes/hotspot/jvm.h"

enum blob_kind {
    BLOB_COMPILED,     /* an nmethod, or the wrapper of a native method */
    BLOB_STUB,         /* it keeps a frame pointer, a frame of a known size, or no frame */
    BLOB_ADAPTER,      /* it leads from a call to the method, and may move the arguments */
    BLOB_LEAF,         /* the JVM itself calls it, and it has no frame */
    BLOB_CONTINUATION, /* a return to it fetches more of a virtual thread's frames from the heap */
};

/* Says which scope, a bytecode of a method with all that it is inlined in, an instruction has. */
struct pc_desc {
    uint32_t offset; /* from the start of the code */
    uint32_t scope;
};

enum { LARGEST_BLOCK_HEADER = 16 };

struct blob {
    uint64_t start, end; /* with its header and data */
    uint64_t code;
    uint64_t frame_built; /* the end of the prologue, or 0 */
    uint32_t frame_size;  /* in bytes, with the return address; 0 if it has none or it varies */
    enum blob_kind kind;

    struct blob_identity {
        uint8_t block_header[LARGEST_BLOCK_HEADER];
        uint32_t compile_id; /* for a stub, a part of its name's address */
    } identity;
    uint64_t seen_at;         /* it is known to have been there for samples up to this time */
    uint64_t doubtful_before; /* earlier samples may be of the blob that was there before */
    bool is_gone;

    /* The rest is for BLOB_COMPILED. */
    uint64_t method;
    uint64_t entry;             /* after the check of the receiver's class */
    uint64_t stubs;             /* the end of the method's own code */
    uint64_t deopt_handlers[2]; /* what the return address of a deoptimised frame is set to */
    uint32_t original_pc_slot;  /* where such a frame has the true one, from its stack pointer */
    const uint64_t *metadata;   /* a copy, as is the next */
    const uint8_t *scopes;
    size_t metadata_count, scopes_size;
    const uint8_t *copy;   /* of all from `start` to `stubs`, once blob_read_code() has made it */
    struct pc_desc *descs; /* in order */
    size_t desc_count;
};

enum { MOST_HEAPS = 4 };

struct blobs {
    uint64_t low, high; /* of all heaps */
    uint64_t interpreter, interpreter_end, call_stub_return;
    struct code_heap {
        uint64_t low, high, segment_map;
        unsigned segment_shift;
    } heaps[MOST_HEAPS];
    size_t heap_count;
    GTree *known; /* none overlaps another */
};

void blobs_init(struct blobs *blobs);
void blobs_destroy(struct blobs *blobs);
/* Reads where the heaps and the interpreter are. False if the JVM has yet to make them. */
bool blobs_locate(struct blobs *blobs, const struct jvm *jvm);

static inline bool blobs_span(const struct blobs *blobs, uint64_t address)
{
    return address >= blobs->low && address < blobs->high;
}

static inline bool blobs_is_interpreter(const struct blobs *blobs, uint64_t address)
{
    return address >= blobs->interpreter && address < blobs->interpreter_end;
}

/* What holds the address now, or NULL. It lasts as jvm_allocate() says. */
struct blob *blobs_find(struct blobs *blobs, struct jvm *jvm, uint64_t address);
/* Whether the blob is still there, for the present sample. */
bool blob_is_current(struct blob *blob, const struct jvm *jvm);
/* Reads code. That of a compiled method is kept, since samples will hit much of it in time. */
bool blob_read_code(struct blob *blob, struct jvm *jvm, uint64_t address, void *to, size_t size);
/* The first that is for the address or a later one, or NULL. */
const struct pc_desc *blob_desc_from(const struct blob *blob, uint64_t address);
