#include "tools/sim/report/csv.h"

#include "tools/sim/report/story.h"

/* A header starts with one of these, never with a user's text, so none is a formula. */
static const struct {
    const char *ethernet;
    const char *infiniband;
} measure_names[MEASURE_COUNT] = {
    [MEASURE_QUEUE_PEAK] = {"queue_peak_bytes", "queue_peak_bytes"},
    [MEASURE_QUEUE_LIMIT] = {"queue_limit_bytes"},
    [MEASURE_GROUP_PEAK] = {"group_peak_bytes", "buffer_peak_bytes"},
    [MEASURE_GROUP_LIMIT] = {"group_limit_bytes"},
    [MEASURE_HEADROOM_PEAK] = {"headroom_peak_bytes"},
    [MEASURE_SENT_BYTES] = {"sent_bytes", "sent_bytes"},
    [MEASURE_SENT_PACKETS] = {"sent_packets", "sent_packets"},
    [MEASURE_MARKS] = {"marked_packets", "marked_packets"},
    [MEASURE_HOLDING_NS] = {"pausing_ns"},
    [MEASURE_HELD_NS] = {"paused_ns", "starved_ns"},
    [MEASURE_RECEIVED_BYTES] = {"received_bytes", "received_bytes"},
    [MEASURE_POOL_PEAK] = {"pool_peak_bytes"},
    [MEASURE_PATH_BYTES] = {"ecmp_bytes"},
    [MEASURE_DROPS] = {"dropped_packets", "dropped_packets"},
};

static struct words path_name(const struct switch_params *params, uint32_t path)
{
    char via[IP_TEXT_BYTES];
    uint32_t ecmp = 0;

    while (path - params->ecmps[ecmp].first_path >= params->ecmps[ecmp].path_count)
        ecmp++;
    return words_of("%s via %s", ecmp_name(params, ecmp).text,
                    ip_format(&params->paths[path].via, via));
}

static struct words subject_name(const struct recording *recording, unsigned measure,
                                 uint32_t subject)
{
    const struct switch_params *params = recording->params;

    switch (measure) {
    case MEASURE_POOL_PEAK:
        return words_of("%s", params->global.pools[subject].name);
    case MEASURE_PATH_BYTES:
        return path_name(params, subject);
    case MEASURE_DROPS:
        return words_of("%s", incidents_cause_name(&recording->incidents, subject));
    case MEASURE_RECEIVED_BYTES:
        return words_of("%s", params->ports[subject_port(subject)].name);
    default:
        return words_of("%s %u", params->ports[subject_port(subject)].name,
                        subject_number(subject));
    }
}

/* Where spreadsheets split cells at semicolons, quotes would not keep what follows one as text. */
static void write_header(FILE *out, const char *measure, const char *subject)
{
    fprintf(out, ",\"%s ", measure);
    for (size_t length; *subject; subject += length ? length : 1) {
        length = printable_bytes(subject);
        if (*subject == '"')
            fputs("\"\"", out);
        else if (length && *subject != ';')
            fprintf(out, "%.*s", (int)length, subject);
        else
            fputs(REPLACEMENT_CHARACTER, out);
    }
    fputc('"', out);
}

static void write_row(const struct recording *recording, size_t index, FILE *out)
{
    const struct slice *slice = &recording->history.slices[index];

    fprintf(out, "%" PRIu64 ",%" PRIu64, slice->start_ns, slice->end_ns);
    for (unsigned measure = 0; measure < MEASURE_COUNT; measure++)
        for (uint32_t subject = 0; subject < recording->subject_counts[measure]; subject++) {
            const struct series *series = recording->series[measure][subject];

            if (series && series->values[index] == NO_VALUE)
                fputc(',', out);
            else if (series)
                fprintf(out, ",%" PRIu64, series->values[index]);
        }
    fputc('\n', out);
}

void csv_write(const struct recording *recording, FILE *out)
{
    bool infiniband = is_infiniband(&recording->params->global);

    fputs("start_ns,end_ns", out);
    for (unsigned measure = 0; measure < MEASURE_COUNT; measure++)
        for (uint32_t subject = 0; subject < recording->subject_counts[measure]; subject++)
            if (recording->series[measure][subject])
                write_header(out,
                             infiniband ? measure_names[measure].infiniband
                                        : measure_names[measure].ethernet,
                             subject_name(recording, measure, subject).text);
    fputc('\n', out);
    for (size_t index = 0; index < recording->history.count; index++)
        write_row(recording, index, out);
}
