/*
 * A peer for tools/bench: the least that routes through DPDK's own traffic manager. Port 0 is the
 * input. Each route leads to one of four uplinks, which are the pipes of one rte_sched port. It
 * checks no header, chooses no path and marks nothing, and runs until it is killed.
 *
 * Usage: sched-router EAL-OPTIONS
 */
#include <rte_ip.h>
#include <rte_lpm.h>
#include <rte_sched.h>

#include "tools/benchmarks/peer.h"

#define UPLINKS 4
#define ROUTES 1024
#define FIRST_ROUTE RTE_IPV4(10, 128, 0, 0)
#define PIPE_BYTES_PER_S (UINT64_C(100000000000) / 8)
#define BUCKET_BYTES 100000000
#define PERIOD_MS 10
#define QUEUE_PACKETS 256
#define LARGEST_FRAME_BYTES 1522

static struct rte_lpm *make_routes(void)
{
    const struct rte_lpm_config config = {.max_rules = ROUTES, .number_tbl8s = 1};
    struct rte_lpm *routes = rte_lpm_create("routes", SOCKET_ID_ANY, &config);

    must(routes, "make the routing table");
    for (uint32_t route = 0; route < ROUTES; route++)
        must(rte_lpm_add(routes, FIRST_ROUTE + (route << 8), 24, route % UPLINKS) == 0,
             "add a route");
    return routes;
}

static struct rte_sched_port *make_scheduler(void)
{
    const uint64_t port_bytes_per_s = UPLINKS * PIPE_BYTES_PER_S;
    struct rte_sched_pipe_params pipe = {.tb_rate = PIPE_BYTES_PER_S,
                                         .tb_size = BUCKET_BYTES,
                                         .tc_period = PERIOD_MS,
                                         .tc_ov_weight = 1,
                                         .wrr_weights = {1, 1, 1, 1}};
    struct rte_sched_subport_profile_params profile = {
        .tb_rate = port_bytes_per_s, .tb_size = BUCKET_BYTES, .tc_period = PERIOD_MS};
    struct rte_sched_subport_params subport = {.n_pipes_per_subport_enabled = UPLINKS,
                                               .pipe_profiles = &pipe,
                                               .n_pipe_profiles = 1,
                                               .n_max_pipe_profiles = 1};
    struct rte_sched_port_params params = {.name = "uplinks",
                                           .socket = (int)rte_socket_id(),
                                           .rate = port_bytes_per_s,
                                           .mtu = LARGEST_FRAME_BYTES,
                                           .frame_overhead = RTE_SCHED_FRAME_OVERHEAD_DEFAULT,
                                           .n_subports_per_port = 1,
                                           .subport_profiles = &profile,
                                           .n_subport_profiles = 1,
                                           .n_max_subport_profiles = 1,
                                           .n_pipes_per_subport = UPLINKS};

    for (unsigned each = 0; each < RTE_SCHED_TRAFFIC_CLASSES_PER_PIPE; each++) {
        pipe.tc_rate[each] = PIPE_BYTES_PER_S;
        profile.tc_rate[each] = port_bytes_per_s;
        subport.qsize[each] = QUEUE_PACKETS;
    }

    struct rte_sched_port *scheduler = rte_sched_port_config(&params);

    must(scheduler && rte_sched_subport_config(scheduler, 0, &subport, 0) == 0,
         "make the scheduler");
    for (uint32_t uplink = 0; uplink < UPLINKS; uplink++)
        must(rte_sched_pipe_config(scheduler, 0, uplink, 0) == 0, "make a pipe");
    return scheduler;
}

static void route(const struct rte_lpm *routes, struct rte_sched_port *scheduler,
                  struct rte_mbuf *packet)
{
    struct rte_ether_hdr *ethernet = rte_pktmbuf_mtod(packet, struct rte_ether_hdr *);
    struct rte_ipv4_hdr *ip = (struct rte_ipv4_hdr *)(ethernet + 1);
    uint32_t uplink = 0, checksum = ip->hdr_checksum + RTE_BE16(0x0100);

    must(rte_lpm_lookup(routes, rte_be_to_cpu_32(ip->dst_addr), &uplink) == 0, "find a route");
    ethernet->src_addr = ethernet->dst_addr;
    ethernet->dst_addr = (struct rte_ether_addr){{2, 0, 0, 0, (uint8_t)(1 + uplink), 2}};
    ip->time_to_live--;
    ip->hdr_checksum = (uint16_t)(checksum + (checksum >> 16));
    packet->port = (uint16_t)uplink;
    rte_sched_port_pkt_write(scheduler, packet, 0, uplink, ip->type_of_service >> 5, 0,
                             RTE_COLOR_GREEN);
}

static void send_due(struct rte_sched_port *scheduler)
{
    struct rte_mbuf *due[2 * BURST_PACKETS], *sorted[UPLINKS][RTE_DIM(due)];
    uint16_t counts[UPLINKS] = {0};
    int count = rte_sched_port_dequeue(scheduler, due, RTE_DIM(due));

    for (int each = 0; each < count; each++)
        sorted[due[each]->port][counts[due[each]->port]++] = due[each];
    for (uint16_t uplink = 0; uplink < UPLINKS; uplink++)
        must(rte_eth_tx_burst(1 + uplink, 0, sorted[uplink], counts[uplink]) == counts[uplink],
             "send a burst");
}

int main(int argc, char **argv)
{
    must(rte_eal_init(argc, argv) >= 0, "start DPDK");

    const struct rte_lpm *routes = make_routes();
    struct rte_sched_port *scheduler = make_scheduler();

    start_ports(1 + UPLINKS);
    for (;;) {
        /* Two bursts at a time suit the scheduler better than one. */
        struct rte_mbuf *packets[2 * BURST_PACKETS];
        uint16_t count = rte_eth_rx_burst(0, 0, packets, RTE_DIM(packets));

        for (uint16_t each = 0; each < count; each++)
            route(routes, scheduler, packets[each]);
        rte_sched_port_enqueue(scheduler, packets, count);
        send_due(scheduler);
    }
}
