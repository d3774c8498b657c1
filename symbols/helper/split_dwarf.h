/*
 * The units that -gsplit-dwarf leaves in .dwo files, or that dwp gathers in a package. libdw joins
 * one to its skeleton only if it may open the file itself, so they are joined here.
 */
#pragma once

#include "symbols/helper/dwarf_file.h"

struct split_unit;

/* The file that a skeleton unit names, or NULL for any other unit. */
const char *split_unit_name(Dwarf_Die *skeleton);
/*
 * Finds the skeleton's other half in `holder`, a .dwo or a package, or gives NULL. `file` is the
 * skeleton's, and `alt` is for dwarf_setalt(). All of them must outlive the unit.
 */
struct split_unit *split_unit_load(const struct dwarf_file *file, Dwarf_Die *skeleton,
                                   const struct dwarf_file *holder, Dwarf *alt);
void split_unit_free(struct split_unit *unit);
Dwarf_Die *split_unit_die(struct split_unit *unit);

struct address_range {
    uint64_t start, end;
};

/* Appends the code of one of the unit's DIEs to an array of struct address_range. */
void split_unit_ranges(const struct split_unit *unit, Dwarf_Die *die, GArray *ranges);
