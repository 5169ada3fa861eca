/*
 * The yardstick for large InfiniBand packets: DPDK's rte_net_crc alone, working out one CRC-32 for
 * each packet of a capture, over and over, by whichever of its methods is fastest here.
 * With `copy`, it first copies each burst of packets, as the switch's device does. With `stock`,
 * it leaves DPDK's own limit on vectors, which rules out AVX-512.
 *
 * Usage: net-crc CAPTURE HEADER_BYTES SECONDS [copy|stock]
 */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <pcap/pcap.h>
#include <rte_common.h>
#include <rte_net_crc.h>
#include <rte_vect.h>

#define MAX_PACKETS 1024
#define MAX_PACKET_BYTES 4224 /* a multiple of the cache line */
#define BURST_PACKETS 32
#define TRIAL_S 0.15

struct packets {
    _Alignas(64) uint8_t bytes[MAX_PACKETS][MAX_PACKET_BYTES];
    uint32_t lengths[MAX_PACKETS];
    unsigned count;
    bool are_copied;
};

static bool fail(const char *path, const char *reason)
{
    fprintf(stderr, "net-crc: %s: %s\n", path, reason);
    return false;
}

static bool read_packets(const char *path, unsigned long header_bytes, struct packets *packets)
{
    char reason[PCAP_ERRBUF_SIZE];
    pcap_t *capture = pcap_open_offline(path, reason);
    struct pcap_pkthdr *header;
    const u_char *frame;
    int result;

    if (!capture)
        return fail(path, reason);
    while ((result = pcap_next_ex(capture, &header, &frame)) == 1 && packets->count < MAX_PACKETS &&
           header->caplen > header_bytes && header->caplen - header_bytes <= MAX_PACKET_BYTES) {
        packets->lengths[packets->count] = (uint32_t)(header->caplen - header_bytes);
        memcpy(packets->bytes[packets->count++], frame + header_bytes,
               header->caplen - header_bytes);
    }
    pcap_close(capture);
    if (result != PCAP_ERROR_BREAK || !packets->count)
        return fail(path, "it must hold 1 to 1024 packets, of 1 to 4224 bytes after the header");
    return true;
}

static double now_s(void)
{
    struct timespec now;

    if (clock_gettime(CLOCK_MONOTONIC, &now) != 0)
        abort();
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static uint32_t sum_of_crcs(const struct packets *packets)
{
    static _Alignas(64) uint8_t copies[BURST_PACKETS][MAX_PACKET_BYTES];
    uint32_t sum = 0;

    for (unsigned first = 0; first < packets->count; first += BURST_PACKETS) {
        unsigned end = RTE_MIN(first + BURST_PACKETS, packets->count);

        for (unsigned i = first; packets->are_copied && i < end; i++)
            memcpy(copies[i - first], packets->bytes[i], packets->lengths[i]);
        for (unsigned i = first; i < end; i++)
            sum += rte_net_crc_calc(packets->are_copied ? copies[i - first] : packets->bytes[i],
                                    packets->lengths[i], RTE_NET_CRC32_ETH);
    }
    return sum;
}

static double packets_per_s(const struct packets *packets, enum rte_net_crc_alg method,
                            double duration_s)
{
    double start_s = now_s(), elapsed_s = 0;
    uint64_t done = 0;

    rte_net_crc_set_alg(method);
    for (; elapsed_s < duration_s; done += packets->count) {
        sum_of_crcs(packets);
        elapsed_s = now_s() - start_s;
    }
    return (double)done / elapsed_s;
}

/* Asked for a method that the processor lacks, DPDK takes the next that it has. */
static enum rte_net_crc_alg fastest_method(const struct packets *packets)
{
    static const enum rte_net_crc_alg methods[] = {RTE_NET_CRC_NEON, RTE_NET_CRC_SSE42,
                                                   RTE_NET_CRC_AVX512};
    enum rte_net_crc_alg fastest = RTE_NET_CRC_SCALAR;
    double best = 0;

    for (size_t i = 0; i < sizeof(methods) / sizeof(methods[0]); i++) {
        double rate = packets_per_s(packets, methods[i], TRIAL_S);

        if (rate > best) {
            best = rate;
            fastest = methods[i];
        }
    }
    return fastest;
}

int main(int argc, char **argv)
{
    static struct packets packets;

    packets.are_copied = argc == 5 && strcmp(argv[4], "copy") == 0;

    bool is_stock = argc == 5 && strcmp(argv[4], "stock") == 0;
    double duration_s = argc == 4 + packets.are_copied + is_stock ? strtod(argv[3], NULL) : 0;

    if (!(duration_s > 0)) {
        fprintf(stderr, "Usage: net-crc CAPTURE HEADER_BYTES SECONDS [copy|stock]\n");
        return 2;
    }
    if (!read_packets(argv[1], strtoul(argv[2], NULL, 10), &packets))
        return 2;
    /* DPDK keeps to 256 bits unless it is told. */
    if (rte_vect_set_max_simd_bitwidth(is_stock ? RTE_VECT_DEFAULT_SIMD_BITWIDTH
                                                : RTE_VECT_SIMD_512) != 0)
        return 3;

    double rate = packets_per_s(&packets, fastest_method(&packets), duration_s);

    printf("{\"packets_per_s\": %.0f, \"sum_of_crcs\": %" PRIu32 "}\n", rate,
           sum_of_crcs(&packets));
    return fflush(stdout) == 0 ? 0 : 3;
}
