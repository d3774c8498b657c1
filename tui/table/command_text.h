/* Command lines as people read them. */
#pragma once

/*
 * Leaves out what says least, until the line fits into `width` columns or only the telling parts
 * remain: of a compiler's line, the program and the source file; of a worker's title, its end.
 * Free with g_free().
 */
char *shorten_command(const char *cmdline, int width);
