#include "tools/sim/replay/summary.h"

#include <inttypes.h>

#include "control/view/units.h"
#include "tools/sim/output_folder.h"
#include "tools/sim/replay/changes.h"
#include "tools/sim/replay/summary_lines.h"

#define GROUPS_TO_SHOW 4
#define PATHS_TO_SHOW 8
#define TABLES_TO_SHOW 6
#define TALKERS_TO_SHOW 8

static void print_traffic(const struct snapshot *snapshot, const char *label,
                          struct counter packets, struct counter bytes, FILE *out)
{
    uint64_t count = counter_sum(snapshot, packets);
    char size[UNIT_TEXT_BYTES];

    fprintf(out, LABEL "%" PRIu64 " %s (%s)", label, count, summary_noun(snapshot, count),
            units_bytes(counter_sum(snapshot, bytes), size));
    summary_ports(snapshot, packets, out);
}

struct drop_line {
    uint64_t packets;
    uint32_t number; /* an enum drop_reason, or after those, one of a program's own */
};

static struct drop_line drop_line_at(const struct snapshot *snapshot, uint32_t number)
{
    return (struct drop_line){number < DROP_REASON_COUNT
                                  ? snapshot->drops[number]
                                  : snapshot->own_drops[number - DROP_REASON_COUNT].packets,
                              number};
}

static bool comes_before(struct drop_line a, struct drop_line b)
{
    return a.packets != b.packets ? a.packets > b.packets : a.number < b.number;
}

/* The most frequent reason first. */
static void print_drops(const struct snapshot *snapshot, FILE *out)
{
    struct drop_line last = {UINT64_MAX, DROP_NONE};

    if (!snapshot->totals.dropped)
        fprintf(out, LABEL "none\n", "Dropped");
    for (const char *label = "Dropped";; label = "") {
        struct drop_line next = {0, DROP_NONE};

        for (uint32_t number = DROP_NONE + 1; number < DROP_REASON_COUNT + snapshot->own_drop_count;
             number++) {
            struct drop_line line = drop_line_at(snapshot, number);

            if (comes_before(last, line) && comes_before(line, next))
                next = line;
        }
        if (!next.packets)
            return;

        bool is_own = next.number >= DROP_REASON_COUNT;
        const struct drop_reason_info *reason =
            drop_reason_info(is_own ? DROP_P4_DROP : next.number);

        fprintf(out, LABEL "%" PRIu64 " %s: %s\n", label, next.packets,
                is_own ? snapshot->own_drops[next.number - DROP_REASON_COUNT].name : reason->name,
                reason->description);
        last = next;
    }
}

/* Some reasons, if they take most frames, say that the capture does not suit the configuration. */
static void print_hint(const struct snapshot *snapshot, FILE *out)
{
    uint64_t half = snapshot->totals.received / 2;
    char mac[MAC_TEXT_BYTES];

    if (snapshot->drops[DROP_PORT_LOOPBACK_FILTER] > half)
        fprintf(out, LABEL "split a capture of both directions, as with --in PORT1,PORT2=FILE\n",
                "Hint");
    else if (snapshot->drops[DROP_DMAC_FILTER] > half / 2)
        fprintf(out,
                LABEL "to route the frames, add --to-router all: they are not for its MAC, %s\n",
                "Hint", mac_format(&snapshot->params->global.mac, mac));
    else if (snapshot->drops[DROP_UNRESOLVED_NEIGH] > half)
        fprintf(out,
                LABEL "senders answer no ARP or ND, so give each next hop a [neighbor] section\n",
                "Hint");
    else if (snapshot->drops[DROP_EXCEEDS_L2_MTU] > half / 2)
        fprintf(out, LABEL "if the frames are TCP that a host's NIC joined, add --host-mtu\n",
                "Hint");
}

