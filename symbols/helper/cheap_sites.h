/*
 * On x86 the kernel emulates a probed push, call or jump. Any other instruction is single-stepped,
 * which takes a second trap, and in a virtual machine ten times as long.
 */
#pragma once

#include "symbols/sites.h"

/*
 * Moves the sites as sites_find_cheap() says. `code` has the struct decoded_instruction of all the
 * functions that they are in, and is sorted here.
 */
void cheap_sites_choose(struct sites *sites, const struct elf_file *file, GArray *code);
