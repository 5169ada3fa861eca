#include "tools/sim/fabric/network/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "pipeline/base/prefetch.h"
#include "tools/sim/fabric/deadlock_credit.h"
#include "tools/sim/fabric/network/adapters.h"

#define MIB (UINT64_C(1) << 20)
#define PROGRAM_BYTES (16 * MIB)
#define PACKET_BYTES 400                   /* with its places in the calendar and in a step */
#define TIME_UNDER_WAY_PS (10 * PS_PER_US) /* of each host's traffic, in a fabric that is calm */

/* The number after `label` on a line of the file, or `otherwise`. */
static uint64_t read_number(const char *path, const char *label, uint64_t otherwise)
{
    FILE *file = fopen(path, "re");
    char line[256], *end = NULL, *start = line + strlen(label);
    uint64_t number = 0;

    while (file && !end && fgets(line, sizeof(line), file))
        if (strncmp(line, label, strlen(label)) == 0)
            number = strtoull(start, &end, 10);
    return file && fclose(file) == 0 && end && end != start ? number : otherwise;
}

uint64_t network_available_bytes(void)
{
    uint64_t limits[] = {
        read_number("/proc/meminfo", "MemAvailable:", UINT64_MAX / 1024) * 1024,
        read_number("/sys/fs/cgroup/memory.max", "", UINT64_MAX),
        read_number("/sys/fs/cgroup/memory/memory.limit_in_bytes", "", UINT64_MAX),
    };
    struct rlimit limit;
    uint64_t bytes = getrlimit(RLIMIT_AS, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;

    for (size_t index = 0; index < sizeof(limits) / sizeof(*limits); index++)
        bytes = limits[index] < bytes ? limits[index] : bytes;
    return bytes;
}

uint64_t network_connection_bytes(const struct fabric_spec *spec)
{
    return sizeof(struct connection) + nic_connection_bytes(&spec->nic, spec->topology.planes);
}

/* The most that one host could have under way, where its jobs are single messages. */
static double most_bytes_of_host(const struct fabric_spec *spec)
{
    double bytes = 0;

    FOR_EACH (job, spec->jobs, spec->job_count) {
        if (job->pattern != PATTERN_PERMUTATION && job->pattern != PATTERN_SHIFT &&
            job->pattern != PATTERN_INCAST)
            return INFINITY;
        /* Each queue pair may end with a short packet, and have a probe out on each plane. */
        bytes += (double)job->size_bytes +
                 (double)job->queue_pairs * (1 + spec->topology.planes) * spec->nic.payload_bytes;
    }
    return bytes;
}

static uint64_t packets_under_way(const struct network *network)
{
    const struct topology *topology = network->topology;
    double bytes = 0;

    /* Credit bounds them, to a buffer for each port and lane in use. */
    if (runs_infiniband(network))
        return (uint64_t)topology->end_count * network->spec->link.lanes[0].buffer_bytes /
               network->spec->nic.payload_bytes;
    for (uint32_t host = 0; host < topology->host_count; host++)
        bytes += (double)topology->ends[topology->nodes[host].first_end].speed_bps / 8 *
                 topology->plane_count * (double)TIME_UNDER_WAY_PS / (double)PS_PER_S;
    bytes = fmin(bytes, topology->host_count * most_bytes_of_host(network->spec));
    return (uint64_t)(bytes / network->spec->nic.payload_bytes);
}

uint64_t network_needed_bytes(const struct network *network)
{
    return network->needed_bytes;
}

bool network_fits_memory(struct network *network, uint64_t extra_bytes, struct error *error)
{
    const struct topology *topology = network->topology;
    uint64_t switch_bytes = routing_memory_bytes(network->routing);
    uint64_t host_bytes =
        topology->host_count *
            (sizeof(struct station) + nic_idle_bytes(&network->spec->nic, topology->plane_count)) +
        packets_under_way(network) * PACKET_BYTES;
    uint64_t link_bytes =
        topology->end_count * (sizeof(struct link_end) + sizeof(struct outlet) +
                               sizeof(struct outlet_history) + sizeof(struct known_link)) +
        (runs_infiniband(network) ? adapters_bytes(topology) + credit_finder_bytes(topology) : 0);
    uint64_t needed_bytes = PROGRAM_BYTES + switch_bytes + link_bytes + host_bytes + extra_bytes;
    uint64_t free_bytes = network_available_bytes();

    network->needed_bytes = needed_bytes;
    return needed_bytes <= free_bytes ||
           FAIL(error, STATUS_BAD_INPUT,
                "%s: the fabric needs about %" PRIu64 " MiB of memory, and %" PRIu64
                " MiB are available: %" PRIu64 " MiB for %u switches and their links, %" PRIu64
                " MiB for %u hosts and their packets, and %" PRIu64 " MiB for the jobs",
                network->spec->topology.place, needed_bytes / MIB, free_bytes / MIB,
                (switch_bytes + link_bytes) / MIB, topology->node_count - topology->host_count,
                host_bytes / MIB, topology->host_count, extra_bytes / MIB);
}
