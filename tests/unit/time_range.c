#include "tui/run/time_range.h"

#include "engine/base/wall_time.h"
#include "tests/support/testing.h"
#include "tui/values.h"

#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"
#define AFTERNOON (1798894985 * SECOND)   /* 2027-01-02 14:03:05 there */
#define NEW_YEAR (1798757940 * SECOND)    /* 2026-12-31 23:59:00 */
#define SUMMERS_END (1792889940 * SECOND) /* 2026-10-25 02:59:00, a minute before 02:00 again */

static void reset_zone(void *unused G_GNUC_UNUSED)
{
    g_setenv("TZ", "UTC", TRUE);
    tzset();
}

static void use_berlin(void)
{
    g_setenv("TZ", BERLIN, TRUE);
    test_keep(format("zone"), reset_zone);
    tzset();
}

static const char *place(const char *text, uint64_t wall_start)
{
    struct typed_range typed;
    struct time_range range;
    if (!as_range.parse(text, &typed))
        return "refused";
    enum placement placement = typed_range_place(&typed, wall_start, &range);
    if (placement != PLACED)
        return placement == PLACED_BACKWARDS ? "backwards" : "before";
    if (range.to == FOREVER)
        return format("%g,", clock_seconds(range.from));
    return format("%g,%g", clock_seconds(range.from), clock_seconds(range.to));
}

TEST(clock_times_are_read_as_people_type_and_paste_them)
{
    use_berlin();
    static const char *const cases[][2] = {
        {"10,20", "10,20"},
        {"0,1m", "0,60"},
        {"30,", "30,"},
        {"14:03", "0,55"},
        {"14:03:10", "5,6"},
        {"14:03:10.5, 14:04", "5.5,55"},
        {"14:00,", "0,"},
        {"9:00,15:00", "0,3415"},
        {",14:04", "0,55"},
        {"10,14:04", "10,55"},
        {"23:00,23:01", "32215,32275"},
        {"2027-01-02 14:03:10,14:03:20", "5,15"},
        {"2027-01-03 14:03:10,", "86405,"},
        {"2027-01-02T13:03:10Z,2027-01-02T08:03:20.25-05:00", "5,15.25"},
        {"13:03:10,13:03:20 UTC", "5,15"},
        {"2027-01-02 14:03:10.125 CET,", "5.125,"},
        {"2027-01-02 14:03:10,250,2027-01-02 14:03:11,500", "5.25,6.5"},
        {"[2027-01-02 13:03:10 +0000]", "5,6"},
        {"02/Jan/2027:14:03:10 +0100", "5,6"},
        {"2027/01/02 14:03:10", "5,6"},
        {"Jan  2 14:03:10", "5,6"},
        {"2027-01-02 14:03:10-14:03:20 CET", "5,15"},
        {"2027-01-02 09:03:10.5-09:03:11.0 -04:00", "5.5,6"},
        {"14:03-14:05", "0,115"},
        {"08:03-05:00", "0,55"},
        {"14:03-5", "refused"},
        {"13:50,13:55", "before"},
        {",14:00", "before"},
        {"2026-01-02 14:03", "before"},
        {"14:05,14:04", "backwards"},
        {"14:05,14:05", "backwards"},
        {"20,10", "refused"},
        {"10", "refused"},
        {"25:00,", "refused"},
        {"14:03:99", "refused"},
        {"2027-02-30 14:03", "refused"},
        {"14:03 PST", "refused"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *placed = place(cases[i][0], AFTERNOON);
        check(g_str_equal(placed, cases[i][1]), "%s gives %s", cases[i][0], placed);
    }
}

TEST(a_range_may_cross_midnight_and_a_change_of_the_clocks)
{
    use_berlin();
    assert_string_equal(place("23:59:30,00:00:30", NEW_YEAR), "30,90");
    assert_string_equal(place("00:01,", NEW_YEAR), "120,");
    assert_string_equal(place("Jan 1 00:01", NEW_YEAR), "120,180");
    assert_string_equal(place("02:59:30,02:01", SUMMERS_END), "30,120");
    assert_string_equal(place("02:01,02:02", SUMMERS_END), "120,180");
}

TEST(a_range_names_its_second_date_or_zone_only_where_that_differs)
{
    use_berlin();
    assert_string_equal(show_rfc3339(AFTERNOON + 1500).chars, "2027-01-02T14:03:05.000001+01:00");
    assert_string_equal(test_keep(show_clock_range(NEW_YEAR, NEW_YEAR + 90 * SECOND), g_free),
                        "2026-12-31 23:59:00.00 to 2027-01-01 00:00:30.00 +01:00");
    assert_string_equal(test_keep(show_clock_range(SUMMERS_END, SUMMERS_END + 90 * SECOND), g_free),
                        "2026-10-25 02:59:00.00 +02:00 to 02:00:30.00 +01:00");
}
