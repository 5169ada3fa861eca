#include "control/export/metrics_text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "control/view/build.h"

#define PREFIX "sluice_"
#define COUNTER_SUFFIX "_total"

const char *class_label(unsigned number)
{
    static const char *const labels[LANE_COUNT] = {"0", "1", "2",  "3",  "4",  "5",  "6",  "7",
                                                   "8", "9", "10", "11", "12", "13", "14", "15"};

    return labels[number % LANE_COUNT];
}

/* One value that is not UTF-8 would fail the whole scrape, so it is mended as in JSON. */
static bool write_label(const char *name, const char *value, FILE *out)
{
    json_t *text = build_text(value);

    if (!text)
        return false;
    fprintf(out, "%s=\"", name);
    for (const char *next = json_string_value(text); *next; next++) {
        if (*next == '\\' || *next == '"' || *next == '\n')
            fputc('\\', out);
        fputc(*next == '\n' ? 'n' : *next, out);
    }
    fputc('"', out);
    json_decref(text);
    return true;
}

static char *labels_text(const char *const *labels)
{
    char *text = NULL;
    size_t bytes;
    FILE *out = open_memstream(&text, &bytes);
    bool written = out != NULL;

    for (size_t next = 0; written && labels[next]; next += 2) {
        if (next)
            fputc(',', out);
        written = write_label(labels[next], labels[next + 1], out);
    }
    if (out && fclose(out) == 0 && written)
        return text;
    free(text);
    return NULL;
}

void metrics_add_row(struct metrics_writer *writer, const void *values, const char *const *labels)
{
    if (writer->row_count == writer->row_room) {
        size_t room = 2 * writer->row_room + 1;
        struct metric_row *rows = reallocarray(writer->rows, room, sizeof(*rows));

        if (!rows) {
            writer->has_failed = true;
            return;
        }
        writer->rows = rows;
        writer->row_room = room;
    }

    char *text = labels_text(labels);

    if (text)
        writer->rows[writer->row_count++] = (struct metric_row){text, values};
    writer->has_failed |= !text;
}

void metrics_clear_rows(struct metrics_writer *writer)
{
    for (size_t index = 0; index < writer->row_count; index++)
        free(writer->rows[index].labels);
    free(writer->rows);
    writer->rows = NULL;
    writer->row_count = writer->row_room = 0;
}

static uint64_t value_at(const struct metrics_writer *writer, enum metric_form form, const void *at)
{
    switch (form) {
    case AS_U32:
        return *(const uint32_t *)at;
    case AS_FLAG:
        return *(const bool *)at;
    case AS_BITS:
        return *(const uint64_t *)at / 8;
    case AS_WORDS:
        return *(const uint64_t *)at * 4;
    case AS_BLOCKS:
        return (uint64_t)BLOCK_BYTES * *(const uint32_t *)at;
    case AS_LONG_BLOCKS:
        return *(const uint64_t *)at * BLOCK_BYTES;
    case AS_CELLS:
        return (uint64_t)(*(const amount_t *)at)[CELLS] * writer->cell_bytes;
    case AS_DESCRIPTORS:
        return (uint64_t)(*(const amount_t *)at)[DESCRIPTORS];
    default:
        return *(const uint64_t *)at;
    }
}

/* Fifteen digits are exact for every bucket's limit, whose text is part of its series' name. */
static void write_number(enum metric_form form, unsigned __int128 value, FILE *out)
{
    if (form == AS_NS || form == AS_PS)
        fprintf(out, "%.15g", (double)value / (form == AS_NS ? 1e9 : 1e12));
    else if (value > UINT64_MAX)
        fprintf(out, "%.0f", (double)value);
    else
        fprintf(out, "%" PRIu64, (uint64_t)value);
}

static void write_heading(const struct metric_family *family, const char *type, FILE *out)
{
    fprintf(out, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", family->name, family->help,
            family->name, type);
}

static void write_sample(const char *name, const char *suffix, const char *labels,
                         enum metric_form form, unsigned __int128 value, FILE *out)
{
    fprintf(out, *labels ? PREFIX "%s%s{%s} " : PREFIX "%s%s%s ", name, suffix, labels);
    write_number(form, value, out);
    fputc('\n', out);
}

static bool is_counter(const char *name)
{
    const char *last_word = strrchr(name, '_');

    return last_word && strcmp(last_word, COUNTER_SUFFIX) == 0;
}

void metrics_write_families(struct metrics_writer *writer, const struct metric_family *families)
{
    for (const struct metric_family *each = families; writer->row_count && each->name; each++) {
        write_heading(each, is_counter(each->name) ? "counter" : "gauge", writer->out);
        for (size_t index = 0; index < writer->row_count; index++) {
            const struct metric_row *row = &writer->rows[index];

            write_sample(each->name, "", row->labels, each->form,
                         value_at(writer, each->form, (const char *)row->values + each->offset),
                         writer->out);
        }
    }
}

void metrics_flush(struct metrics_writer *writer, const struct metric_family *families)
{
    metrics_write_families(writer, families);
    metrics_clear_rows(writer);
}

void metrics_write_histogram(struct metrics_writer *writer, const struct metric_family *family,
                             unsigned first_log2, unsigned last_log2)
{
    FILE *out = writer->out;

    if (writer->row_count)
        write_heading(family, "histogram", out);
    for (size_t index = 0; index < writer->row_count; index++) {
        const struct metric_row *row = &writer->rows[index];
        const struct histogram *histogram =
            (const void *)((const char *)row->values + family->offset);
        uint64_t total = histogram_count(histogram), below = 0;
        unsigned bucket = 0;

        for (unsigned power = first_log2; power <= last_log2; power++) {
            uint64_t limit = UINT64_C(1) << power;

            while (bucket + 1 < HISTOGRAM_BUCKETS && histogram_bucket_limit(bucket) <= limit)
                below += histogram->buckets[bucket++];
            fprintf(out, PREFIX "%s_bucket{%s,le=\"", family->name, row->labels);
            write_number(family->form, limit, out);
            fprintf(out, "\"} %" PRIu64 "\n", below);
        }
        fprintf(out, PREFIX "%s_bucket{%s,le=\"+Inf\"} %" PRIu64 "\n", family->name, row->labels,
                total);
        write_sample(family->name, "_sum", row->labels, family->form, histogram->sum, out);
        write_sample(family->name, "_count", row->labels, AS_U64, total, out);
    }
}
