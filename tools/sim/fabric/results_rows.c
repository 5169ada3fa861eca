#include "tools/sim/fabric/results_rows.h"

#include <math.h>

#include "control/view/build.h"
#include "tools/sim/fabric/link_ends.h"

#define PLACES_FACTOR 1e6

json_t *real_json(double value)
{
    return json_real(round(value * PLACES_FACTOR) / PLACES_FACTOR);
}

json_t *flow_json(const struct job_flow *flow)
{
    return BUILD_OBJECT(NUMBER("src", flow->source), NUMBER("dst", flow->destination),
                        COUNTER(flow, bytes), MICROSECONDS("start_us", flow->start_ps),
                        VALUE("end_us", flow->state == FLOW_FINISHED
                                            ? json_real(ps_to_us(flow->end_ps))
                                            : json_null()));
}

static json_t *lids_json(const struct simulation *simulation, uint32_t host)
{
    json_t *lids = json_array();

    for (unsigned plane = 0; plane < simulation->topology->plane_count; plane++)
        lids = build_append(lids, json_integer(network_lid(simulation->network, host, plane)));
    return lids;
}

json_t *host_json(const struct simulation *simulation, uint32_t host)
{
    struct nic_port_counters sum = {0};

    for (unsigned plane = 0; simulation->has_run && plane < simulation->topology->plane_count;
         plane++) {
        struct nic_port_counters port = network_host_counters(simulation->network, host, plane);

        sum.tx_packets += port.tx_packets;
        sum.tx_bytes += port.tx_bytes;
        sum.rx_packets += port.rx_packets;
        sum.rx_bytes += port.rx_bytes;
        sum.rx_ignored += port.rx_ignored;
        sum.pfc_received += port.pfc_received;
        sum.paused_ns += port.paused_ns;
        sum.marks_received += port.marks_received;
        sum.cnps_sent += port.cnps_sent;
        sum.cnps_received += port.cnps_received;
        sum.credit_wait_ns += port.credit_wait_ns;
        sum.probes_sent += port.probes_sent;
        sum.reports_received += port.reports_received;
    }

    json_t *row = BUILD_OBJECT(
        NUMBER("host", host), TEXT("name", simulation->topology->nodes[host].name),
        COUNTER(&sum, tx_packets), COUNTER(&sum, tx_bytes), COUNTER(&sum, rx_packets),
        COUNTER(&sum, rx_bytes), COUNTER(&sum, rx_ignored), COUNTER(&sum, pfc_received),
        COUNTER(&sum, paused_ns), COUNTER(&sum, marks_received), COUNTER(&sum, cnps_sent),
        COUNTER(&sum, probes_sent), COUNTER(&sum, reports_received));

    if (simulation->spec->mode != MODE_INFINIBAND)
        return row;
    return build_merge(row, BUILD_OBJECT(VALUE("lids", lids_json(simulation, host)),
                                         COUNTER(&sum, credit_wait_ns),
                                         NUMBER("fecn_received", sum.marks_received),
                                         NUMBER("becn_sent", sum.cnps_sent),
                                         NUMBER("becn_received", sum.cnps_received)));
}

json_t *label_json(const struct topology *topology, uint32_t node)
{
    char label[NODE_LABEL_BYTES];

    return build_text(topology_label(topology, node, label));
}

json_t *port_name_json(const struct simulation *simulation, uint32_t end)
{
    const struct topology *topology = simulation->topology;
    uint32_t node = topology->ends[end].node;
    uint32_t port = end - topology->nodes[node].first_end;

    return node < topology->host_count ? json_sprintf("plane%u", port)
                                       : json_sprintf("%s%u", fabric_port_prefix(simulation->spec),
                                                      topology->ends[end].number);
}

static json_t *pair_json(json_t *first, json_t *second)
{
    return build_append(build_append(json_array(), first), second);
}

json_t *link_json(const struct simulation *simulation, uint32_t end)
{
    const struct topology *topology = simulation->topology;
    const struct link_end *link = &topology->ends[end];
    const struct end_result *near = &simulation->ends[end];
    const struct end_result *far = &simulation->ends[link->peer];

#define EACH_WAY(field) \
    VALUE(#field,       \
          pair_json(json_integer((json_int_t)near->field), json_integer((json_int_t)far->field)))
    json_t *row = BUILD_OBJECT(
        VALUE("ends", pair_json(label_json(topology, link->node),
                                label_json(topology, topology->ends[link->peer].node))),
        VALUE("ports",
              pair_json(port_name_json(simulation, end), port_name_json(simulation, link->peer))),
        NUMBER("plane", link_plane(topology, end)), COUNTER(link, speed_bps), FLAG("up", link->up),
        VALUE("utilisation_percent",
              pair_json(real_json(end_utilisation_percent(simulation, end)),
                        real_json(end_utilisation_percent(simulation, link->peer)))),
        EACH_WAY(tx_packets), EACH_WAY(dropped), EACH_WAY(ecn_marked), EACH_WAY(pfc_sent),
        EACH_WAY(paused_ns), EACH_WAY(peak_queue_bytes));

    if (simulation->spec->mode != MODE_INFINIBAND)
        return row;
    return build_merge(row, BUILD_OBJECT(EACH_WAY(credit_wait_ns), EACH_WAY(credit_updates),
                                         EACH_WAY(symbol_errors)));
#undef EACH_WAY
}
