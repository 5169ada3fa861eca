#include "tools/sim/report/report.h"

#include <stdlib.h>
#include <string.h>

#include "tools/sim/files.h"
#include "tools/sim/report/checks.h"
#include "tools/sim/report/csv.h"
#include "tools/sim/report/page_file.h"
#include "tools/sim/report/story.h"

#define WORDS_TO_LIST 12 /* of one option */
#define SENDERS_TO_TELL 3

static bool print_series(const void *recording, FILE *out, struct error *error)
{
    (void)error;
    csv_write(recording, out);
    return true;
}

bool report_write_series(const struct recording *recording, const char *folder, struct error *error)
{
    return file_write_new(folder, SERIES_FILE_NAME, print_series, recording, error);
}

static void tell_figures(const struct story *story, const struct replay_result *result)
{
    const struct packet_totals *totals = &story->snapshot->totals;
    const struct ranking deepest = story_rank(story, MEASURE_QUEUE_PEAK, 1);
    uint64_t marks = story_sum(story, MEASURE_MARKS);
    uint32_t slowdown = slowdown_of(&story->params->global);

    page_add_figure(story->page, "Virtual time", TIME(result->end_ns - result->start_ns),
                    slowdown > 1 ? WORDS("slowed %u times", slowdown) : "");
    page_add_figure(story->page, "Packets received", COUNT(totals->received),
                    SIZE(story_sum(story, MEASURE_RECEIVED_BYTES)));
    page_add_figure(story->page, "Sent", COUNT(totals->sent),
                    totals->generated ? WORDS("%s made here", COUNT(totals->generated)) : "");
    page_add_figure(story->page, "Dropped", COUNT(totals->dropped),
                    SHARE(totals->dropped, story_traffic(story)));
    page_add_figure(story->page, story->is_infiniband ? "Marked with FECN" : "Marked with ECN",
                    COUNT(marks), SHARE(marks, story_sum(story, MEASURE_SENT_PACKETS)));
    if (deepest.count)
        page_add_figure(story->page, "Deepest queue", SIZE((uint64_t)deepest.of[0].score),
                        story_queue_name(story, deepest.of[0].subject).text);
}

static void tell_senders(const struct story *story, const struct sender_result *senders)
{
    struct ranking stuck = {.most = SENDERS_TO_TELL}, waiting = {.most = 1};
    uint64_t unsent = 0;

    for (uint32_t port = 0; senders && port < story->params->port_count; port++) {
        ranking_offer(&stuck, port, (double)senders[port].unsent_packets);
        ranking_offer(&waiting, port, (double)senders[port].credit_wait_ns);
        unsent += senders[port].unsent_packets;
    }
    if (waiting.count) {
        html(page_begin_finding(story->page, GRAVITY_NOTE, "Senders waited for credit"),
             "<p>The one on <b>%s</b> waited for %s in all%s.</p>\n",
             story->params->ports[waiting.of[0].subject].name, TIME(waiting.of[0].score),
             waiting.offered > 1 ? WORDS(", the longest of %s that did", COUNT(waiting.offered))
                                 : "");
        page_end_finding(story->page, NULL, NULL);
    }
    if (!unsent)
        return;

    FILE *out =
        page_begin_finding(story->page, GRAVITY_ERROR,
                           WORDS("Senders never got credit for %s", THINGS(unsent, "packet")));

    html(out, "<ul>");
    FOR_EACH_RANKED (port, &stuck) {
        html(out, "<li>%s on <b>%s</b>.</li>\n", COUNT(senders[port->subject].unsent_packets),
             story->params->ports[port->subject].name);
        unsent -= senders[port->subject].unsent_packets;
    }
    if (unsent)
        html(out, "<li>%s elsewhere.</li>", COUNT(unsent));
    html(out, "</ul>\n");
    page_end_finding(story->page, "Find the egress lane that holds their buffer and never drains",
                     NULL);
}

static void tell_program(struct page *page, const json_t *program)
{
    uint64_t count = (uint64_t)json_integer_value(json_object_get(program, "bad_indexes"));

    if (!count)
        return;
    html(page_begin_finding(
             page, GRAVITY_WARNING,
             WORDS("The P4 program indexed an array past its end %s", THINGS(count, "time"))),
         "<p>Such a register, counter or meter reads 0, and nothing is written to it.</p>\n");
    page_end_finding(page, "Bound the index, or make the array larger", NULL);
}

