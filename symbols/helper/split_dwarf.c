#include "symbols/helper/split_dwarf.h"

#include <dwarf.h>

#include "symbols/cursor.h"

enum { INFO, ABBREV, STRING_OFFSETS, RANGE_LISTS, STRINGS, ADDRESSES, SECTIONS };

struct split_unit {
    struct dwarf_image image;
    Dwarf_Die die;
    Dwarf_Half version;
    uint8_t address_size, offset_size;
    Dwarf_Addr base;
    struct cursor addresses, range_lists; /* from where this unit's part begins */
};

const char *split_unit_name(Dwarf_Die *skeleton)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &attribute)
                                ?: dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute));
}

static struct cursor cursor_in(struct dwarf_section section, uint64_t offset)
{
    struct cursor in = cursor_over(section.bytes, section.size);
    if (offset)
        cursor_take(&in, offset);
    return in;
}

static uint64_t read_sized(struct cursor *in, size_t size)
{
    return size == 8 ? cursor_u64(in) : cursor_u32(in);
}

static uint64_t element(struct cursor array, uint64_t index, size_t size)
{
    cursor_take_array(&array, index, size);
    return read_sized(&array, size);
}

/* The section that a column of a package's index is about, or SECTIONS. */
static size_t section_of_column(uint64_t column, unsigned version)
{
    switch (column) {
    case DW_SECT_INFO:
        return INFO;
    case DW_SECT_ABBREV:
        return ABBREV;
    case DW_SECT_STR_OFFSETS:
        return STRING_OFFSETS;
    case DW_SECT_RNGLISTS:
        return version >= 5 ? RANGE_LISTS : SECTIONS;
    default:
        return SECTIONS;
    }
}

/* Narrows a package's sections to the parts of the unit with this id. */
static bool select_in_package(struct cursor index, uint64_t id, struct dwarf_section *sections)
{
    uint32_t version = cursor_u32(&index), columns = cursor_u32(&index);
    uint32_t units = cursor_u32(&index), slots = cursor_u32(&index);
    struct cursor ids = index;
    cursor_take_array(&index, slots, sizeof(uint64_t));
    struct cursor rows = index;
    cursor_take_array(&index, slots, sizeof(uint32_t));
    struct cursor headings = index;
    cursor_take_array(&index, columns, sizeof(uint32_t));
    struct cursor offsets = index;
    cursor_take_array(&index, (uint64_t)columns * units, sizeof(uint32_t));
    if (index.failed)
        return false;

    uint64_t row = 0; /* counted from 1 */
    for (uint32_t slot = 0; slot < slots && !row; slot++)
        if (cursor_u64(&ids) == id)
            row = element(rows, slot, sizeof(uint32_t));
    if (!row || row > units)
        return false;
    for (uint32_t column = 0; column < columns; column++) {
        size_t which = section_of_column(cursor_u32(&headings), version);
        if (which == SECTIONS)
            continue;
        uint64_t cell = (row - 1) * columns + column;
        struct cursor part = cursor_in(sections[which], element(offsets, cell, sizeof(uint32_t)));
        sections[which].bytes = part.at;
        sections[which].size = MIN(part.left, element(index, cell, sizeof(uint32_t)));
    }
    return true;
}

/* Asking libdw for a unit's other half, here or anywhere, would have it open files. */
static uint64_t id_of(Dwarf_CU *unit)
{
    uint64_t id = 0;
    dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    return id;
}

static bool find_unit(struct split_unit *unit, uint64_t id)
{
    uint8_t type;
    for (Dwarf_CU *at = NULL;
         dwarf_get_units(unit->image.dwarf, at, &at, &unit->version, &type, NULL, NULL) == 0;)
        if (type == DW_UT_split_compile && id_of(at) == id)
            return dwarf_cu_info(at, NULL, NULL, &unit->die, NULL, NULL, &unit->address_size,
                                 &unit->offset_size) == 0;
    return false;
}

/* dwarf_formudata() would insist that the offset lies in the section that it is about. */
static uint64_t offset_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr(die, name, &attribute))
        return 0;
    uint8_t size;
    dwarf_cu_info(die->cu, NULL, NULL, NULL, NULL, NULL, NULL, &size);
    if (attribute.form == DW_FORM_sec_offset)
        attribute.form = size == 8 ? DW_FORM_data8 : DW_FORM_data4;
    attribute.code = DW_AT_const_value;
    Dwarf_Word offset;
    return dwarf_formudata(&attribute, &offset) == 0 ? offset : 0;
}

