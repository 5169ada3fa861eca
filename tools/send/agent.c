#include "tools/send/agent.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "pipeline/infiniband/crc.h"

#define DEFAULT_SPEED_BPS UINT64_C(400000000000)

/* Interfaces of two namespaces may have the same name. */
static uint64_t default_guid(const struct device_params *device)
{
    char name[DEVICE_TARGET_BYTES + 32];
    struct stat space;

    if (stat("/proc/self/ns/net", &space) != 0)
        space.st_ino = 0;
    (void)snprintf(name, sizeof(name), "%" PRIu64 " %s", (uint64_t)space.st_ino, device->target);
    return guid_make_up(name);
}

bool agent_open(struct managed_node *node, const struct send_options *options, struct error *error)
{
    const char *target = options->device.target, *slash = strrchr(target, '/');
    const char *name = options->name[0] ? options->name : slash ? slash + 1 : target;
    struct port_params port = {
        .speed_bps = options->speed_bps ? options->speed_bps : DEFAULT_SPEED_BPS,
        .mtu_bytes = MAX_INFINIBAND_MTU_BYTES,
        .link.lane_count = options->lane_count,
    };

    if (!node_open_adapter(node, options->guid ? options->guid - 1 : default_guid(&options->device),
                           name, &port, error))
        return false;
    node->address.lid = options->lid;
    return true;
}

enum agent_verdict agent_take(struct managed_node *node, const struct packet *packet,
                              uint8_t answer[MAD_PACKET_BYTES])
{
    struct mad mad;

    if (packet_length(packet) != MAD_PACKET_BYTES ||
        packet_read(packet, answer, MAD_PACKET_BYTES) != MAD_PACKET_BYTES ||
        !mad_from_packet(&mad, answer) || mad_is_answer(&mad) || packet_crc_faults(packet) ||
        (mad.dlid != PERMISSIVE_LID && (!mad.dlid || mad.dlid != node->address.lid)))
        return AGENT_PASSES;
    if (node_handle(node, 1, &mad) != 1)
        return AGENT_KEEPS;
    mad_to_packet(&mad, answer);
    return AGENT_ANSWERS;
}

void agent_follow_link(struct managed_node *node, bool is_trained)
{
    if (node->ports[1].has_carrier != is_trained)
        node_set_link(node, 1, is_trained, node->ports[1].speed_bps);
}