static void print_signals(const struct snapshot *snapshot, FILE *out)
{
    summary_count(snapshot, "ECN", PORT_COUNTER(snapshot, ecn_marked), "marked", out);
    summary_count(snapshot, "PFC", PORT_COUNTER(snapshot, pfc_sent), "sent", out);
    summary_count(snapshot, "PFC", PORT_COUNTER(snapshot, pfc_received), "received", out);
    summary_count(snapshot, "PAUSE", PORT_COUNTER(snapshot, pause_sent), "sent", out);
    summary_count(snapshot, "PAUSE", PORT_COUNTER(snapshot, pause_received), "received", out);
}

static void print_busiest_queue(const struct snapshot *snapshot, FILE *out)
{
    const struct switch_params *params = snapshot->params;
    char peak[UNIT_TEXT_BYTES];
    char buffer[UNIT_TEXT_BYTES];
    int32_t most_cells = 0;
    uint32_t busiest = 0;

    for (uint32_t at = 0; at < params->port_count * QUEUE_COUNT; at++) {
        int32_t cells =
            snapshot->ports[at / QUEUE_COUNT].queues[at % QUEUE_COUNT].quota.peak[CELLS];

        if (cells > most_cells) {
            most_cells = cells;
            busiest = at;
        }
    }
    if (most_cells)
        fprintf(out, LABEL "queue %u of %s, which peaked at %s of the %s buffer\n", "Busiest",
                busiest % QUEUE_COUNT, params->ports[busiest / QUEUE_COUNT].name,
                units_bytes((uint64_t)most_cells * params->global.cell_bytes, peak),
                units_bytes(params->global.buffer_bytes, buffer));
}

static uint64_t group_bytes(const struct snapshot *snapshot, const struct ecmp_params *group)
{
    uint64_t bytes = 0;

    for (uint32_t path = 0; path < group->path_count; path++)
        bytes += snapshot->paths[group->first_path + path].bytes;
    return bytes;
}

/* A group has no name, so it goes by its first route. */
static void print_routes_of(const struct switch_params *params, uint32_t group, FILE *out)
{
    char prefix[IP_TEXT_BYTES];
    uint32_t count = 0;

    for (uint32_t route = 0; route < params->route_count; route++)
        if (params->routes[route].ecmp == group && count++ == 0)
            fputs(ip_prefix_format(&params->routes[route].prefix, prefix), out);
    if (count > 1)
        fprintf(out, " and %u more", count - 1);
}

static void print_shares(const struct snapshot *snapshot, const struct ecmp_params *group,
                         FILE *out)
{
    double percent_per_byte = 100.0 / (double)group_bytes(snapshot, group);
    double least = 100;
    double most = 0;

    for (uint32_t index = 0; index < group->path_count; index++) {
        uint32_t path = group->first_path + index;
        double percent = (double)snapshot->paths[path].bytes * percent_per_byte;
        char via[IP_TEXT_BYTES];

        least = percent < least ? percent : least;
        most = percent > most ? percent : most;
        if (group->path_count <= PATHS_TO_SHOW)
            fprintf(out, "%s%.1f%% via %s", index ? ", " : "", percent,
                    ip_format(&snapshot->params->paths[path].via, via));
    }
    if (group->path_count > PATHS_TO_SHOW)
        fprintf(out, "%.1f%% to %.1f%% via each of %u next hops", least, most, group->path_count);
}

static void print_ecmp(const struct snapshot *snapshot, FILE *out)
{
    uint32_t used = 0;

    for (uint32_t index = 0; index < snapshot->params->ecmp_count; index++) {
        const struct ecmp_params *group = &snapshot->params->ecmps[index];
        uint64_t hashed = snapshot->ecmps[index].not_eligible;

        if (group->path_count < 2 || !group_bytes(snapshot, group) || ++used > GROUPS_TO_SHOW)
            continue;
        fprintf(out, LABEL, used == 1 ? "ECMP" : "");
        print_routes_of(snapshot->params, index, out);
        fprintf(out, ", by bytes:\n" LABEL "  ", "");
        print_shares(snapshot, group, out);
        fputc('\n', out);
        summary_total(snapshot, "", hashed, "hashed as not eligible", out);
    }
    if (used > GROUPS_TO_SHOW)
        fprintf(out, LABEL "and %u more in the report\n", "", used - GROUPS_TO_SHOW);
}

