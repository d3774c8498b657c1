/*
 * The entries of call frame information (CFI), as .eh_frame and .debug_frame hold them. An FDE
 * describes one function, and a CIE has what many FDEs share. No input is trusted.
 */
#pragma once

#include <glib.h>

#include "symbols/cursor.h"

/* What it takes to read a section's entries. */
struct cfi_format {
    uint64_t address; /* of the section, in the file's address space */
    uint8_t word;     /* the size of an address */
    bool is_debug_frame;
};

/* The part that both kinds of entry begin with. */
struct cfi_entry {
    uint64_t next;      /* the offset of the following entry, or 0 when this is the end */
    bool is_fde;        /* and not a CIE */
    uint64_t cie;       /* the offset of an FDE's CIE */
    struct cursor body; /* the rest, as far as it was given */
    uint64_t body_offset;
};

struct cie {
    uint64_t code_alignment, data_alignment; /* the second is a signed number */
    uint64_t return_column;
    uint8_t encoding; /* of its FDEs' addresses */
    bool has_augmentation_data, is_signal;
    struct cursor instructions;
};

struct fde {
    uint64_t start, size;       /* of the function */
    struct cursor instructions; /* has failed if the entry was given only in part */
};

/* `in` holds the section's bytes from `offset` on. They may stop before the entry does. */
struct cfi_entry cfi_entry_read(const struct cfi_format *format, struct cursor in, uint64_t offset);
/* Both return false when the entry is of the other kind, corrupt, or in an unknown form. */
bool cie_parse(const struct cfi_format *format, const struct cfi_entry *entry, struct cie *cie);
bool fde_parse(const struct cfi_format *format, const struct cfi_entry *entry,
               const struct cie *cie, struct fde *fde);
/* Reads an address in a DW_EH_PE encoding. `offset` is where `in` stands in the section. */
uint64_t cfi_read_address(const struct cfi_format *format, struct cursor *in, uint8_t encoding,
                          uint64_t offset);

/* The FDEs in the order of their functions. One that is all zeroes is empty. */
struct cfi_index {
    int32_t *signposts; /* the functions of every few entries: few enough to stay in the cache */
    GBytes *memory;
    const struct cfi_index_entry {
        int32_t function, fde; /* distances from the two bases */
    } * entries;
    size_t count;
    uint64_t function_base, fde_base;
};

/* Gives the FDE at `offset`, with a size of 0 if there is none. Returns the entry's `next`. */
typedef uint64_t fde_reader(void *context, uint64_t offset, struct fde *fde);

/* Takes the index in .eh_frame_hdr, which is at `address` and may be NULL. False if it has none. */
bool cfi_index_take(struct cfi_index *index, const struct cfi_format *format, GBytes *header,
                    uint64_t address);
/* Makes one by reading every entry. Functions more than 2 GiB away from `base` are left out. */
void cfi_index_make(struct cfi_index *index, uint64_t base, fde_reader *read_fde, void *context);
void cfi_index_destroy(struct cfi_index *index);
/* How many functions start at or before the address. */
size_t cfi_index_rank(const struct cfi_index *index, uint64_t address);
/* The start of the function at a position below the count, and the offset of its FDE. */
uint64_t cfi_index_function(const struct cfi_index *index, size_t position);
uint64_t cfi_index_fde(const struct cfi_index *index, size_t position);
