/* A sweep's axes, measures and cells. */
#include <math.h>

#include "control/config/text.h"
#include "test/support/unit.h"
#include "tools/sim/fabric/sweep/axis.h"
#include "tools/sim/fabric/sweep/cells.h"
#include "tools/sim/fabric/sweep/measure.h"

#define RUN                                                                                  \
    "{\"end\": \"finished\", \"end_us\": 2500.0, \"rate_gbps\": 100, \"peak_bytes\": 3000, " \
    "\"busy_percent\": 40, \"none_us\": null, \"jobs\": {\"end\": {\"bytes\": 5}}}"

static json_t *three_variants(void)
{
    json_t *reports = json_loads("{\"a\": " RUN ", \"b\": " RUN ", \"c\": " RUN "}", 0, NULL);

    REQUIRE(reports);
    return reports;
}

static const char *text_in(const json_t *list, size_t index)
{
    return json_string_value(json_array_get(list, index));
}

TEST(an_axis_splits_at_commas_outside_quotes)
{
    struct sweep_axis axis;
    struct error error;

    REQUIRE(sweep_axis_parse(&axis, " job  j\thosts = 0-3 , \"1, 5\" ,'a=b'", &error));
    CHECK_TEXT(axis.name, "job j hosts");
    CHECK_TEXT(axis.key, "hosts");
    REQUIRE(json_array_size(axis.values) == 3);
    CHECK_TEXT(text_in(axis.values, 0), "0-3");
    CHECK_TEXT(text_in(axis.values, 1), "1, 5");
    CHECK_TEXT(text_in(axis.values, 2), "a=b");
    CHECK_TEXT(text_in(axis.settings, 1), "job j hosts=\"1, 5\"");
    sweep_axis_free(&axis);
}

TEST(a_bad_axis_is_explained)
{
    static const char *const cases[][2] = {
        {"fabric spines", "expected SECTION KEY=VALUE"},
        {"spines=4,8", "a section and a key"},
        {"=4", "a section and a key"},
        {"fabric spines=", "a value is empty"},
        {"fabric spines=4,", "a value is empty"},
        {"fabric spines=4,'4'", "'4' is listed twice"},
        {"fabric spines=4,8 leaves=2,4", "it varies one key"},
        {"fabric spines=\"4", "not closed"},
        {"fabric spines=\"4\"8", "expected a comma"},
        {"fabric  seed=1,2", "--seeds varies"},
        {"result r unit=us,ms", "describes the sweep"},
    };

    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        struct sweep_axis axis;
        struct error error = {0};

        CHECK(!sweep_axis_parse(&axis, cases[index][0], &error));
        CHECK_CONTAINS(error.message, cases[index][1]);
        sweep_axis_free(&axis);
    }
}

TEST(a_measure_comes_in_the_unit_that_was_asked_for)
{
    static const struct {
        const char *text, *unit;
        double value;
    } cases[] = {
        {"a.end_us", NULL, 2500},
        {"a.end_us", "ns", 2.5e6},
        {"a.end_us - 1ms", "ms", 1.5},
        {"a.end_us", "s", 0.0025},
        {"a.rate_gbps / 400G", "%", 25},
        {"a.end_us / 1ms", "x", 2.5},
        {"a.busy_percent", "%", 40},
        {"a.busy_percent", "x", 0.4},
        {"a.peak_bytes", "KB", 3},
        {"a.rate_gbps * b.end_us", "MB", 31.25},
        {"a.peak_bytes / b.end_us", "Gb/s", 0.0096},
        {"a.end == \"finished\"", "%", 100},
        {"a.none_us", "us", NAN},
        {"a.end_us / (b.end_us - c.end_us)", "x", NAN},
    };
    struct report_shape shape = {.example = three_variants()};

    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        struct error error;
        struct measure *measure =
            measure_create(cases[index].text, cases[index].unit, &shape, &error);
        double value;

        REQUIRE(measure && measure_take(measure, shape.example, &value, &error));
        if (isnan(cases[index].value))
            CHECK(isnan(value));
        else
            CHECK_NEAR(value, cases[index].value, cases[index].value * 1e-12);
        measure_free(measure);
    }
    json_decref(shape.example);
}

TEST(a_measure_knows_whose_ending_it_asks_for)
{
    struct report_shape shape = {.example = three_variants()};
    json_t *numbers = json_pack("{si si si}", "a", 0, "b", 1, "c", 2);
    struct error error;
    struct measure *measure =
        measure_create("a.end == \"finished\" and c.jobs.end.bytes > 0", NULL, &shape, &error);
    uint8_t uses[3] = {0};

    REQUIRE(measure && measure_find_variants(measure, numbers, uses, &error));
    CHECK_EQUAL(uses[0], USE_REPORT | USE_ENDING);
    CHECK_EQUAL(uses[1], 0);
    CHECK_EQUAL(uses[2], USE_REPORT);
    measure_free(measure);
    json_decref(numbers);
    json_decref(shape.example);
}

TEST(a_cell_has_the_mean_its_range_and_what_is_missing)
{
    static const struct {
        double mean, least, most;
        int count;
        const char *unit, *text;
    } cases[] = {
        {8.456, 8.1, 9.004, 3, "us", "8.46 us (8.10-9.00)"},
        {97.31, 97.30, 97.32, 3, "%", "97.3%"},
        {123456.7, 123456, 123458, 3, NULL, "123457 (123456-123458)"},
        {2, 1, 3, 2, "x", "2x (1-3) [2 of 3]"},
        {-0.0001, -1.5, 1.5, 3, "%", "0.00% (-1.50 to 1.50)"},
        {0, 0, 0, 3, NULL, "0"},
        {0, 0, 0, 0, "us", "no value"},
    };

    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        json_t *numbers =
            json_pack("{sf sf sf si s[nnn]}", "mean", cases[index].mean, "min", cases[index].least,
                      "max", cases[index].most, "count", cases[index].count, "values");
        json_t *cell = cell_of_numbers(numbers, cases[index].unit, 3);

        REQUIRE(cell);
        CHECK_TEXT(json_string_value(cell), cases[index].text);
        json_decref(cell);
        json_decref(numbers);
    }
}
