/* The traffic on ports, and on each member of a group that shares it out. */
#include <math.h>

#include "control/config/units.h"
#include "tools/sim/report/story.h"

#define PORTS_TO_CHART 8
#define GROUPS_TO_CHART 3
#define BITS_PER_BYTE_NS 8e9 /* turns bytes a nanosecond into bits a second */

/* A packet counts all at once, so a column must hold several for its rate to mean much. */
static int column_width(uint64_t packets)
{
    enum {
        PACKETS_PER_COLUMN = 16,
        NARROWEST = 5,
        WIDEST = 20
    };
    uint64_t width = (uint64_t)PLOT_WIDTH * PACKETS_PER_COLUMN / (packets + 1);

    return width < NARROWEST ? NARROWEST : width > WIDEST ? WIDEST : (int)width;
}

static uint64_t port_bytes(const struct story *story, unsigned measure, uint32_t port)
{
    uint64_t bytes = 0;

    for (unsigned number = 0; number < SUBJECTS_PER_PORT; number++)
        bytes += story_whole(story, measure, probe_subject(port, number));
    return bytes;
}

static void add_port(const struct story *story, struct strips *strips, unsigned measure,
                     uint32_t port, const char *total)
{
    const struct port_counters *counters = &story->snapshot->ports[port].counters;
    struct columns columns;

    axis_cut(
        story->axis,
        column_width(measure == MEASURE_SENT_BYTES ? counters->tx_packets : counters->rx_packets),
        &columns);
    for (unsigned number = 0; number < SUBJECTS_PER_PORT; number++)
        axis_pour(story->axis, story_series(story, measure, probe_subject(port, number)), &columns);
    columns_to_rates(&columns);
    strips_add(strips, &columns, (double)story->params->ports[port].speed_bps / BITS_PER_BYTE_NS,
               "load", story->params->ports[port].name, total);
}

static void chart_ports(const struct story *story, FILE *out, unsigned measure, const char *title)
{
    struct ranking ranking = {.most = PORTS_TO_CHART};
    struct strips strips;

    for (uint32_t port = 0; port < story->params->port_count; port++)
        ranking_offer(&ranking, port, (double)port_bytes(story, measure, port));
    if (!ranking.count)
        return;
    ranking_sort_by_subject(&ranking);
    strips_begin(&strips, out, story->axis, title, "a full bar is the port's speed", ranking.count);
    FOR_EACH_RANKED (row, &ranking)
        add_port(story, &strips, measure, row->subject,
                 WORDS("%s; %s link", SIZE((uint64_t)row->score),
                       rate_format_rounded(story->params->ports[row->subject].speed_bps,
                                           (char[UNIT_TEXT_BYTES]){0})));
    strips_end(&strips);
    tell_left_out(out, &ranking, "busiest", "ports with traffic", SERIES_FILE_NAME);
}

void tell_traffic(const struct story *story)
{
    FILE *out = page_begin_section(story->page, "traffic", "Traffic");

    if (!story->is_infiniband)
        html(out, "<p class=\"hint\">Preambles, checksums and gaps are not counted, so small "
                  "frames never fill a bar.</p>\n");
    chart_ports(story, out, MEASURE_RECEIVED_BYTES, "Received");
    chart_ports(story, out, MEASURE_SENT_BYTES, "Sent from queues");
    page_end_section(story->page);
}

static const char *balance_name(enum balance balance)
{
    static const char *const names[] = {[BALANCE_HASH] = "hashed",
                                        [BALANCE_ADAPTIVE] = "adaptive",
                                        [BALANCE_FLOWLET] = "by flowlet",
                                        [BALANCE_ROUND_ROBIN] = "round robin"};

    return names[balance];
}

static uint64_t ecmp_bytes(const struct story *story, const struct ecmp_params *ecmp)
{
    uint64_t bytes = 0;

    for (uint32_t index = 0; index < ecmp->path_count; index++)
        bytes += story_whole(story, MEASURE_PATH_BYTES, ecmp->first_path + index);
    return bytes;
}

static double fill_path(const struct story *story, uint32_t path, int width,
                        struct columns *columns)
{
    axis_cut(story->axis, width, columns);
    axis_pour(story->axis, story_series(story, MEASURE_PATH_BYTES, path), columns);
    return columns_to_rates(columns);
}

static struct words path_name(const struct story *story, uint32_t path)
{
    const struct path_params *params = &story->params->paths[path];
    char interface[NAME_BYTES], via[IP_TEXT_BYTES];

    return words_of("%s %s", interface_format(story->params, params->interface, interface),
                    ip_format(&params->via, via));
}