struct split_unit *split_unit_load(const struct dwarf_file *file, Dwarf_Die *skeleton,
                                   const struct dwarf_file *holder, Dwarf *alt)
{
    uint64_t id = id_of(skeleton->cu);
    struct cursor addresses =
        cursor_in(dwarf_section_of(file, ".debug_addr"),
                  offset_of(skeleton, DW_AT_addr_base) ?: offset_of(skeleton, DW_AT_GNU_addr_base));
    struct dwarf_section sections[SECTIONS] = {
        [INFO] = dwarf_section_of(holder, ".debug_info.dwo"),
        [ABBREV] = dwarf_section_of(holder, ".debug_abbrev.dwo"),
        [STRING_OFFSETS] = dwarf_section_of(holder, ".debug_str_offsets.dwo"),
        [RANGE_LISTS] = dwarf_section_of(holder, ".debug_rnglists.dwo"),
        [STRINGS] = dwarf_section_of(holder, ".debug_str.dwo"),
        [ADDRESSES] = {".debug_addr.dwo", addresses.at, addresses.left},
    };
    struct dwarf_section index = dwarf_section_of(holder, ".debug_cu_index");
    if (index.size && !select_in_package(cursor_in(index, 0), id, sections))
        return NULL;
    /* libdw reads past a table of strings whose last one has no end. */
    const char *strings = sections[STRINGS].bytes;
    if (sections[STRINGS].size && strings[sections[STRINGS].size - 1])
        return NULL;

    struct split_unit *unit = g_new0(struct split_unit, 1);
    unit->image = dwarf_image_make(holder, sections, SECTIONS);
    if (unit->image.dwarf)
        dwarf_setalt(unit->image.dwarf, alt);
    if (!find_unit(unit, id)) {
        split_unit_free(unit);
        return NULL;
    }
    dwarf_lowpc(skeleton, &unit->base);
    unit->addresses = addresses;
    unit->range_lists = unit->version >= 5 ? cursor_in(sections[RANGE_LISTS], 0)
                                           : cursor_in(dwarf_section_of(file, ".debug_ranges"),
                                                       offset_of(skeleton, DW_AT_GNU_ranges_base));
    return unit;
}

void split_unit_free(struct split_unit *unit)
{
    if (!unit)
        return;
    dwarf_image_destroy(&unit->image);
    g_free(unit);
}

Dwarf_Die *split_unit_die(struct split_unit *unit)
{
    return &unit->die;
}

static void add_range(GArray *ranges, uint64_t start, uint64_t end)
{
    g_array_append_vals(ranges, &(struct address_range){start, end}, 1);
}

/* DWARF 4: pairs of offsets, among which a pair that starts with all ones sets the base. */
static void read_pairs(const struct split_unit *unit, struct cursor in, GArray *ranges)
{
    uint64_t base = unit->base, all_ones = unit->address_size == 8 ? UINT64_MAX : UINT32_MAX;
    for (;;) {
        uint64_t start = read_sized(&in, unit->address_size);
        uint64_t end = read_sized(&in, unit->address_size);
        if (in.failed || (!start && !end))
            return;
        if (start == all_ones)
            base = end;
        else
            add_range(ranges, base + start, base + end);
    }
}

static uint64_t read_indexed_address(const struct split_unit *unit, struct cursor *in)
{
    return element(unit->addresses, cursor_varint(in), unit->address_size);
}

/* DWARF 5. A split unit has no relocations, and so none of the entries that hold an address. */
static void read_list(const struct split_unit *unit, struct cursor in, GArray *ranges)
{
    for (uint64_t base = unit->base, start;;) {
        switch (cursor_u8(&in)) {
        case DW_RLE_base_addressx:
            base = read_indexed_address(unit, &in);
            break;
        case DW_RLE_startx_endx:
            start = read_indexed_address(unit, &in);
            add_range(ranges, start, read_indexed_address(unit, &in));
            break;
        case DW_RLE_startx_length:
            start = read_indexed_address(unit, &in);
            add_range(ranges, start, start + cursor_varint(&in));
            break;
        case DW_RLE_offset_pair:
            start = base + cursor_varint(&in);
            add_range(ranges, start, base + cursor_varint(&in));
            break;
        default:
            return;
        }
    }
}

/* dwarf_ranges() would miss the skeleton's base address. */
void split_unit_ranges(const struct split_unit *unit, Dwarf_Die *die, GArray *ranges)
{
    Dwarf_Addr start, end;
    Dwarf_Attribute attribute;
    if (dwarf_lowpc(die, &start) == 0 && dwarf_highpc(die, &end) == 0) {
        add_range(ranges, start, end);
        return;
    }
    if (!dwarf_attr(die, DW_AT_ranges, &attribute) || !unit->range_lists.left)
        return;
    struct cursor in = unit->range_lists;
    uint64_t offset = offset_of(die, DW_AT_ranges);
    if (attribute.form == DW_FORM_rnglistx) {
        cursor_take(&in, unit->offset_size == 8 ? 20 : 12); /* the header */
        offset = element(in, offset, unit->offset_size);
    }
    cursor_take(&in, offset);
    (unit->version >= 5 ? read_list : read_pairs)(unit, in, ranges);
}
