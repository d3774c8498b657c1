/* The helper's main loop. Everything in this folder runs only in the helper process. */
#pragma once

/*
 * Every main() that links this code calls it first. It returns at once, unless the program was
 * started as a helper: then it confines itself, serves viewer, and never returns.
 */
void helper_main(int argc, char **argv);
