/* A small, made-up database server for the screens to show. */
#pragma once

#include "tests/support/stage.h"
#include "tests/support/testing.h"

/* Twelve seconds of it. */
struct replay *shop_replay(void);
/* One more second, in which `heap_page_prune` has this many samples. */
void shop_second(struct replay *replay, int pruning);
