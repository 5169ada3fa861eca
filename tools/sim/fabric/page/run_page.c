#include "tools/sim/fabric/page/run_page.h"

#include <math.h>
#include <stdlib.h>

#include "tools/sim/fabric/page/tale.h"
#include "tools/sim/report/checks.h"
#include "tools/sim/report/page_file.h"

#define SETTINGS_TO_LIST 24
#define MOSTLY_IDLE_PERCENT 50

static void mark_link(const struct topology *topology, uint8_t *marks, uint32_t end, uint8_t mark)
{
    marks[end] |= mark;
    marks[topology->ends[end].peer] |= mark;
}

static bool mark_links(const struct tale *tale, uint8_t *marks, struct error *error)
{
    const struct fabric_spec *spec = tale->simulation->spec;
    const struct network_outcome *outcome = &tale->simulation->outcome;
    const struct topology *topology = tale->topology;

    for (const struct event_spec *event = spec->events; event < spec->events + tale->event_count;
         event++) {
        uint32_t count;
        uint32_t *ends = topology_choose_links(topology, &event->links, spec->seed, &count, error);

        if (!ends)
            return false;
        for (uint32_t index = 0; index < count && event->action != EVENT_UP; index++)
            mark_link(topology, marks, ends[index], MARK_CHANGED);
        free(ends);
    }
    for (uint32_t end = 0; end < topology->end_count; end++)
        marks[end] = topology->ends[end].up ? marks[end] : MARK_DOWN;
    for (uint32_t step = 0; step < outcome->cycle_length; step++)
        mark_link(topology, marks, outcome->cycle[step].end, MARK_DEADLOCKED);
    return true;
}

static double most_percent_of(const struct simulation *simulation)
{
    double most = 0;

    for (uint32_t end = 0; end < simulation->topology->end_count; end++)
        most = fmax(most, end_utilisation_percent(simulation, end));
    return most;
}

static void tell_figures(const struct tale *tale)
{
    const struct simulation *simulation = tale->simulation;
    const struct network_outcome *outcome = &simulation->outcome;
    struct ranking deepest = {.most = 1};
    uint64_t bytes = 0, marked = 0, pauses = 0;

    for (uint32_t job = 0; job < simulation->spec->job_count; job++)
        bytes += simulation->job_results[job].bytes;
    for (uint32_t end = 0; end < tale->topology->end_count; end++) {
        marked += simulation->ends[end].ecn_marked;
        pauses += simulation->ends[end].pfc_sent;
        ranking_offer(&deepest, end, (double)simulation->ends[end].peak_queue_bytes);
    }
    page_add_figure(tale->page, "Virtual time", TIME(tale->run_ns),
                    WORDS("seed %" PRIu64, simulation->spec->seed));
    page_add_figure(tale->page, "Delivered", SIZE(bytes),
                    WORDS("%s sent", THINGS(outcome->sent_packets, "packet")));
    page_add_figure(tale->page, "Dropped", COUNT(outcome->dropped_packets),
                    SHARE(outcome->dropped_packets, outcome->sent_packets));
    page_add_figure(tale->page, tale->is_infiniband ? "Marked with FECN" : "Marked with ECN",
                    COUNT(marked), "");
    if (!tale->is_infiniband)
        page_add_figure(tale->page, "Pause frames", COUNT(pauses), "");
    if (deepest.count)
        page_add_figure(tale->page, "Deepest queue", SIZE((uint64_t)deepest.of[0].score),
                        tale_link_name(tale, deepest.of[0].subject).text);
}

static void tell_settings(const struct tale *tale, const struct run_arguments *arguments)
{
    if (!arguments->setting_count)
        return;

    FILE *out = page_begin_section(tale->page, "run", "Changes to the file");

    for (size_t index = 0; index < arguments->setting_count && index < SETTINGS_TO_LIST; index++)
        html(out, "<p><code>%s</code></p>\n", arguments->settings[index]);
    if (arguments->setting_count > SETTINGS_TO_LIST)
        html(out, "<p>and %s more</p>\n", COUNT(arguments->setting_count - SETTINGS_TO_LIST));
    page_end_section(tale->page);
}

static bool tell(const struct tale *tale, const struct run_arguments *arguments,
                 const struct gate *gate, struct error *error)
{
    tell_figures(tale);
    tell_endings(tale);
    /* The verdict after the expectations' is of an unfinished job, which has been told. */
    tell_failed_checks(tale->page, gate->verdicts, gate->expectations.count);
    tell_congestion(tale);
    if (!tell_topology(tale, error) || !tell_links(tale, error) || !tell_jobs(tale, error))
        return false;
    tell_throughput(tale);
    tell_events(tale);
    tell_checks(tale->page, gate->verdicts, gate->expectations.count);
    tell_settings(tale, arguments);
    return true;
}

static struct words subtitle_of(const struct tale *tale)
{
    static const char *const kinds[] = {
        [TOPOLOGY_LEAF_SPINE] = "Leaf and spine",
        [TOPOLOGY_FAT_TREE] = "Fat tree",
        [TOPOLOGY_RAIL] = "Rails",
        [TOPOLOGY_DRAGONFLY_PLUS] = "Dragonfly+",
        [TOPOLOGY_GRAPH] = "A graph",
        [TOPOLOGY_SITE] = "A site",
    };
    const struct topology *topology = tale->topology;
    uint32_t switches = topology->node_count - topology->host_count;

    return words_of(
        "%s, on %s: %s, %s switch%s and %s%s", kinds[tale->simulation->spec->topology.kind],
        tale->is_infiniband ? "InfiniBand" : "Ethernet", THINGS(topology->host_count, "host"),
        COUNT(switches), switches == 1 ? "" : "es", THINGS(topology->end_count / 2, "link"),
        topology->plane_count > 1 ? WORDS(", in %u planes", topology->plane_count) : "");
}

bool run_page_write(const struct simulation *simulation, const struct run_arguments *arguments,
                    const struct gate *gate, struct error *error)
{
    const struct fabric_spec *spec = simulation->spec;
    uint8_t *marks = calloc(simulation->topology->end_count, sizeof(*marks));
    double most_percent = most_percent_of(simulation);
    struct tale tale = {
        .page = page_create(error),
        .simulation = simulation,
        .topology = simulation->topology,
        .marks = marks,
        .run_ns = ps_to_ns(simulation->outcome.end_ps),
        .most_percent = most_percent,
        .full_percent = most_percent > 0 && most_percent < MOSTLY_IDLE_PERCENT ? most_percent : 100,
        .is_infiniband = spec->mode == MODE_INFINIBAND,
    };

    while (tale.event_count < spec->event_count &&
           spec->events[tale.event_count].at_ps <= simulation->outcome.end_ps)
        tale.event_count++;

    bool written =
        tale.page && (marks || FAIL_NO_MEMORY(error)) && mark_links(&tale, marks, error) &&
        tell(&tale, arguments, gate, error) &&
        page_file_write(arguments->report_path, tale.page,
                        &(struct page_heading){
                            .title = WORDS("Fabric run of %s", base_name(arguments->path)),
                            .subtitle = subtitle_of(&tale).text,
                            .all_well = "Every job finished, no packet was dropped, and no link "
                                        "between switches was held for long.",
                        },
                        error);

    page_free(tale.page);
    free(marks);
    return written;
}
