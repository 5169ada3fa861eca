/* The load of every link, by tier and by plane, and the few that stand out. */
#include <stdlib.h>

#include "control/config/text.h"
#include "tools/sim/fabric/link_ends.h"
#include "tools/sim/fabric/page/tale.h"

#define LINKS_OF_EACH_KIND 5
#define LEVELS (TOP_LEVEL + 1)

/* A tier is the directions that lead from one level to another. */
static unsigned tier_of(const struct tale *tale, uint32_t end)
{
    return tale_level(tale, tale->topology->ends[end].node) * LEVELS +
           tale_level(tale, topology_peer_node(tale->topology, end));
}

static unsigned plane_of(const struct tale *tale, uint32_t end)
{
    return link_plane(tale->topology, end);
}

struct row {
    unsigned (*class_of)(const struct tale *tale, uint32_t end);
    unsigned class;
    struct words name;
};

/* `percents` has room for every end. */
static void draw_row(const struct tale *tale, struct plot *plot, const struct row *row,
                     double *percents)
{
    size_t count = 0;
    double sum = 0;

    for (uint32_t end = 0; end < tale->topology->end_count; end++) {
        if (row->class_of(tale, end) == row->class) {
            percents[count] = end_utilisation_percent(tale->simulation, end);
            sum += percents[count++];
        }
    }
    qsort(percents, count, sizeof(*percents), lowest_first);
    plot_row(plot, row->name.text, WORDS("mean %s", SHARE(sum, 100 * count)));
    plot_range(plot, 0,
               &(struct range){percents[0], percents[(count - 1) / 2],
                               percents[(count * 99 - 1) / 100], percents[count - 1]});
}

static void draw_rows(const struct tale *tale, FILE *out, const char *title, const struct row *rows,
                      size_t count, double *percents)
{
    struct plot plot;

    plot_begin_rows(
        &plot, out,
        &(struct rows_params){
            title, RANGE_REMARK, {QUANTITY_PERCENT, 0, tale->full_percent}, .count = count});
    for (size_t index = 0; index < count; index++)
        draw_row(tale, &plot, &rows[index], percents);
    plot_end(&plot);
}

static void draw_loads(const struct tale *tale, FILE *out, double *percents)
{
    struct row rows[LEVELS * LEVELS];
    bool is_used[LEVELS * LEVELS] = {false};
    size_t count = 0;

    _Static_assert(MAX_PLANES <= LEVELS * LEVELS, "the rows do for planes too");
    for (uint32_t end = 0; end < tale->topology->end_count; end++)
        is_used[tier_of(tale, end)] = true;
    /* As a packet meets them: up and across, and then down. */
    for (unsigned step = 0; step < 2 * LEVELS * LEVELS; step++) {
        bool is_rising = step < LEVELS * LEVELS;
        unsigned tier = is_rising ? step : 2 * LEVELS * LEVELS - 1 - step;

        if (is_used[tier] && is_rising == (tier / LEVELS <= tier % LEVELS))
            rows[count++] =
                (struct row){tier_of, tier,
                             words_of("%s → %s", tale_level_name(tale, tier / LEVELS).text,
                                      tale_level_name(tale, tier % LEVELS).text)};
    }
    draw_rows(tale, out, "Load by tier", rows, count, percents);
    for (count = 0; count < tale->topology->plane_count; count++)
        rows[count] = (struct row){plane_of, (unsigned)count, words_of("plane %zu", count)};
    if (count > 1)
        draw_rows(tale, out, "Load by plane", rows, count, percents);
}

static void write_link(const struct tale *tale, FILE *out, uint32_t end)
{
    const struct link_end *link = &tale->topology->ends[end];
    const struct end_result *result = &tale->simulation->ends[end];

    html(out,
         "<tr><td class=\"text\">%s</td><td>%s</td><td>%s</td><td>%s</td><td>%s</td><td>%s</td>"
         "<td class=\"%s\">%s</td></tr>\n",
         tale_link_name(tale, end).text, link->up ? RATE(link->speed_bps) : "down",
         SHARE(end_utilisation_percent(tale->simulation, end), 100), SIZE(result->peak_queue_bytes),
         SHARE(result->paused_ns, tale->run_ns), COUNT(result->ecn_marked),
         result->dropped ? "error" : "", COUNT(result->dropped));
}

static void list_links(const struct tale *tale, FILE *out)
{
    struct ranking kinds[4];
    uint32_t listed[COUNT_OF(kinds) * LINKS_OF_EACH_KIND];
    size_t count = 0;

    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        kinds[kind] = (struct ranking){.most = LINKS_OF_EACH_KIND};
    for (uint32_t end = 0; end < tale->topology->end_count; end++) {
        const struct end_result *result = &tale->simulation->ends[end];

        ranking_offer(&kinds[0], end, (double)result->dropped);
        ranking_offer(&kinds[1], end, (double)result->busy_ps);
        ranking_offer(&kinds[2], end, (double)result->peak_queue_bytes);
        ranking_offer(&kinds[3], end, (double)result->paused_ns);
    }
    html(out,
         "<p class=\"hint\">Those that dropped most, were busiest, queued most or were held "
         "longest. report.json has all.</p>\n<div class=\"wide\"><table><tr>"
         "<th class=\"text\">Link</th><th>Speed</th><th>Busy</th><th>Deepest queue</th><th>%s</th>"
         "<th>Marked</th><th>Dropped</th></tr>\n",
         tale->is_infiniband ? "Without credit" : "Paused");
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        FOR_EACH_RANKED (link, &kinds[kind]) {
            size_t index = 0;

            while (index < count && listed[index] != link->subject)
                index++;
            if (index == count)
                write_link(tale, out, listed[count++] = link->subject);
        }
    }
    html(out, "</table></div>\n");
}

bool tell_links(const struct tale *tale, struct error *error)
{
    double *percents = calloc(tale->topology->end_count, sizeof(*percents));

    if (!percents)
        return FAIL_NO_MEMORY(error);

    FILE *out = page_begin_section(tale->page, "links", "Links");

    draw_loads(tale, out, percents);
    list_links(tale, out);
    page_end_section(tale->page);
    free(percents);
    return true;
}