static void chart_ecmp(const struct story *story, FILE *out, uint32_t index)
{
    const struct ecmp_params *ecmp = &story->params->ecmps[index];
    uint64_t bytes = ecmp_bytes(story, ecmp), hashed = story->snapshot->ecmps[index].not_eligible;
    struct ranking members = {.most = MAX_RANKED};
    struct strips strips;
    struct columns columns;
    double highest = 0;

    /* One that carried nothing is worth seeing too. */
    for (uint32_t path = ecmp->first_path; path < ecmp->first_path + ecmp->path_count; path++)
        ranking_offer(&members, path, 1 + (double)story_whole(story, MEASURE_PATH_BYTES, path));

    int width = column_width(story->snapshot->paths[members.of[0].subject].packets);

    ranking_sort_by_subject(&members);
    FOR_EACH_RANKED (member, &members)
        highest = fmax(highest, fill_path(story, member->subject, width, &columns));
    strips_begin(&strips, out, story->axis, ecmp_name(story->params, index).text,
                 WORDS("%s%s; a full bar is %s", balance_name(ecmp->balance),
                       hashed ? WORDS(", but %s not eligible", THINGS(hashed, "packet")) : "",
                       RATE(highest * BITS_PER_BYTE_NS)),
                 members.count);
    FOR_EACH_RANKED (member, &members) {
        uint64_t own = story_whole(story, MEASURE_PATH_BYTES, member->subject);

        fill_path(story, member->subject, width, &columns);
        strips_add(&strips, &columns, highest, "load", path_name(story, member->subject).text,
                   WORDS("%s (%s)", SIZE(own), SHARE(own, bytes)));
    }
    strips_end(&strips);
    tell_left_out(out, &members, "busiest", "next hops", SERIES_FILE_NAME);
}

/* The first LID that the set is for, if it is a choice among ports; else 0. */
static unsigned first_lid_of(const struct switch_params *params, uint32_t set)
{
    for (const struct lid_params *lid = params->lids;
         params->port_sets[set].member_count > 1 && lid < params->lids + params->lid_count; lid++)
        if (lid->port_set == set && lid->first_lid < FIRST_MULTICAST_LID)
            return lid->first_lid;
    return 0;
}

static uint64_t set_bytes(const struct story *story, const struct port_set_params *set)
{
    uint64_t bytes = 0;

    for (uint32_t index = 0; index < set->member_count; index++)
        bytes += port_bytes(story, MEASURE_SENT_BYTES,
                            story->params->set_members[set->first_member + index]);
    return bytes;
}

static void chart_port_set(const struct story *story, FILE *out, uint32_t index)
{
    const struct port_set_params *set = &story->params->port_sets[index];
    uint64_t bytes = set_bytes(story, set);
    struct ranking members = {.most = MAX_RANKED};
    struct strips strips;

    for (uint32_t member = 0; member < set->member_count; member++) {
        uint16_t port = story->params->set_members[set->first_member + member];

        ranking_offer(&members, port, 1 + (double)port_bytes(story, MEASURE_SENT_BYTES, port));
    }
    ranking_sort_by_subject(&members);
    strips_begin(&strips, out, story->axis,
                 WORDS("The ports for LID %u", first_lid_of(story->params, index)),
                 WORDS("%s; all that each sent, to any LID; a full bar is its speed",
                       balance_name(set->balance)),
                 members.count);
    FOR_EACH_RANKED (member, &members) {
        uint64_t own = port_bytes(story, MEASURE_SENT_BYTES, member->subject);

        add_port(story, &strips, MEASURE_SENT_BYTES, member->subject,
                 WORDS("%s (%s)", SIZE(own), SHARE(own, bytes)));
    }
    strips_end(&strips);
    tell_left_out(out, &members, "busiest", "ports", SERIES_FILE_NAME);
}

void tell_paths(const struct story *story)
{
    const struct switch_params *params = story->params;
    struct ranking groups = {.most = GROUPS_TO_CHART};

    for (uint32_t index = 0; index < params->ecmp_count; index++)
        ranking_offer(&groups, index, (double)ecmp_bytes(story, &params->ecmps[index]));
    for (uint32_t index = 0; index < params->port_set_count; index++)
        if (first_lid_of(params, index))
            ranking_offer(&groups, index, (double)set_bytes(story, &params->port_sets[index]));
    if (!groups.count)
        return;

    FILE *out = page_begin_section(story->page, "paths", story->is_infiniband ? "Paths" : "ECMP");

    if (!story->is_infiniband)
        html(out, "<p class=\"hint\">What was queued for each next hop.</p>\n");
    FOR_EACH_RANKED (group, &groups)
        (story->is_infiniband ? chart_port_set : chart_ecmp)(story, out, group->subject);
    tell_left_out(out, &groups, "busiest", "groups in use", SERIES_FILE_NAME);
    page_end_section(story->page);
}
