#include "engine/store/maps.h"
#include "tests/support/testing.h"

enum { SPACE = 200 };

struct model {
    struct maps *maps;
    uint32_t module[SPACE];
    uint64_t offset[SPACE];
};

static void compare(struct model *model)
{
    for (uint64_t address = 0; address < SPACE; address++) {
        const struct mapping *mapping = maps_find(model->maps, address);
        assert_int_equal(mapping ? mapping->module : 0, model->module[address]);
        assert_int_equal(mapping ? address - mapping->start + mapping->offset : 0,
                         model->offset[address]);
    }
}

TEST(new_mappings_replace_what_they_overlap_and_forks_do_not_see_them)
{
    struct model models[2] = {{.maps = maps_new()}, {.maps = maps_new()}};
    for (uint32_t module = 1; module < 1000; module++) {
        struct model *model = &models[random_below(2)];
        uint64_t start = random_below(SPACE), length = random_below(40),
                 end = MIN(SPACE, start + length), offset = random_below(1000);
        maps_insert(&model->maps, (struct mapping){start, end, offset, module});
        for (uint64_t address = start; address < end; address++) {
            model->module[address] = module;
            model->offset[address] = offset + address - start;
        }
        compare(&models[0]);
        compare(&models[1]);
        if (module % 10 == 0) {
            maps_unref(models[1].maps);
            models[1] = models[0];
            maps_ref(models[1].maps);
        }
    }
    maps_unref(models[0].maps);
    maps_unref(models[1].maps);
}
