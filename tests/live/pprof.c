/* Other tools' pprof profiles, made here field by field. */
#include <zlib.h>

#include "tests/support/reports.h"

enum { SAMPLE_TYPE = 1, SAMPLE, LOCATION = 4, FUNCTION, STRING, DEFAULT_TYPE = 14 };

/* Their indexes in every profile made here. */
enum { COUNT = 1, BYTES, ALLOC_OBJECTS, ALLOC_SPACE, INUSE_OBJECTS, INUSE_SPACE, ONE, TWO, SOURCE };

static void put_varint(GString *out, uint64_t number)
{
    for (; number >= 128; number >>= 7)
        g_string_append_c(out, (char)(number | 128));
    g_string_append_c(out, (char)number);
}

static GString *number(GString *out, unsigned field, uint64_t value)
{
    put_varint(out, field << 3);
    put_varint(out, value);
    return out;
}

/* Takes over `body`. */
static GString *nested(GString *out, unsigned field, GString *body)
{
    put_varint(out, field << 3 | 2);
    put_varint(out, body->len);
    g_string_append_len(out, body->str, (gssize)body->len);
    g_string_free(body, TRUE);
    return out;
}

/* A message with its first two fields. */
static GString *pair(uint64_t first, uint64_t second)
{
    return number(number(g_string_new(NULL), 1, first), 2, second);
}

/* Locations 1 and 2 are two lines of the function `one`, and 3 is in `two`. None has an address. */
static GString *heap_profile(void)
{
    static const char *const strings[] = {
        "",    "count", "bytes", "alloc_objects", "alloc_space", "inuse_objects", "inuse_space",
        "one", "two",   "app.py"};
    GString *out = g_string_new(NULL);
    for (unsigned type = ALLOC_OBJECTS; type <= INUSE_SPACE; type++)
        nested(out, SAMPLE_TYPE, pair(type, type % 2 ? COUNT : BYTES));
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        nested(out, STRING, g_string_new(strings[i]));
    nested(out, FUNCTION, number(pair(1, ONE), 4, SOURCE));
    nested(out, FUNCTION, number(pair(2, TWO), 4, SOURCE));
    for (unsigned id = 1; id <= 3; id++)
        nested(out, LOCATION, nested(pair(id, 0), 4, pair(id == 3 ? 2 : 1, 10 + id)));
    return out;
}

static void add_sample(GString *out, uint64_t location, uint64_t allocated, uint64_t in_use)
{
    nested(out, SAMPLE, number(number(number(pair(location, 5), 2, allocated), 2, 2), 2, in_use));
}

/* Takes over `bytes`. */
static void compress_to(const char *name, GString *bytes)
{
    gzFile file = gzopen(scratch(name), "w");
    require(file && gzwrite(file, bytes->str, (unsigned)bytes->len) == (int)bytes->len);
    require(gzclose(file) == Z_OK);
    g_string_free(bytes, TRUE);
}

/* Writes `first` and then `repeated` so many times to $SCRATCH/in. Takes over both. */
static void save_repeating(GString *first, GString *repeated, size_t times)
{
    compress_to("in", first);
    compress_to("repeated", repeated);
    must_run("cd $SCRATCH; yes repeated | head -n %zu | xargs cat >>in", times);
}

static void save(GString *profile)
{
    compress_to("in", profile);
}

static void save_two_samples(uint64_t default_type)
{
    GString *profile = heap_profile();
    add_sample(profile, 1, 7000, 10);
    add_sample(profile, 3, 3000, 90);
    save(number(profile, DEFAULT_TYPE, default_type));
}

#define FOLDED "cd $SCRATCH; $VIEWER --format folded -i "

