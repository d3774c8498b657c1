/*
 * Unwind rules from a section of call frame information. Rules are needed in the middle of a
 * sample, too often to ask the confined helper for each, so this runs in the main process. It
 * trusts no input, and the time of a lookup is bounded.
 */
#pragma once

#include "symbols/cfi_entry.h"
#include "symbols/rule.h"

/* One that is all zeroes describes nothing. */
struct cfi {
    const struct machine *machine;
    struct cfi_format format;
    GBytes *section;
    struct cfi_index index;
    uint64_t long_work; /* the bytes of unusually long entries that lookups have gone through */
};

/* Both take a reference to `section`, which may be NULL. So may `header`, which is .eh_frame_hdr.
 */
struct cfi cfi_of_eh_frame(const struct machine *machine, GBytes *section, uint64_t address,
                           GBytes *header, uint64_t header_address);
/* `code` is some address in the file's code. */
struct cfi cfi_of_debug_frame(const struct machine *machine, GBytes *section, uint64_t code);
void cfi_destroy(struct cfi *cfi);
/* Gives the rule for this very address. False when no sound entry describes it. */
bool cfi_rule_at(struct cfi *cfi, uint64_t address, struct rule *rule);
