#include "control/config/units.h"
#include "pipeline/base/random.h"
#include "test/control/config/fixture.h"

typedef bool parser(const char *text, uint64_t *value, struct error *error);
typedef const char *formatter(uint64_t value, char text[UNIT_TEXT_BYTES]);

static uint64_t value_of(parser *parse, const char *text)
{
    struct error error = {.message = ""};
    uint64_t value = 0;

    parse(text, &value, &error);
    CHECK_TEXT(error.message, "");
    return value;
}

static const char *cause(parser *parse, const char *text)
{
    static struct error error;
    uint64_t value;

    return parse(text, &value, &error) ? "accepted" : error.message;
}

TEST(sizes_count_in_1000s_or_1024s)
{
    CHECK_EQUAL(value_of(size_parse, "150KB"), 150000);
    CHECK_EQUAL(value_of(size_parse, "150KiB"), 153600);
    CHECK_EQUAL(value_of(size_parse, "1.5 MB"), 1500000);
    CHECK_EQUAL(value_of(size_parse, "8mib"), 8388608);
    CHECK_EQUAL(value_of(size_parse, "2GIB"), 2147483648);
    CHECK_EQUAL(value_of(size_parse, "146.48KiB"), 149996); /* 149995.52 */
    CHECK_EQUAL(value_of(size_parse, "0"), 0);
}

TEST(other_quantities)
{
    CHECK_EQUAL(value_of(rate_parse, "2.5G"), 2500000000);
    CHECK_EQUAL(value_of(rate_parse, "100m"), 100000000);
    CHECK_EQUAL(value_of(rate_parse, "1.6 Tbit/s"), 1600000000000);
    CHECK_EQUAL(value_of(rate_parse, "400GbE"), 400 * GBPS);
    CHECK_EQUAL(value_of(rate_parse, "25GBPS"), 25 * GBPS);
    CHECK_EQUAL(value_of(duration_parse, "0.6us"), 600000);
    CHECK_EQUAL(value_of(duration_parse, "2\u00b5s"), 2000000);
    CHECK_EQUAL(value_of(duration_parse, "5min"), 300000000000000);
    CHECK_EQUAL(value_of(length_parse, ".5m"), 500);
    CHECK_EQUAL(value_of(length_parse, "1.5km"), 1500000);
    CHECK_EQUAL(value_of(percent_parse, "12.5 %"), 125000);
    CHECK_EQUAL(value_of(integer_parse, "010"), 10);
    CHECK_EQUAL(value_of(integer_parse, "0x40"), 64);
    CHECK_EQUAL(value_of(integer_parse, "18446744073709551615"), UINT64_MAX);
}

TEST(units_may_be_written_out)
{
    CHECK_EQUAL(value_of(size_parse, "150 kilobytes"), 150000);
    CHECK_EQUAL(value_of(size_parse, "150 KBytes"), 150000);
    CHECK_EQUAL(value_of(size_parse, "2 Mebibyte"), 2097152);
    CHECK_EQUAL(value_of(size_parse, "64 bytes"), 64);
    CHECK_EQUAL(value_of(rate_parse, "100 Gigabit"), 100 * GBPS);
    CHECK_EQUAL(value_of(rate_parse, "10gig"), 10 * GBPS);
    CHECK_EQUAL(value_of(rate_parse, "940 Mbits/sec"), 940000000);
    CHECK_EQUAL(value_of(rate_parse, "9 kilobits per second"), 9000);
    CHECK_EQUAL(value_of(duration_parse, "600 nsec"), 600000);
    CHECK_EQUAL(value_of(duration_parse, "3 Milliseconds"), 3000000000);
    CHECK_EQUAL(value_of(duration_parse, "2 minutes"), 120000000000000);
    CHECK_EQUAL(value_of(length_parse, "5 metres"), 5000);
    CHECK_EQUAL(value_of(length_parse, "50cm"), 500);
    CHECK_EQUAL(value_of(length_parse, "2 kilometers"), 2000000);
    CHECK_EQUAL(value_of(percent_parse, "5 percent"), 50000);
    CHECK_CONTAINS(cause(size_parse, "8 megabits"), "Mbit is bits");
    CHECK_CONTAINS(cause(size_parse, "8 millibytes"), "the unit must be");
    CHECK_CONTAINS(cause(size_parse, "8 mega"), "ambiguous");
    CHECK_CONTAINS(cause(rate_parse, "10 gigabytes/sec"), "would be bytes");
    CHECK_CONTAINS(cause(duration_parse, "1 megasecond"), "the unit must be");
    CHECK_CONTAINS(cause(length_parse, "1 mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm"),
                   "the unit must be");
}

