/* Shell completion, written from the table of options. */
#pragma once

#include "tui/values.h"

/* Parses a shell's name into a `const struct shell *`. */
extern const struct value_kind as_shell;

struct shell;
/* Writes the script that completes viewer's options in that shell to standard output. */
void completion_print(const struct shell *shell);
