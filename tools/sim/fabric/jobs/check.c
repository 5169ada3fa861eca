/* What can be said against a job once the fabric's hosts are known. */
#include <math.h>
#include <unistd.h>

#include "control/config/text.h"
#include "control/view/units.h"
#include "tools/sim/fabric/jobs/job.h"

#define POSTED_BYTES 64     /* what the network and a NIC keep of a message, at most */
#define ALLOCATION_BYTES 16 /* what malloc adds */
#define TREE_BYTES_PER_SLOT                                                                        \
    600                           /* for each host: its own notes, and its share of switches' sums \
                                   */
#define TREE_BYTES_PER_HOST 65536 /* for its packets on their way */
#define OPEN_FLOWS_PER_HOST 16    /* of a Poisson job that the fabric keeps up with */

/* In floating point, as a refused job can be past any whole number. */
struct demand {
    double flows;
    double open_flows;
    double messages;
    double other_bytes;
};

static bool check_host(const struct topology *topology, uint32_t host, struct error *error)
{
    return host < topology->host_count ||
           REFUSE(error, "there is no host %u; the fabric has hosts 0-%u", host,
                  topology->host_count - 1);
}

static bool check_hosts(const struct job_spec *spec, const struct topology *topology,
                        struct error *error)
{
    uint32_t count = job_host_count(spec, topology);

    if (spec->pattern == PATTERN_INCAST && !check_host(topology, spec->target, error))
        return false;
    for (uint32_t index = 0; index < spec->flows.count; index++) {
        const struct flow_spec *flow = &spec->flows.items[index];

        if (!check_host(topology, RTE_MAX(flow->source, flow->destination), error)) {
            error_prepend(error, "flow %u: ", flow->number);
            return false;
        }
    }
    for (uint32_t rank = 0; spec->hosts && rank < count; rank++)
        if (!check_host(topology, spec->hosts[rank], error))
            return false;
    if (topology->host_count < 2)
        return REFUSE(error, "it needs at least two hosts, and the fabric has one");
    if (spec->pattern == PATTERN_SHIFT && count && spec->offset % count == 0)
        return REFUSE(error,
                      "with offset %u, each of its %u hosts would send to itself; allowed are 1-%u",
                      spec->offset, count, count - 1);
    return true;
}

static struct demand poisson_demand(const struct job_spec *spec, const struct topology *topology)
{
    double flows = poisson_flows_per_ps(spec, topology) * (double)spec->duration_ps * spec->repeat;
    double open_flows = (double)job_host_count(spec, topology) * OPEN_FLOWS_PER_HOST;

    if (spec->repeat)
        open_flows = fmin(open_flows, flows);
    return (struct demand){flows, open_flows, open_flows, 0};
}

/* Those that start at the same moment are all open together. */
static struct demand list_demand(const struct job_spec *spec)
{
    const struct flow_list *list = &spec->flows;
    double open_flows = fmin(list->count, (double)spec->host_count * OPEN_FLOWS_PER_HOST);

    for (uint32_t first = 0, index = 0; index < flow_list_timed_count(list); index++) {
        if (list->items[list->order[index]].start_ps != list->items[list->order[first]].start_ps)
            first = index;
        open_flows = fmax(open_flows, index - first + 1);
    }
    return (struct demand){(double)list->count * (spec->repeat ?: 1), open_flows, open_flows, 0};
}

static struct demand demand_of(const struct job_spec *spec, const struct topology *topology)
{
    double ranks = job_host_count(spec, topology);
    struct demand demand = {0};

    if (spec->pattern == PATTERN_POISSON)
        return poisson_demand(spec, topology);
    if (spec->pattern == PATTERN_LIST)
        return list_demand(spec);
    for (uint32_t index = 0; index < job_phase_count(spec); index++) {
        struct phase_spec phase = job_phase(spec, index);
        const struct exchange *exchange = exchange_of(spec, &phase);
        double flows = ranks;
        double messages = ranks;

        if (exchange == &all_to_all_exchange) {
            flows = messages = ranks * (ranks - 1);
        } else if (exchange == &ring_exchange) {
            messages += (double)chunks_in(phase.size_bytes, spec->chunk_bytes);
        } else if (exchange == &tree_exchange) {
            flows = 2 * TREE_COUNT * ranks;
            messages *= (double)chunks_in(phase.size_bytes, spec->chunk_bytes) + 1;
        } else if (exchange == &in_network_exchange) {
            flows = messages = 0;
            demand.other_bytes =
                ranks * topology->plane_count *
                (TREE_BYTES_PER_HOST + (double)spec->slot_count * TREE_BYTES_PER_SLOT);
        }
        demand.flows = demand.open_flows = fmax(demand.flows, flows);
        demand.messages = fmax(demand.messages, messages);
    }
    return demand;
}

static bool check_size(const struct fabric_spec *fabric, const struct job_spec *spec,
                       const struct topology *topology, uint64_t *memory_bytes, struct error *error)
{
    struct demand demand = demand_of(spec, topology);
    double queue_pair_bytes = (double)(network_connection_bytes(fabric) + sizeof(void *));
    double bytes =
        demand.other_bytes + demand.flows * (sizeof(struct job_flow) + sizeof(double)) +
        demand.open_flows *
            (sizeof(struct channel) + ALLOCATION_BYTES + spec->queue_pairs * queue_pair_bytes) +
        demand.messages * (2 * sizeof(struct message) + (double)spec->queue_pairs * POSTED_BYTES);
    double machine_bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    char texts[2][UNIT_TEXT_BYTES];

    if (demand.flows > MAX_JOB_FLOWS)
        return REFUSE(error, "its %.0f flows would not fit in memory; the most is %u", demand.flows,
                      MAX_JOB_FLOWS);
    if (bytes > machine_bytes)
        return REFUSE(error,
                      "it would not fit in memory: %.0f flows and %.0f messages at a time take "
                      "about %s, and this machine has %s",
                      demand.open_flows, demand.messages,
                      units_bytes((uint64_t)fmin(bytes, 0x1p62), texts[0]),
                      units_bytes((uint64_t)machine_bytes, texts[1]));
    *memory_bytes += (uint64_t)bytes;
    return true;
}

bool jobs_check(const struct fabric_spec *spec, const struct topology *topology,
                uint64_t *memory_bytes, struct error *error)
{
    *memory_bytes = 0;
    if (!spec->job_count)
        return REFUSE(error, "%s: there is no job to run; add a section such as [job NAME]",
                      spec->path);
    for (uint32_t index = 0; index < spec->job_count; index++) {
        const struct job_spec *job = &spec->jobs[index];

        if (!check_hosts(job, topology, error) ||
            !check_size(spec, job, topology, memory_bytes, error)) {
            error_prepend(error, "%s: job %s: ", job->place, job->name);
            return false;
        }
    }
    return true;
}
