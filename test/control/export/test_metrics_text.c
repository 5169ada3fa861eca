/* The expected texts follow Prometheus's text format 0.0.4. */
#include <jansson.h>

#include "control/export/metrics_text.h"
#include "test/support/unit.h"

#define LABEL_HEADING "# HELP sluice_x X.\n# TYPE sluice_x gauge\n"

static char text[4096];

static struct metrics_writer begin(void)
{
    FILE *out = fmemopen(text, sizeof(text), "w");

    REQUIRE(out);
    text[0] = '\0';
    return (struct metrics_writer){.out = out, .cell_bytes = 192};
}

static const char *finish(struct metrics_writer *writer)
{
    metrics_clear_rows(writer);
    CHECK(!writer->has_failed);
    REQUIRE(fclose(writer->out) == 0);
    return text;
}

static const char *sample_with_label(const char *value)
{
    static const struct metric_family families[] = {{"x", AS_FLAG, 0, "X."}, {0}};
    struct metrics_writer writer = begin();
    const bool yes = true;

    ADD_ROW(&writer, &yes, "name", value);
    metrics_write_families(&writer, families);
    return finish(&writer) + strlen(LABEL_HEADING);
}

TEST(a_label_escapes_backslash_quote_and_newline_and_nothing_else)
{
    CHECK_TEXT(sample_with_label(""), "sluice_x{name=\"\"} 1\n");
    CHECK_TEXT(sample_with_label("a\"} 2\nb\\"), "sluice_x{name=\"a\\\"} 2\\nb\\\\\"} 1\n");
    CHECK_TEXT(sample_with_label("%s\t#,é"), "sluice_x{name=\"%s\t#,é\"} 1\n");
}

TEST(a_label_that_is_not_utf8_is_mended)
{
    const char *sample = sample_with_label("a\xff\"");
    json_t *valid = json_string(sample);

    CHECK(valid);
    CHECK_CONTAINS(sample, "{name=\"a");
    CHECK_CONTAINS(sample, "\\\"\"} 1\n");
    json_decref(valid);
}

TEST(a_family_has_one_heading_and_its_name_says_its_type)
{
    static const struct metric_family families[] = {
        {"sent_total", AS_U64, 0, "Sent."},
        {"total_bytes", AS_U64, sizeof(uint64_t), "Held."},
        {0}};
    const uint64_t first[] = {UINT64_MAX, 2}, second[] = {3, 4};
    struct metrics_writer writer = begin();

    ADD_ROW(&writer, first, "port", "a", "queue", class_label(15));
    ADD_ROW(&writer, second, NULL);
    metrics_flush(&writer, families);
    metrics_flush(&writer, families); /* with no rows */
    CHECK_TEXT(finish(&writer), "# HELP sluice_sent_total Sent.\n"
                                "# TYPE sluice_sent_total counter\n"
                                "sluice_sent_total{port=\"a\",queue=\"15\"} 18446744073709551615\n"
                                "sluice_sent_total 3\n"
                                "# HELP sluice_total_bytes Held.\n"
                                "# TYPE sluice_total_bytes gauge\n"
                                "sluice_total_bytes{port=\"a\",queue=\"15\"} 2\n"
                                "sluice_total_bytes 4\n");
}

static const char *value_in_form(enum metric_form form, const void *value)
{
    const struct metric_family families[] = {{"x", form, 0, "X."}, {0}};
    struct metrics_writer writer = begin();

    ADD_ROW(&writer, value, NULL);
    metrics_write_families(&writer, families);
    return finish(&writer) + strlen(LABEL_HEADING "sluice_x ");
}

TEST(values_are_in_bytes_and_seconds)
{
    const uint64_t wide = 1500000000;
    const uint32_t narrow = UINT32_MAX;
    amount_t amount = {0};

    amount[CELLS] = 10;
    amount[DESCRIPTORS] = 3;
    CHECK_TEXT(value_in_form(AS_NS, &wide), "1.5\n");
    CHECK_TEXT(value_in_form(AS_PS, &wide), "0.0015\n");
    CHECK_TEXT(value_in_form(AS_BITS, &wide), "187500000\n");
    CHECK_TEXT(value_in_form(AS_WORDS, &wide), "6000000000\n");
    CHECK_TEXT(value_in_form(AS_LONG_BLOCKS, &wide), "96000000000\n");
    CHECK_TEXT(value_in_form(AS_BLOCKS, &narrow), "274877906880\n");
    CHECK_TEXT(value_in_form(AS_CELLS, &amount), "1920\n");
    CHECK_TEXT(value_in_form(AS_DESCRIPTORS, &amount), "3\n");
}

TEST(a_bucket_counts_all_up_to_and_with_its_limit)
{
    static const uint64_t values[] = {1, 256, 257, 512, 513, 1024, 1025};
    static struct histogram histogram;
    struct metrics_writer writer = begin();

    for (size_t index = 0; index < sizeof(values) / sizeof(*values); index++)
        histogram_add(&histogram, values[index]);
    ADD_ROW(&writer, &histogram, "vl", "1");
    metrics_write_histogram(&writer, &(struct metric_family){"h", AS_U64, 0, "H."}, 8, 10);
    CHECK_TEXT(finish(&writer), "# HELP sluice_h H.\n# TYPE sluice_h histogram\n"
                                "sluice_h_bucket{vl=\"1\",le=\"256\"} 2\n"
                                "sluice_h_bucket{vl=\"1\",le=\"512\"} 4\n"
                                "sluice_h_bucket{vl=\"1\",le=\"1024\"} 6\n"
                                "sluice_h_bucket{vl=\"1\",le=\"+Inf\"} 7\n"
                                "sluice_h_sum{vl=\"1\"} 3588\n"
                                "sluice_h_count{vl=\"1\"} 7\n");
}