static void print_ethernet(const struct snapshot *snapshot, FILE *out)
{
    print_hint(snapshot, out);
    print_signals(snapshot, out);
    print_busiest_queue(snapshot, out);
    print_ecmp(snapshot, out);
}

static void print_tables(json_t *program, FILE *out)
{
    const char *name;
    json_t *table;
    unsigned used = 0;

    json_object_foreach (json_object_get(program, "tables"), name, table) {
        json_int_t hits = json_integer_value(json_object_get(table, "hits"));
        json_int_t misses = json_integer_value(json_object_get(table, "misses"));

        if ((hits || misses) && ++used <= TABLES_TO_SHOW)
            fprintf(out, LABEL "%s: %lld hit%s, %lld miss%s\n", used == 1 ? "P4 tables" : "", name,
                    hits, hits == 1 ? "" : "s", misses, misses == 1 ? "" : "es");
    }
    if (used > TABLES_TO_SHOW)
        fprintf(out, LABEL "and %u more in the report\n", "", used - TABLES_TO_SHOW);
}

static void print_split(const struct snapshot *snapshot, const struct inputs *inputs, FILE *out)
{
    unsigned count = 0;

    for (const struct input *input = inputs->items; input < inputs->items + inputs->count; input++)
        if (input->talker[0] && ++count <= TALKERS_TO_SHOW)
            fprintf(out, LABEL "%s takes '%s' of %s\n", count == 1 ? "Split" : "",
                    inputs->params->ports[input->played->port].name, input->talker,
                    source_name(input->played->source));
    if (count > TALKERS_TO_SHOW)
        fprintf(out, LABEL "and so do %u more\n", "", count - TALKERS_TO_SHOW);
    summary_total(snapshot, "Left out", inputs->unmatched_frames, "that no port took", out);
}

void summary_print(const struct replay_result *result, const struct inputs *inputs,
                   const json_t *report, const char *folder, FILE *out)
{
    const struct snapshot *snapshot = result->snapshot;
    const struct packet_totals *totals = &snapshot->totals;
    uint32_t slowdown = slowdown_of(&snapshot->params->global);
    bool infiniband = is_infiniband(&snapshot->params->global);
    char span[UNIT_TEXT_BYTES];

    fprintf(out, LABEL "%s of virtual time\n", "Replayed",
            units_time(result->end_ns - result->start_ns, span));
    if (slowdown > 1)
        fprintf(out, LABEL "%u times: that is %s of the design's time\n", "Slowed", slowdown,
                units_time((result->end_ns - result->start_ns) / slowdown, span));
    changes_print(snapshot, inputs, out);
    print_split(snapshot, inputs, out);
    print_traffic(snapshot, "Received", PORT_COUNTER(snapshot, rx_packets),
                  PORT_COUNTER(snapshot, rx_bytes), out);
    summary_total(snapshot, "Generated", totals->generated,
                  infiniband ? "(flow control, and copies for multicast)"
                             : "(the switch's own, and copies for floods)",
                  out);
    print_traffic(snapshot, "Sent", PORT_COUNTER(snapshot, tx_packets),
                  PORT_COUNTER(snapshot, tx_bytes), out);
    summary_total(snapshot, "Consumed", totals->consumed, "meant for the switch", out);
    summary_total(snapshot, "Queued", totals->queued, "that could not leave", out);
    print_drops(snapshot, out);
    summary_print_events(snapshot, json_object_get(report, "events"), out);
    print_tables(result->program, out);
    if (infiniband)
        summary_print_infiniband(result, out);
    else
        print_ethernet(snapshot, out);
    fprintf(out, LABEL "PORT%s for each port, %s, %s and %s in %s\n", "Wrote", PORT_FILE_SUFFIX,
            DROPS_FILE_NAME, EVENTS_FILE_NAME, REPORT_FILE_NAME, folder);
}
