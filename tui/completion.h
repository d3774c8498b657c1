/* Shell completion, written from the table of options. */
#pragma once

#include "tui/values.h"

/* Parses a shell's name into a `const struct shell *`. */
extern const struct value_kind as_shell;

struct shell;
void completion_print(const struct shell *shell);
