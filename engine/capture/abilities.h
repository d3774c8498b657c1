/* What this machine lets this user do, found by trying. */
#pragma once

#include "engine/base/error.h"

enum { ABILITIES = 11 };

struct ability {
    const char *name;
    bool works;
    struct error obstacle;
};

/* The first is the one without which viewer cannot run. */
void abilities_try(struct ability abilities[ABILITIES]);