TEST(a_profile_is_drawn_by_its_default_type_or_the_one_picked)
{
    static const char allocated[] = "[unknown];one 7000\n[unknown];two 3000\n",
                      in_use[] = "[unknown];one 10\n[unknown];two 90\n";
    save_two_samples(ALLOC_SPACE);
    assert_string_equal(must_run(FOLDED "in"), allocated);
    assert_string_equal(must_run(FOLDED "in -e inuse_space"), in_use);
    assert_string_equal(must_run(FOLDED "in -e inuse_objects"),
                        "[unknown];one 2\n[unknown];two 2\n");
    save_two_samples(0);
    assert_string_equal(must_run(FOLDED "in"), in_use);
    must_run("$VIEWER -i $SCRATCH/in -o $SCRATCH/saved.pb.gz");
    assert_string_equal(must_run(FOLDED "saved.pb.gz"), in_use);
    assert_string_equal(must_run(FOLDED "saved.pb.gz -e alloc_space"), allocated);
    struct outcome outcome = run(FOLDED "in -e cycles");
    assert_int_equal(outcome.status, 2);
    assert_contains(outcome.err, "alloc_objects, alloc_space, inuse_objects, inuse_space");
}

TEST(each_event_of_a_snapshot_can_be_picked_alone)
{
    static const char *const names[] = {"cpu-clock", "raw_syscalls:sys_enter",
                                        "raw_syscalls:sys_exit", "latency", "off-cpu"};
    static const char report[] = "$VIEWER -i tests/fixtures/snapshot-1.pb.gz --format json";
    struct json_object *all = report_of("%s", report);
    for (int i = 0; i < (int)G_N_ELEMENTS(names); i++) {
        struct json_object *one = report_of("%s -e %s", report, names[i]);
        assert_int_equal(json_object_array_length(member_at(one, "/events")), 1);
        assert_near(sum_of(one, "weight", ""), sum_in(all, i, "weight", ""), 0);
    }
}

TEST(locations_without_addresses_keep_their_own_lines)
{
    GString *profile = heap_profile();
    add_sample(profile, 1, 30, 0);
    add_sample(profile, 2, 70, 0);
    save(profile);
    struct json_object *report = report_of("$VIEWER -i $SCRATCH/in -s srcline --format json");
    assert_near(sum_of(report, "weight", "srcline=app.py:11"), 30, 0);
    assert_near(sum_of(report, "weight", "srcline=app.py:12"), 70, 0);
}

TEST(large_values_are_exact_or_refused_and_negative_ones_told)
{
    GString *profile = heap_profile();
    add_sample(profile, 1, 0, (UINT64_C(1) << 61) + 1);
    add_sample(profile, 1, 0, UINT64_C(1) << 61);
    add_sample(profile, 3, 0, (UINT64_C(1) << 48) + 3);
    add_sample(profile, 3, 0, (uint64_t)-5);
    save(profile);
    struct outcome outcome = run(FOLDED "in");
    assert_string_equal(outcome.out,
                        "[unknown];one 4611686018427387905\n[unknown];two 281474976710659\n");
    assert_contains(outcome.err, "1 values are negative");
    assert_contains(must_run("$VIEWER -i $SCRATCH/in --format json"), ":281474976710659");
    profile = heap_profile();
    for (int i = 0; i < 3; i++)
        add_sample(profile, 1, INT64_MAX, 0);
    save(profile);
    outcome = run(FOLDED "in");
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, "alloc_space add up to more than 2^63");
}

TEST(a_small_file_cannot_ask_for_gigabytes)
{
    GString *empty_locations = g_string_new(NULL);
    for (int i = 0; i < 10000; i++)
        nested(empty_locations, LOCATION, g_string_new(NULL));
    save_repeating(heap_profile(), empty_locations, 1000);
    struct outcome outcome = run(FOLDED "in");
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, "the limit for a file of its size");
}

/* The samples are padded with a field that pprof does not define. */
TEST(samples_are_not_limited_by_their_uncompressed_size)
{
    enum { PADDING = 1000000, SAMPLES = 1100 };
    GString *padding = g_string_new(NULL);
    memset(g_string_set_size(padding, PADDING)->str, 0, PADDING);
    GString *sample = number(number(number(pair(1, 1), 2, 1), 2, 1), 2, 1);
    save_repeating(heap_profile(), nested(g_string_new(NULL), SAMPLE, nested(sample, 9, padding)),
                   SAMPLES);
    assert_string_equal(must_run(FOLDED "in"), "[unknown];one 1100\n");
}
