/* What is known of each address of generated code that has been met. */
#pragma once

#include "engine/runtimes/hotspot/blobs.h"
#include "engine/runtimes/hotspot/cpu.h"
#include "engine/runtimes/hotspot/methods.h"

struct java_frame {
    const struct runtime_function *function; /* NULL when it is not known */
    int line;
};

struct pc_info {
    uint64_t pc;
    struct blob *blob;
    bool was_interrupted; /* else the address is taken for a return address */

    bool can_be_returned_to;
    bool has_own_scope;     /* so a call from there has pushed nothing */
    enum frame_stage stage; /* in the interpreter, STAGE_NONE once it has left a frame */
    bool may_precede_frame; /* the interpreter starts one a little further on */

    uint64_t doubtful_before; /* the latest of its blob's and its methods' */
    size_t frame_count;       /* 0 until pcs_name() */
    struct java_frame *frames;
};

struct pcs {
    struct jvm jvm;
    const struct cpu *cpu;
    struct blobs blobs;
    struct methods methods;
    GHashTable *by_address;
};

void pcs_init(struct pcs *pcs, const struct cpu *cpu);
void pcs_destroy(struct pcs *pcs);
/* Empties the caches if they have grown too large. Call it between samples. */
void pcs_trim(struct pcs *pcs);

/* NULL unless the code cache has code at the address. It lasts as jvm_allocate() says. */
struct pc_info *pcs_find(struct pcs *pcs, uint64_t pc, bool was_interrupted);
/* Fills in the frames of a address in BLOB_COMPILED, innermost first. There are none if that fails.
 */
void pcs_name(struct pcs *pcs, struct pc_info *info);
