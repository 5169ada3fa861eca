/* Reads the inputs ahead of the run, for what filters, loops and alignment need to know. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "control/config/text.h"
#include "control/config/units.h"
#include "pipeline/packet/formats.h"
#include "tools/sim/files.h"
#include "tools/sim/gate/difference.h"
#include "tools/sim/replay/inputs.h"

/* Of one file. Unless it is read to its end, only `first_ns` is known. */
struct survey {
    bool is_done;
    uint64_t frames;
    uint64_t first_ns;
    uint64_t span_ns;
};

/* The inputs that have one file, whether by one --in or by several. */
struct audience {
    struct input **inputs;
    size_t count;
    uint64_t unmatched;
    uint64_t doubled;
    char *first_unmatched; /* described */
};

static enum capture_kind kind_of(const struct inputs *inputs)
{
    return is_infiniband(&inputs->params->global) ? CAPTURE_INFINIBAND : CAPTURE_ETHERNET;
}

static const struct frame_filter *filter_of(const struct input *input)
{
    return input->talker_filter ? input->talker_filter : input->options->filter;
}

static bool accepts(const struct frame_filter *filter, const struct capture_frame *frame)
{
    return frame_filter_accepts(filter, frame->data, frame->stored_bytes, frame->frame_bytes);
}

/* A port with no filter takes what its siblings leave, unless the file had no talker left for it.
 */
static bool takes(const void *context, const struct capture_frame *frame)
{
    const struct input *input = context;

    if (filter_of(input))
        return accepts(filter_of(input), frame);
    for (size_t index = 0; index < input->sibling_count; index++) {
        const struct input *sibling = &input->first_sibling[index];

        if (sibling != input && (!sibling->options->filter || accepts(filter_of(sibling), frame)))
            return false;
    }
    return true;
}

static bool split_by_talker(const struct inputs *inputs, struct input *first, struct error *error)
{
    size_t count = first->sibling_count;

    if (count < 2)
        return true;
    for (size_t index = 0; index < count; index++)
        if (first[index].options->filter)
            return true;

    char(*filters)[TALKER_FILTER_BYTES] = calloc(count, sizeof(*filters));
    bool is_split = filters ? talkers_find(first->played, kind_of(inputs), filters, &count, error)
                            : FAIL_NO_MEMORY(error);

    for (size_t index = 0; is_split && index < count; index++) {
        memcpy(first[index].talker, filters[index], TALKER_FILTER_BYTES);
        first[index].talker_filter =
            frame_filter_compile(filters[index], kind_of(inputs) == CAPTURE_INFINIBAND, error);
        is_split = first[index].talker_filter != NULL;
    }
    free(filters);
    return is_split;
}

static char *describe(const struct capture_frame *frame, uint64_t number, enum capture_kind kind)
{
    char *text = NULL;
    size_t bytes;
    FILE *out = open_memstream(&text, &bytes);

    if (!out)
        return NULL;
    fprintf(out, "packet %" PRIu64 " (", number);
    frame_describe(frame, kind, out);
    fputc(')', out);
    if (kind == CAPTURE_ETHERNET && frame->stored_bytes >= ETHERNET_HEADER_BYTES &&
        load_be16(frame->data + ETHERNET_TYPE_AT) == TYPE_8021Q)
        fputs("; a filter sees into a tagged frame only after 'vlan and'", out);
    if (fclose(out) == 0)
        return text;
    free(text);
    return NULL;
}

static void offer(struct audience *audience, const struct capture_frame *frame, uint64_t number,
                  enum capture_kind kind)
{
    size_t takers = 0;
    size_t filters = 0;

    for (size_t index = 0; index < audience->count; index++) {
        struct input *input = audience->inputs[index];
        bool is_taken = takes(input, frame);

        input->taken_frames += is_taken;
        takers += is_taken;
        filters += is_taken && input_is_filtered(input);
    }
    audience->doubled += filters > 1;
    if (!takers && !audience->unmatched++)
        audience->first_unmatched = describe(frame, number, kind);
}

