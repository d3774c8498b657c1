/* A function of a language such as Python or Java. */
#pragma once

#include "engine/base/text.h"

/* It never changes. */
struct runtime_function {
    uint64_t id;       /* equal for equal functions, in whichever process */
    uint64_t path_id;  /* a hash of the path */
    struct text *name; /* qualified, as in Basket.total */
    char *path;        /* of its source as the process has it, or a word such as [python] */
    int first_line;    /* 0 when it is not known */
};

/*
 * The strings may be foreign. `variant` tells apart functions that agree in all else, such as
 * overloads without lines; it is usually 0.
 */
struct runtime_function *runtime_function_new(const char *name, const char *path, int first_line,
                                              uint64_t variant);
/* Frees a struct runtime_function. It accepts NULL. */
void runtime_function_free(void *pointer);
