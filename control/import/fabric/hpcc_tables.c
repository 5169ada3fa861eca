/* HPCC's topology and flow files. Each declares its rows, and the simulator reads no further. */
#include <inttypes.h>
#include <math.h>

#include "control/import/fabric/hpcc.h"

#define DSCPS_PER_PRIORITY 8
#define SIGNAL_PRIORITY 6

static bool need_row(struct rows *rows, uint64_t index, uint64_t count, const char *things)
{
    return rows_next(rows) ||
           (!rows->has_failed &&
            ROW_REFUSE(rows,
                       "the file ends after %" PRIu64 " of the %" PRIu64 " %s that it declares",
                       index, count, things));
}

static bool ignore_further_rows(struct rows *rows, uint64_t count, const char *things)
{
    while (rows_next(rows))
        if (!ROW_NOTE(rows, IMPORT_IGNORED,
                      "past the %" PRIu64 " %s that the file declares, where HPCC stops reading",
                      count, things))
            return false;
    return true;
}

static bool read_node(struct hpcc *hpcc, struct rows *rows, const char *what, bool is_switch,
                      uint32_t *node)
{
    uint64_t id;

    return rows_integer(rows, what, 0, hpcc->node_count - 1, &id) &&
           cabling_add_node(&hpcc->cabling, FORMATTED(integer_format, id), is_switch, rows->place,
                            node);
}

static bool read_switches(struct hpcc *hpcc, struct rows *rows, uint64_t count)
{
    for (uint32_t index = 0, node; index < count; index++) {
        if ((!rows->next_word[0] && !need_row(rows, index, count, "switches")) ||
            !read_node(hpcc, rows, "a switch's ID", true, &node))
            return false;
        if (node != index)
            return ROW_REFUSE(rows, "switch %s is listed twice, among the %" PRIu64 " declared",
                              hpcc->cabling.labels.items[node], count);
    }
    return !rows->next_word[0] ||
           ROW_REFUSE(rows, "there are more switches than the %" PRIu64 " that the file declares",
                      count);
}

static bool read_link(struct hpcc *hpcc, struct rows *rows)
{
    struct cabled_link link = {.place = rows->place};
    uint64_t delay_ps;
    long double loss;

    if (!read_node(hpcc, rows, "a link's first node", false, &link.nodes[0]) ||
        !read_node(hpcc, rows, "a link's second node", false, &link.nodes[1]) ||
        !rows_rate(rows, "the rate", &link.speed_bps) ||
        !rows_duration(rows, "the delay", &delay_ps) ||
        !rows_fraction(rows, "the error rate", 1, &loss))
        return false;
    if (link.speed_bps < MIN_SPEED_BPS || link.speed_bps > MAX_SPEED_BPS)
        return ROW_REFUSE(rows, "the rate is %s: it must be from %s to %s",
                          FORMATTED(rate_format, link.speed_bps),
                          FORMATTED(rate_format, MIN_SPEED_BPS),
                          FORMATTED(rate_format, MAX_SPEED_BPS));
    link.packet_loss = (double)loss;
    return cable_for_delay(hpcc->import, rows->place, rows->text, delay_ps, &link.cable_mm) &&
           rows_ignore_rest(rows) && cabling_add_link(&hpcc->cabling, link, rows->text);
}

bool hpcc_read_topology(struct hpcc *hpcc, struct rows *rows)
{
    struct import_place first = rows->place;
    uint64_t switch_count, link_count;
    char unused[UNIT_TEXT_BYTES + sizeof(" of the nodes")];

    if (!rows_integer(rows, "the count of nodes", 1, MAX_HOSTS + MAX_SWITCHES, &hpcc->node_count) ||
        !rows_integer(rows, "the count of switches", 1, MAX_SWITCHES, &switch_count) ||
        !rows_integer(rows, "the count of links", 1, MAX_LINKS, &link_count) ||
        !ROW_NOTE(rows, IMPORT_APPLIED, "the counts of nodes, switches and links") ||
        !read_switches(hpcc, rows, switch_count))
        return false;
    for (uint64_t index = 0; index < link_count; index++)
        if (!need_row(rows, index, link_count, "links") || !read_link(hpcc, rows))
            return false;

    uint64_t unused_count = hpcc->node_count - hpcc->cabling.labels.count;

    (void)snprintf(unused, sizeof(unused), "%" PRIu64 " of the nodes", unused_count);
    return (!unused_count || import_note(hpcc->import, IMPORT_IGNORED, first, unused,
                                         "a node with no link in the fabric")) &&
           ignore_further_rows(rows, link_count, "links") && !rows->has_failed &&
           cabling_settle(&hpcc->cabling, first.file);
}