static bool read_file(struct audience *audience, enum capture_kind kind, struct survey *survey,
                      struct error *error)
{
    const struct replay_input *played = audience->inputs[0]->played;
    struct capture_reader *reader =
        capture_reader_open_cleaned(played->source, kind, played->cleanup, error);
    bool is_read = reader != NULL;
    bool needs_all = false;

    for (size_t index = 0; index < audience->count; index++)
        needs_all |= input_is_filtered(audience->inputs[index]) ||
                     audience->inputs[index]->options->loops > 1;
    for (; is_read && !reader->ended; is_read = capture_reader_advance(reader, error)) {
        if (!survey->frames++)
            survey->first_ns = reader->frame.time_ns;
        if (reader->frame.time_ns > survey->first_ns + survey->span_ns)
            survey->span_ns = reader->frame.time_ns - survey->first_ns;
        offer(audience, &reader->frame, capture_reader_number(reader), kind);
        if (!needs_all)
            break;
    }
    capture_reader_close(reader);
    return is_read;
}

static void warn(const struct audience *audience, uint64_t frames)
{
    const char *name = source_name(audience->inputs[0]->played->source);

    if (audience->unmatched)
        fprintf(stderr,
                "swctl: warning: %s: no port takes %" PRIu64 " of its %" PRIu64
                " packets; the first is %s\n",
                name, audience->unmatched, frames,
                audience->first_unmatched ? audience->first_unmatched : "unknown");
    if (audience->doubled)
        fprintf(stderr,
                "swctl: warning: %s: more than one filter takes %" PRIu64 " of its %" PRIu64
                " packets, which enter by each of those ports\n",
                name, audience->doubled, frames);
}

static bool survey_file(struct inputs *inputs, size_t first, struct survey *surveys,
                        struct error *error)
{
    const struct stat *status = source_status(inputs->played[first].source);
    struct audience audience = {.inputs = calloc(inputs->count, sizeof(struct input *))};
    struct survey survey = {.is_done = true};

    if (!audience.inputs)
        return FAIL_NO_MEMORY(error);
    audience.inputs[audience.count++] = &inputs->items[first];
    for (size_t index = first + 1; index < inputs->count; index++)
        if (file_is_same(status, source_status(inputs->played[index].source)))
            audience.inputs[audience.count++] = &inputs->items[index];

    bool is_read = read_file(&audience, kind_of(inputs), &survey, error);

    if (is_read)
        warn(&audience, survey.frames);
    for (size_t index = 0; index < audience.count; index++)
        surveys[audience.inputs[index] - inputs->items] = survey;
    inputs->unmatched_frames += audience.unmatched;
    inputs->doubled_frames += audience.doubled;
    free(audience.first_unmatched);
    free(audience.inputs);
    return is_read;
}

/* The next loop starts one mean gap after the last frame, so even spacing stays even. */
static bool set_period(struct retiming *timing, const struct input_options *options,
                       const struct survey *survey, struct error *error)
{
    char span[UNIT_TEXT_BYTES];

    timing->period_ns = options->period_ns ? options->period_ns : survey->span_ns;
    if (!options->period_ns && survey->frames > 1) {
        timing->spare_ns = survey->span_ns;
        timing->spare_divisor = survey->frames - 1;
    }
    if (options->period_ns && options->loops == 1)
        return REFUSE(error, "--loop-period needs --loop");
    return timing->period_ns >= survey->span_ns ||
           REFUSE(error, "it lasts %s, which is longer than the --loop-period",
                  duration_format(survey->span_ns * PS_PER_NS, span));
}

