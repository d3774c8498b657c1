/* One function's samples by instruction: a snapshot whose rows are instructions, in their order. */
#pragma once

#include "engine/query/selection.h"
#include "engine/query/snapshot.h"

enum code_key {
    CODE_KEY_DSO,
    CODE_KEY_SYMBOL,
    CODE_KEY_OFFSET,
    CODE_KEY_ADDRESS,
    CODE_KEY_INSTRUCTION,
    CODE_KEY_CALLEE,
    CODE_KEY_SRCLINE,
    CODE_KEY_SOURCE,
    CODE_KEYS
};

void annotation_build(struct snapshot *snapshot, const struct selection *selection);
