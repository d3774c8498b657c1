/* Takes from the helper process all that it does not need for reading the files it is handed. */
#pragma once

#include <stdbool.h>

/*
 * Afterwards the process has no descriptor but standard input, no capabilities and no way to gain
 * any, a cap on its memory, and a short list of system calls, none of which opens a path. Root
 * becomes the user nobody where it can. It is killed when the thread that started it ends.
 * False if some of that failed, and then the process must not go on.
 */
bool confine_process(void);