/* The gaps between files change with the speed that is given for all. */
static bool set_timing(const struct inputs *inputs, struct input *input,
                       const struct survey *survey, uint64_t origin_ns, struct error *error)
{
    const struct input_options *all = &inputs->options[inputs->params->port_count];
    const struct input_options *own = input->options;
    struct retiming *timing = &input->treatment.timing;
    const struct retiming common = {.start_ns = origin_ns,
                                    .speed_numerator = all->speed_numerator,
                                    .speed_denominator = all->speed_denominator};
    uint64_t time_ns;

    *timing = (struct retiming){.first_ns = survey->first_ns,
                                .loops = own->loops,
                                .speed_numerator = own->speed_numerator,
                                .speed_denominator = own->speed_denominator};
    if (!set_period(timing, own, survey, error))
        return false;

    bool fits =
        retiming_time(&common, 0, inputs->aligns ? 0 : survey->first_ns - origin_ns, &time_ns);

    if (fits && (int64_t)time_ns + own->offset_ns < 0)
        return REFUSE(error, "the --offset puts it before 1970; delay the other inputs instead");
    timing->start_ns = time_ns + (uint64_t)own->offset_ns;
    return (fits && retiming_time(timing, own->loops - 1, survey->span_ns, &time_ns)) ||
           REFUSE(error, "it would be sent after February 2106, and pcap can hold no later time");
}

static bool retime(struct inputs *inputs, const struct survey *surveys, struct error *error)
{
    uint64_t origin_ns = UINT64_MAX;

    for (size_t index = 0; index < inputs->count; index++)
        if (surveys[index].frames && surveys[index].first_ns < origin_ns)
            origin_ns = surveys[index].first_ns;
    for (size_t index = 0; index < inputs->count; index++) {
        if (!surveys[index].frames ||
            set_timing(inputs, &inputs->items[index], &surveys[index], origin_ns, error))
            continue;
        error_prepend(error, "%s: ", source_name(inputs->played[index].source));
        return false;
    }
    return true;
}

static bool survey_all(struct inputs *inputs, bool is_retimed, const char *scratch_folder,
                       struct survey *surveys, struct error *error)
{
    bool has_frames = false;

    for (struct input *input = inputs->items; input < inputs->items + inputs->count; input++)
        if ((is_retimed || input_is_filtered(input)) &&
            (!source_keep(input->played->source, scratch_folder, error) ||
             (input == input->first_sibling && !split_by_talker(inputs, input, error))))
            return false;
    for (size_t index = 0; index < inputs->count; index++) {
        bool needs_survey = is_retimed || !source_is_stream(inputs->played[index].source) ||
                            input_is_filtered(&inputs->items[index]);

        if (needs_survey && !surveys[index].is_done && !survey_file(inputs, index, surveys, error))
            return false;
        has_frames |= !needs_survey || inputs->items[index].taken_frames;
    }
    if (!has_frames && inputs->unmatched_frames)
        return REFUSE(error, "no filter takes any packet, so there is nothing to replay");
    return !is_retimed || retime(inputs, surveys, error);
}

bool inputs_survey(struct inputs *inputs, const char *scratch_folder, struct error *error)
{
    bool is_retimed = inputs->aligns;
    bool is_filtered = false;

    for (struct input *input = inputs->items; input < inputs->items + inputs->count; input++) {
        uint16_t port = input->played->port;

        is_retimed |= input->options->is_retimed;
        is_filtered |= input_is_filtered(input);
        input->treatment = (struct treatment){
            .takes = input_is_filtered(input) ? takes : NULL,
            .context = input,
            .readdresses = input->options->goes_to_router,
            .router = inputs->params->global.mac,
            .host = {{0x02, 0x00, 0x00, 0xff, (uint8_t)(port >> 8), (uint8_t)port}},
        };
    }
    for (struct input *input = inputs->items; input < inputs->items + inputs->count; input++)
        if (is_retimed || input->treatment.takes || input->treatment.readdresses)
            input->played->treatment = &input->treatment;
    if (!is_retimed && !is_filtered)
        return true;

    struct survey *surveys = calloc(inputs->count, sizeof(*surveys));
    bool is_surveyed = surveys ? survey_all(inputs, is_retimed, scratch_folder, surveys, error)
                               : FAIL_NO_MEMORY(error);

    free(surveys);
    return is_surveyed;
}