TEST(what_is_ambiguous_is_refused_with_the_cause)
{
    CHECK_CONTAINS(cause(size_parse, "8Mb"), "Mb would be bits: write MB");
    CHECK_CONTAINS(cause(size_parse, "8M"), "write MB for 1000s or MiB for 1024s");
    CHECK_CONTAINS(cause(size_parse, "150000"), "needs a unit");
    CHECK_CONTAINS(cause(size_parse, "1,5MB"), "comma in a number is ambiguous");
    CHECK_CONTAINS(cause(size_parse, "150.000B"), "whole numbers only");
    CHECK_CONTAINS(cause(size_parse, "150 000B"), "no separator");
    CHECK_CONTAINS(cause(size_parse, "1.500.000B"), "no separator");
    CHECK_CONTAINS(cause(rate_parse, "100000"), "needs a unit");
    CHECK_CONTAINS(cause(rate_parse, "10GB/s"), "would be bytes");
    CHECK_CONTAINS(cause(rate_parse, "10Gx"), "the unit must be");
    CHECK_CONTAINS(cause(duration_parse, "5m"), "the unit must be");
    CHECK_CONTAINS(cause(percent_parse, "0.5"), "needs a unit");
    CHECK_CONTAINS(cause(integer_parse, "1.000"), "whole number");
}

TEST(nothing_wraps_round)
{
    CHECK_CONTAINS(cause(size_parse, "-1B"), "negative");
    CHECK_CONTAINS(cause(size_parse, "17179869184GiB"), "too large"); /* 2 ^ 64 */
    CHECK_CONTAINS(cause(duration_parse, "18446744073709551615.999999999999h"), "too large");
    CHECK_CONTAINS(cause(integer_parse, "18446744073709551616"), "too large");
    CHECK_CONTAINS(cause(integer_parse, "0x10000000000000000"), "too large");
    CHECK_CONTAINS(cause(percent_parse, "0.00001%"), "round to zero");
}

TEST(formats_are_short)
{
    char text[UNIT_TEXT_BYTES];

    CHECK_TEXT(size_format(1500000, text), "1.5MB");
    CHECK_TEXT(size_format(8 * MIB, text), "8MiB");
    CHECK_TEXT(size_format(1234, text), "1234B");
    CHECK_TEXT(size_format_rounded(1434999, text), "1.43MB");
    CHECK_TEXT(size_format_rounded(999500, text), "1MB");
    CHECK_TEXT(rate_format(12800 * GBPS, text), "12.8T");
    CHECK_TEXT(duration_format(600000, text), "600ns");
    CHECK_TEXT(length_format(500, text), "0.5m");
    CHECK_TEXT(percent_format(125000, text), "12.5%");
}

TEST(formats_parse_back)
{
    static parser *const parsers[] = {size_parse, rate_parse, duration_parse, length_parse,
                                      percent_parse};
    static formatter *const formatters[] = {size_format, rate_format, duration_format,
                                            length_format, percent_format};
    static const uint64_t multiples[] = {1, 10, 1000, 1024, 1000000, MIB, GBPS};
    struct random random = random_make(1, 0);
    char text[UNIT_TEXT_BYTES];

    for (unsigned round = 0; round < 5000; round++) {
        uint64_t value = random_below(&random, 1U << random_below(&random, 32));

        value *= multiples[random_below(&random, 7)];
        CHECK_EQUAL(value_of(parsers[round % 5], formatters[round % 5](value, text)), value);
    }
}
