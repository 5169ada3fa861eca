#include "tools/sim/serve/path_records.h"

#include <stdlib.h>

#include <infiniband/sa.h>

#include "control/subnet/link_rate.h"
#include "tools/sim/serve/table_segments.h"

#define SA_STATUS(code) ((code) << 8)
#define EXACTLY (UMAD_SA_SELECTOR_EXACTLY << UMAD_SA_SELECTOR_SHIFT)
#define LIFETIME_CODE 18

/* In the component mask. The others are not looked at. */
enum {
    BY_DESTINATION_GID = 1 << 2,
    BY_SOURCE_GID = 1 << 3,
    BY_DESTINATION_LID = 1 << 4,
    BY_SOURCE_LID = 1 << 5,
};

struct narrowest {
    uint64_t speed_bps;
    unsigned mtu_bytes;
};

static uint8_t rate_code(uint64_t speed_bps)
{
    static const double gbps_of_code[] = {0,   0,   2.5, 10,  30,  5,   20,  40,  60,
                                          80,  120, 14,  56,  112, 168, 25,  100, 200,
                                          300, 28,  50,  400, 600, 800, 1200};
    double gbps = link_rate_nominal_gbps(link_rate_nearest(speed_bps));
    uint8_t best = 0;

    for (size_t code = 0; code < sizeof(gbps_of_code) / sizeof(*gbps_of_code); code++)
        if (gbps_of_code[code] <= gbps && gbps_of_code[code] > gbps_of_code[best])
            best = (uint8_t)code;
    return best;
}

static void narrow(struct narrowest *way, const struct managed_port *port)
{
    if (port->speed_bps < way->speed_bps)
        way->speed_bps = port->speed_bps;
    if (port->mtu_bytes < way->mtu_bytes)
        way->mtu_bytes = port->mtu_bytes;
}

/* Whether the linear tables lead there over active links. */
static bool walk(const struct subnet *subnet, uint32_t from, uint32_t to, struct narrowest *way)
{
    const struct managed_node *target = subnet_node(subnet, to);

    *way = (struct narrowest){UINT64_MAX, MAX_INFINIBAND_MTU_BYTES};
    narrow(way, &target->ports[!target->is_switch]);
    for (unsigned hop = 0; from != to && hop < UMAD_SMP_MAX_HOPS; hop++) {
        const struct managed_node *node = subnet_node(subnet, from);
        uint8_t port = node->is_switch ? node_route(node, target->address.lid) : !hop;

        if (!port || port > node->port_count || node->ports[port].state != LINK_ACTIVE)
            return false;
        narrow(way, &node->ports[port]);
        from = subnet_far_end(subnet, (struct subnet_port){from, port}).node;
    }
    return from == to;
}

static union ibv_gid gid_of(const struct managed_node *node)
{
    return (union ibv_gid){
        .global = {htobe64(node->address.gid_prefix), htobe64(node_port_guid(node))}};
}

/* Either may be NULL. */
static bool is_named(const struct managed_node *node, const union ibv_gid *gid, const __be16 *lid)
{
    return node->address.lid &&
           (!gid || be64toh(gid->global.interface_id) == node_port_guid(node)) &&
           (!lid || be16toh(*lid) == node->address.lid);
}

static size_t find_paths(const struct subnet *subnet, const struct umad_sa_packet *request,
                         uint8_t *records)
{
    uint64_t mask = be64toh(request->comp_mask);
    uint32_t node_count = subnet_node_count(subnet), from = 0;
    struct ibv_path_record wanted;
    struct narrowest way;
    size_t count = 0;

    memcpy(&wanted, request->data, sizeof(wanted));
    while (from < node_count &&
           !is_named(subnet_node(subnet, from), mask & BY_SOURCE_GID ? &wanted.sgid : NULL,
                     mask & BY_SOURCE_LID ? &wanted.slid : NULL))
        from++;
    for (uint32_t to = 0; from < node_count && to < node_count; to++) {
        const struct managed_node *source = subnet_node(subnet, from);
        const struct managed_node *destination = subnet_node(subnet, to);

        if (!is_named(destination, mask & BY_DESTINATION_GID ? &wanted.dgid : NULL,
                      mask & BY_DESTINATION_LID ? &wanted.dlid : NULL) ||
            !walk(subnet, from, to, &way))
            continue;

        struct ibv_path_record record = {
            .dgid = gid_of(destination),
            .sgid = gid_of(source),
            .dlid = htobe16(destination->address.lid),
            .slid = htobe16(source->address.lid),
            .reversible_numpath = IBV_PATH_RECORD_REVERSIBLE,
            .pkey = htobe16(DEFAULT_PKEY),
            .mtu = EXACTLY | mtu_code(way.mtu_bytes),
            .rate = EXACTLY | rate_code(way.speed_bps),
            .packetlifetime = EXACTLY | LIFETIME_CODE,
        };

        memcpy(records + count++ * sizeof(record), &record, sizeof(record));
    }
    return count;
}

static uint16_t check_request(const struct umad_sa_packet *request)
{
    const struct umad_hdr *header = &request->mad_hdr;

    if (header->base_version != UMAD_BASE_VERSION || header->class_version != UMAD_SA_CLASS_VERSION)
        return UMAD_STATUS_BAD_VERSION;
    if (be16toh(header->attr_id) != UMAD_SA_ATTR_PATH_REC ||
        (header->method != UMAD_METHOD_GET && header->method != UMAD_SA_METHOD_GET_TABLE))
        return UMAD_STATUS_ATTR_NOT_SUPPORTED;
    return be64toh(request->comp_mask) & (BY_SOURCE_GID | BY_SOURCE_LID)
               ? 0
               : SA_STATUS(UMAD_SA_STATUS_INSUF_COMPS);
}

struct umad_sa_packet *path_records_answer(const struct subnet *subnet, const struct mad *request,
                                           size_t *bytes)
{
    size_t record_bytes = sizeof(struct ibv_path_record);
    struct umad_sa_packet asked;
    struct umad_sa_packet *answer =
        calloc(1, sizeof(asked) + subnet_node_count(subnet) * record_bytes);

    if (!answer)
        return NULL;
    memcpy(&asked, request->bytes, sizeof(asked));

    uint16_t status = check_request(&asked);
    size_t count = status ? 0 : find_paths(subnet, &asked, (uint8_t *)answer + SA_HEADER_BYTES);
    bool is_table = asked.mad_hdr.method == UMAD_SA_METHOD_GET_TABLE;

    if (!status && !is_table && count != 1)
        status = SA_STATUS(count ? UMAD_SA_STATUS_TOO_MANY_RECORDS : UMAD_SA_STATUS_NO_RECORDS);
    answer->mad_hdr = asked.mad_hdr;
    answer->mad_hdr.method = is_table ? UMAD_SA_METHOD_GET_TABLE_RESP : UMAD_METHOD_GET_RESP;
    answer->mad_hdr.status = htobe16(status);
    answer->attr_offset = htobe16((uint16_t)(record_bytes / 8));
    answer->comp_mask = asked.comp_mask;
    *bytes = is_table && !status ? SA_HEADER_BYTES + count * record_bytes : SA_MAD_BYTES;
    return answer;
}
