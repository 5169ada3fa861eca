/*
 * The tester for latency: it sends one frame over and over by port 0, evenly, and times each until
 * it is back at port 1. The frames come back in order, so none needs a stamp.
 *
 * Usage: latency-probe EAL-OPTIONS -- FRAME-FILE WARM-UP-FRAMES TIMED-FRAMES FRAMES-PER-SECOND
 */
#include <stdio.h>

#include <rte_cycles.h>

#include "tools/benchmarks/peer.h"

#define PATIENCE_S 20
#define MOST_AWAY_FRAMES 512 /* half a memif ring, since testpmd drops what finds one full */
#define MOST_FRAMES 1000000000

struct probe {
    struct rte_mempool *pool;
    uint8_t frame[RTE_ETHER_MAX_LEN];
    uint16_t frame_bytes;
    uint64_t count;
    uint64_t *ticks; /* of each frame: when it was sent, and once it is back, how long it took */
};

static void wait_for_links(void)
{
    uint64_t deadline = rte_rdtsc() + PATIENCE_S * rte_get_tsc_hz();

    for (uint16_t port = 0; port < 2; port++)
        for (struct rte_eth_link link = {0}; !link.link_status; rte_delay_us_sleep(100000))
            must(rte_eth_link_get_nowait(port, &link) == 0 && rte_rdtsc() < deadline,
                 "bring the links up");
}

static struct rte_mbuf *make_frame(const struct probe *probe)
{
    struct rte_mbuf *packet = rte_pktmbuf_alloc(probe->pool);

    must(packet, "allocate a frame");
    packet->pkt_len = packet->data_len = probe->frame_bytes;
    memcpy(rte_pktmbuf_mtod(packet, void *), probe->frame, probe->frame_bytes);
    return packet;
}

/* A frame that has to wait for others keeps the time of its first try. */
static void run(struct probe *probe, uint64_t gap_ticks)
{
    uint64_t sent = 0, returned = 0, due = 0, heard = rte_rdtsc();
    uint64_t patience_ticks = PATIENCE_S * rte_get_tsc_hz();
    struct rte_mbuf *waiting = NULL, *back[BURST_PACKETS];

    /* A memif has no room for frames until it is first polled. */
    must(rte_eth_rx_burst(1, 0, back, BURST_PACKETS) == 0, "start with nothing on the way");
    while (returned < probe->count) {
        if (!waiting && sent < probe->count && rte_rdtsc() >= due) {
            waiting = make_frame(probe);
            probe->ticks[sent] = rte_rdtsc();
            due = probe->ticks[sent] + gap_ticks;
        }
        if (waiting && sent - returned < MOST_AWAY_FRAMES && rte_eth_tx_burst(0, 0, &waiting, 1)) {
            waiting = NULL;
            sent++;
        }

        uint16_t count = rte_eth_rx_burst(1, 0, back, BURST_PACKETS);
        uint64_t now = rte_rdtsc();

        must(returned + count <= sent, "account for a frame that came back");
        for (uint16_t each = 0; each < count; each++, returned++)
            probe->ticks[returned] = now - probe->ticks[returned];
        rte_pktmbuf_free_bulk(back, count);
        heard = count ? now : heard;
        must(now - heard < patience_ticks, "get every frame back");
    }
}

static int compare_ticks(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static double quantile_us(const uint64_t *sorted_ticks, uint64_t count, double share)
{
    return (double)sorted_ticks[(uint64_t)(share * (double)count)] * 1e6 / (double)rte_get_tsc_hz();
}

static uint64_t read_count(const char *text)
{
    uint64_t count = strtoull(text, NULL, 10);

    must(count > 0 && count <= MOST_FRAMES, "take a number, which must be from 1 to 10^9");
    return count;
}

int main(int argc, char **argv)
{
    static struct probe probe;
    int taken = rte_eal_init(argc, argv);

    must(taken >= 0 && argc - taken == 5, "start DPDK, or find four arguments");
    argv += taken;

    FILE *file = fopen(argv[1], "rbe");
    uint64_t warm_up = read_count(argv[2]), timed = read_count(argv[3]);

    must(file, "open the frame's file");
    probe.frame_bytes = (uint16_t)fread(probe.frame, 1, sizeof(probe.frame), file);
    must(fclose(file) == 0 && probe.frame_bytes, "read the frame");
    probe.count = warm_up + timed;
    probe.ticks = malloc(probe.count * sizeof(*probe.ticks));
    must(probe.ticks, "allocate the times");
    memset(probe.ticks, 0xff, probe.count * sizeof(*probe.ticks)); /* page faults are not timed */
    probe.pool = start_ports(2);
    wait_for_links();
    run(&probe, rte_get_tsc_hz() / read_count(argv[4]));

    uint64_t *ticks = probe.ticks + warm_up;

    qsort(ticks, timed, sizeof(*ticks), compare_ticks);
    printf("{\"p50_us\": %.3f, \"p99_us\": %.3f, \"p9999_us\": %.3f}\n",
           quantile_us(ticks, timed, 0.5), quantile_us(ticks, timed, 0.99),
           quantile_us(ticks, timed, 0.9999));
    return fflush(stdout) == 0 ? 0 : 3;
}