const struct cabled_node *hpcc_find_node(const struct hpcc *hpcc, uint64_t id)
{
    uint32_t node = labels_find(&hpcc->cabling.labels, FORMATTED(integer_format, id));

    return node != NO_ITEM && hpcc->cabling.nodes[node].name[0] ? &hpcc->cabling.nodes[node] : NULL;
}

/* NO_ITEM for one that is left out of the fabric. */
static bool read_host(const struct hpcc *hpcc, struct rows *rows, const char *what, uint32_t *host)
{
    uint64_t id;

    if (!rows_integer(rows, what, 0, hpcc->node_count - 1, &id))
        return false;

    const struct cabled_node *node = hpcc_find_node(hpcc, id);

    *host = node ? node->host : NO_ITEM;
    return !node || !node->is_switch ||
           ROW_REFUSE(rows, "%s is %" PRIu64 ", which the topology has as a switch", what, id);
}

static bool note_flow(struct rows *rows, uint64_t priority)
{
    if (priority == 0)
        return ROW_NOTE(rows, IMPORT_UNSUPPORTED,
                        "the flow is kept, but priority 0 takes turns and does not go first");
    if (priority == SIGNAL_PRIORITY)
        return ROW_NOTE(
            rows, IMPORT_UNSUPPORTED,
            "the flow is kept, but priority 6 goes first, with congestion notifications");
    return ROW_NOTE(rows, IMPORT_APPLIED, "a flow, to RoCE's port whatever its own");
}

/* Some forks of the simulator have dropped the column of ports. */
static bool read_flow(struct hpcc *hpcc, struct rows *rows, uint32_t number, bool has_port)
{
    struct imported_flow flow = {.place = rows->place, .number = number};
    uint64_t priority, port;
    long double start_s;

    if (!read_host(hpcc, rows, "the source", &flow.source) ||
        !read_host(hpcc, rows, "the destination", &flow.destination) ||
        !rows_integer(rows, "the priority", 0, PRIORITY_COUNT - 1, &priority) ||
        (has_port && !rows_integer(rows, "the port", 0, UINT32_MAX, &port)) ||
        !rows_integer(rows, "the size", 0, MAX_MESSAGE_BYTES, &flow.size_bytes) ||
        !rows_fraction(rows, "the start", (long double)MAX_DURATION_PS / PS_PER_S / 2, &start_s) ||
        !rows_ignore_rest(rows))
        return false;
    if (!flow.size_bytes)
        return ROW_NOTE(rows, IMPORT_IGNORED, "a flow of no bytes");
    if (flow.source == NO_ITEM || flow.destination == NO_ITEM)
        return ROW_NOTE(rows, IMPORT_UNSUPPORTED, "one of its hosts is not in the fabric");
    if (flow.source == flow.destination)
        return ROW_NOTE(rows, IMPORT_UNSUPPORTED, "a host cannot send to itself");
    flow.start_ps = (uint64_t)llroundl(start_s * PS_PER_S);
    flow.dscp = (uint8_t)(priority * DSCPS_PER_PRIORITY + TRAFFIC_DSCP % DSCPS_PER_PRIORITY);
    hpcc->priorities |= 1U << priority;
    return note_flow(rows, priority) && traffic_add(&hpcc->traffic, hpcc->import, &flow);
}

bool hpcc_read_flows(struct hpcc *hpcc, struct rows *rows)
{
    uint64_t count;
    size_t columns = 0;

    if (!rows_integer(rows, "the count of flows", 0, MAX_LISTED_FLOWS, &count) ||
        !ROW_NOTE(rows, IMPORT_APPLIED, "the count of flows"))
        return false;
    for (uint32_t index = 0; index < count; index++) {
        if (!need_row(rows, index, count, "flows"))
            return false;
        columns = columns ?: RTE_MIN(rows_words_left(rows), (size_t)6);
        if (columns < 5 || RTE_MIN(rows_words_left(rows), (size_t)6) != columns)
            return ROW_REFUSE(rows,
                              "%s: expected a source, a destination, a priority, %sa size "
                              "and a start",
                              EXCERPT(rows->text), columns == 5 ? "" : "a port, ");
        if (!read_flow(hpcc, rows, index + 1, columns == 6))
            return false;
    }
    return ignore_further_rows(rows, count, "flows");
}
