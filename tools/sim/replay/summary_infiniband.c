#include <inttypes.h>

#include "control/view/units.h"
#include "tools/sim/replay/summary.h"
#include "tools/sim/replay/summary_lines.h"

#define LANES_TO_SHOW 4
#define LINK_COUNTER(snapshot, field) COUNTER_IN((snapshot)->links, counters.field)

/* Lanes are numbered through all the ports. */
static uint32_t lane_total(const struct snapshot *snapshot)
{
    return snapshot->params->port_count * LANE_COUNT;
}

static const struct lane_snapshot *lane_at(const struct snapshot *snapshot, uint32_t at)
{
    return &snapshot->links[at / LANE_COUNT].lanes[at % LANE_COUNT];
}

static void print_lane(const struct snapshot *snapshot, const char *label, uint32_t at, FILE *out)
{
    fprintf(out, LABEL "lane %u of %s", label, at % LANE_COUNT,
            snapshot->params->ports[at / LANE_COUNT].name);
}

static void print_hint(const struct snapshot *snapshot, FILE *out)
{
    /* A capture of both directions has about half of its packets going the wrong way. */
    uint64_t packets = snapshot->totals.received - snapshot->totals.consumed;

    if (snapshot->drops[DROP_DLID_UNMAPPED] > packets / 2)
        fprintf(out, LABEL "no subnet manager runs, so give each destination a [lid] section\n",
                "Hint");
    else if (snapshot->drops[DROP_DLID_LOOPING] > packets / 4)
        fprintf(out, LABEL "split a capture of both directions, as with --in PORT1,PORT2=FILE\n",
                "Hint");
}

static void print_longest(const struct snapshot *snapshot, const char *label, const char *what,
                          struct counter times_ns, FILE *out)
{
    char time_text[UNIT_TEXT_BYTES];
    uint64_t longest_ns = 0;

    for (uint32_t port = 0; port < snapshot->params->port_count; port++)
        if (counter_at(times_ns, port) > longest_ns)
            longest_ns = counter_at(times_ns, port);
    if (!longest_ns)
        return;
    fprintf(out, LABEL "%s for %s%s", label, what,
            longest_ns < counter_sum(snapshot, times_ns) ? "up to " : "",
            units_time(longest_ns, time_text));
    summary_ports(snapshot, times_ns, out);
}

static bool is_more_starved(const struct snapshot *snapshot, uint32_t a, uint32_t b)
{
    return lane_at(snapshot, a)->starved_ns > lane_at(snapshot, b)->starved_ns;
}

static void print_starved_lanes(const struct snapshot *snapshot, FILE *out)
{
    uint32_t worst[LANES_TO_SHOW + 1];
    unsigned count = 0;

    for (uint32_t at = 0; at < lane_total(snapshot); at++) {
        unsigned place = count < LANES_TO_SHOW ? count : LANES_TO_SHOW;

        if (!lane_at(snapshot, at)->starved_ns && !lane_at(snapshot, at)->starved)
            continue;
        for (; place && is_more_starved(snapshot, at, worst[place - 1]); place--)
            worst[place] = worst[place - 1];
        worst[place] = at;
        count++;
    }
    for (unsigned place = 0; place < count && place < LANES_TO_SHOW; place++) {
        const struct lane_snapshot *lane = lane_at(snapshot, worst[place]);
        char time_text[UNIT_TEXT_BYTES];

        print_lane(snapshot, place ? "" : "Starved", worst[place], out);
        if (lane->starved)
            fputs(" is still without credit", out);
        else
            fprintf(out, " lacked credit for %s", units_time(lane->starved_ns, time_text));
        if (lane->counters.stalls)
            fprintf(out, ", and stalled %" PRIu64 " time%s", lane->counters.stalls,
                    lane->counters.stalls == 1 ? "" : "s");
        fputc('\n', out);
    }
    if (count > LANES_TO_SHOW)
        fprintf(out, LABEL "and %u more in the report\n", "", count - LANES_TO_SHOW);
}

/* Those that `ibqueryerrors` would show. */
static void print_counters(const struct snapshot *snapshot, FILE *out)
{
    const struct {
        const char *name;
        struct counter counter;
    } rows[] = {
        {"PortXmitWait", LINK_COUNTER(snapshot, xmit_wait_ticks)},
        {"PortXmitDiscards", LINK_COUNTER(snapshot, xmit_discards)},
        {"PortXmitConstraintErrors", LINK_COUNTER(snapshot, xmit_constraint_errors)},
        {"PortRcvErrors", LINK_COUNTER(snapshot, rcv_errors)},
        {"PortRcvSwitchRelayErrors", LINK_COUNTER(snapshot, rcv_switch_relay_errors)},
        {"PortRcvConstraintErrors", LINK_COUNTER(snapshot, rcv_constraint_errors)},
        {"SymbolErrorCounter", LINK_COUNTER(snapshot, symbol_errors)},
        {"VL15Dropped", LINK_COUNTER(snapshot, vl15_dropped)},
    };
    const char *label = "Counters";

    for (size_t index = 0; index < sizeof(rows) / sizeof(rows[0]); index++) {
        uint64_t sum = counter_sum(snapshot, rows[index].counter);

        if (!sum)
            continue;
        fprintf(out, LABEL "%s %" PRIu64, label, rows[index].name, sum);
        summary_ports(snapshot, rows[index].counter, out);
        label = "";
    }
}

static void print_healing(const struct snapshot *snapshot, FILE *out)
{
    uint64_t blocks = 0;

    for (uint32_t at = 0; at < lane_total(snapshot); at++)
        blocks += lane_at(snapshot, at)->counters.healed_blocks;
    if (blocks)
        fprintf(out, LABEL "%" PRIu64 " block%s of credit that damaged packets had taken\n",
                "Healed", blocks, blocks == 1 ? "" : "s");
}

static void print_busiest_lane(const struct snapshot *snapshot, FILE *out)
{
    char peak[UNIT_TEXT_BYTES];
    uint32_t busiest = 0;

    for (uint32_t at = 0; at < lane_total(snapshot); at++)
        if (lane_at(snapshot, at)->peak_queued_blocks >
            lane_at(snapshot, busiest)->peak_queued_blocks)
            busiest = at;

    uint64_t peak_blocks = lane_at(snapshot, busiest)->peak_queued_blocks;

    if (!peak_blocks)
        return;
    print_lane(snapshot, "Busiest", busiest, out);
    fprintf(out, ", whose queue peaked at %s\n", units_bytes(peak_blocks * BLOCK_BYTES, peak));
}

void summary_print_infiniband(const struct replay_result *result, FILE *out)
{
    const struct snapshot *snapshot = result->snapshot;

    print_hint(snapshot, out);
    summary_count(snapshot, "Unsent", COUNTER_IN(result->senders, unsent_packets),
                  "that never got credit, at senders", out);
    summary_count(snapshot, "FECN", PORT_COUNTER(snapshot, ecn_marked), "marked", out);
    summary_count(snapshot, "Credit", LINK_COUNTER(snapshot, xmit_flow_packets),
                  "of flow control sent", out);
    print_longest(snapshot, "Held", "senders waited", COUNTER_IN(result->senders, credit_wait_ns),
                  out);
    print_starved_lanes(snapshot, out);
    print_healing(snapshot, out);
    print_counters(snapshot, out);
    print_busiest_lane(snapshot, out);
}
