/* How the Waits view names the threads of a row. */
#pragma once

#include "engine/query/wait_rows.h"
#include "tui/table/quantities.h"

/* One thread is "worker-3" and "4411", and a pool "worker-*" and "×200". */
struct thread_label {
    struct number_text name, number;
};

struct thread_label label_of_thread(const struct value *thread);
struct thread_label label_of_threads(const struct row_threads *threads);
/* Both parts, with a space between them if there are two. */
struct number_text label_text(struct thread_label label);