static void list_words(FILE *out, const char *label, const char *const *words, size_t count,
                       bool are_inputs)
{
    if (!count)
        return;
    html(out, "<tr><th class=\"text\">%s</th><td class=\"prose\">", label);
    for (size_t index = 0; index < count && index < WORDS_TO_LIST; index++) {
        const char *word = words[index];
        int port_bytes = (int)strcspn(word, "=");

        if (are_inputs)
            html(out, "<div>%s ← <code>%s</code></div>", WORDS("%.*s", port_bytes, word),
                 base_name(word + port_bytes + 1));
        else
            html(out, "<div><code>%s</code></div>", word);
    }
    if (count > WORDS_TO_LIST)
        html(out, "and %s more", COUNT(count - WORDS_TO_LIST));
    html(out, "</td></tr>\n");
}

static void list_input_options(FILE *out, const struct replay_arguments *arguments)
{
    if (!arguments->input_word_count && !arguments->aligns)
        return;
    html(out, "<tr><th class=\"text\">Played with</th><td class=\"prose\">");
    if (arguments->aligns)
        html(out, "<div><code>--align</code></div>");
    for (size_t index = 0; index < arguments->input_word_count; index++)
        html(out, "<div><code>--%s %s</code></div>",
             input_option_name(arguments->input_words[index].option),
             arguments->input_words[index].value);
    html(out, "</td></tr>\n");
}

static void tell_run(const struct story *story, const struct replay_arguments *arguments)
{
    const struct history *history = &story->recording->history;
    const char *config = base_name(arguments->config_path);
    FILE *out = page_begin_section(story->page, "run", "The run");

    html(out, "<table>\n");
    list_words(out, "Configuration", &config, 1, false);
    list_words(out, "Changed by", arguments->settings, arguments->setting_count, false);
    list_words(out, "Captures", arguments->inputs, arguments->input_count, true);
    list_input_options(out, arguments);
    list_words(out, "Injected", arguments->faults, arguments->fault_count, false);
    html(out,
         "<tr><th class=\"text\">Senders</th><td class=\"prose\">%s flow control</td></tr>\n"
         "<tr><th class=\"text\">Series</th><td class=\"prose\">In %s, in steps of %s%s. "
         "Peaks and totals are exact.</td></tr>\n</table>\n",
         arguments->obeys_flow_control ? "Obey" : "Ignore", SERIES_FILE_NAME,
         TIME(history->step_ns),
         history->calm_step_ns > history->step_ns
             ? WORDS(", or up to %s without congestion", TIME(history->calm_step_ns))
             : "");
    page_end_section(story->page);
}

static void tell(const struct story *story, const struct report_source *source)
{
    tell_figures(story, source->result);
    tell_failed_checks(story->page, source->verdicts, source->verdict_count);
    tell_findings(story);
    tell_senders(story, source->result->senders);
    tell_program(story->page, source->result->program);

    tell_queues(story);
    tell_drops(story);
    tell_pauses(story);
    tell_marks(story);
    tell_ingress(story);
    tell_paths(story);
    tell_traffic(story);
    tell_latency(story);
    tell_flows(story);
    tell_checks(story->page, source->verdicts, source->verdict_count);
    tell_run(story, source->arguments);
}

bool report_write_page(const struct report_source *source, struct error *error)
{
    const struct switch_params *params = source->recording->params;
    size_t passed = verdicts_count(source->verdicts, source->verdict_count, OUTCOME_PASSED);
    struct axis axis;
    const struct story story = {
        .page = page_create(error),
        .params = params,
        .recording = source->recording,
        .snapshot = source->result->snapshot,
        .axis = &axis,
        .is_infiniband = is_infiniband(&params->global),
    };

    if (!story.page)
        return false;
    axis_lay_out(&axis, &source->recording->history);
    tell(&story, source);

    bool written = page_file_write(
        source->arguments->report_path, story.page,
        &(struct page_heading){
            .title = WORDS("Replay of %s", base_name(source->arguments->config_path)),
            .subtitle = WORDS("%s, an %s switch with %s", params->global.name,
                              story.is_infiniband ? "InfiniBand" : "Ethernet",
                              THINGS(params->port_count, "port")),
            .all_well = WORDS("No packet was dropped or left behind, and no port was held for "
                              "long.%s",
                              passed ? WORDS(" %s passed.", THINGS(passed, "check")) : ""),
        },
        error);

    page_free(story.page);
    return written;
}
