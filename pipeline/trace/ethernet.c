#include <inttypes.h>

#include "pipeline/acl/classifier.h"
#include "pipeline/ethernet/classify.h"
#include "pipeline/ethernet/hop.h"
#include "pipeline/trace/steps.h"

/* Only the table's answer is kept, so the prefix is searched for, while a worker waits. */
#define MOST_SEARCHED_ROUTES 200000
#define MOST_SHOWN_PATHS 32
#define PSN_MASK 0xffffff

#define MAC(bytes) mac_format((const struct mac *)(bytes), (char[MAC_TEXT_BYTES]){""})
#define IP(address) ip_format(address, (char[IP_TEXT_BYTES]){""})
#define INTERFACE(params, interface) interface_format(params, interface, (char[NAME_BYTES]){""})

static uint8_t ttl_of(const uint8_t *frame, const struct headers *headers)
{
    return frame[headers->l3_offset +
                 (headers->ip_family == IP_V4 ? IPV4_TTL_AT : IPV6_HOP_LIMIT_AT)];
}

static void say_headers(struct trace *trace, const struct frame *frame)
{
    const struct headers *headers = &frame->headers;
    const uint8_t *data = packet_data(frame->packet), *l4 = data + headers->l4_offset;

    if (headers_broken_at_l2(headers))
        return;
    trace_say(trace, "parse", "%s > %s, type 0x%04x", MAC(frame_source_mac(frame)),
              MAC(frame_destination_mac(frame)), headers->ethertype);
    if (headers->outer_tpid)
        trace_add(trace, ", VLAN %u, PCP %u", headers->outer_tci & TAG_VLAN_MASK,
                  headers->outer_tci >> TAG_PCP_SHIFT);
    if (!headers->ip_family)
        return;

    struct ip_address source = frame_source_ip(frame), destination = frame_destination_ip(frame);

    trace_say(trace, "parse", "%s > %s, protocol %u, DSCP %u, ECN %u, TTL %u", IP(&source),
              IP(&destination), headers->protocol, headers->tos >> 2, headers->tos & ECN_MASK,
              ttl_of(data, headers));
    if (headers->flags & HEADER_PORTS)
        trace_add(trace, ", ports %u > %u", load_be16(l4), load_be16(l4 + 2));
    if (headers->flags & HEADER_BTH)
        trace_say(trace, "parse", "RoCE opcode 0x%02x, queue pair 0x%06x, PSN %u",
                  l4[UDP_HEADER_BYTES], load_be32(l4 + UDP_HEADER_BYTES + 4) & PSN_MASK,
                  load_be32(l4 + UDP_HEADER_BYTES + 8) & PSN_MASK);
}

void say_rule(struct trace *trace, const struct switch_params *params,
              const struct acl_params *list, uint32_t index)
{
    const struct acl_rule_params *rule = &params->acl_rules[index];

    if (rule->number == UINT32_MAX)
        trace_say(trace, "acl", "The default of %s", list->name);
    else
        trace_say(trace, "acl", "Rule %u of %s", rule->number, list->name);
    trace_add(trace, rule->drops ? " drops it" : " permits it");
    if (rule->mirror_port != NO_PORT)
        trace_add(trace, ", mirrors it to %s", params->ports[rule->mirror_port].name);
    if (rule->priority != ACL_KEEP_PRIORITY)
        trace_add(trace, ", and gives it priority %u", rule->priority);
}

static void add_class(struct trace *trace, const struct pipeline *pipeline,
                      const struct packet *packet)
{
    const struct priority_params *class = &pipeline->global->priorities[packet->priority];

    trace_add(trace, ": group %u, queue %u, %s", class->group, class->queue,
              pipeline->ports[packet->in_port].lossless >> packet->priority & 1 ? "lossless"
                                                                                : "lossy");
}

/* `list` is as in an acl_pair. Returns whether the packet goes on, with the priority that it gets.
 */
static bool say_list(struct trace *trace, const struct pipeline *pipeline, struct packet *packet,
                     uint16_t list, struct forecast *forecast)
{
    const struct switch_params *params = pipeline->plan->params;
    uint32_t index = list ? acl_find_rule(pipeline->plan, list, packet) : ACL_NO_RULE;

    if (index == ACL_NO_RULE)
        return true;
    forecast->rules[forecast->rule_count++] = index;
    say_rule(trace, params, &params->acls[list - 1], index);
    if (params->acl_rules[index].priority != ACL_KEEP_PRIORITY) {
        packet->priority = params->acl_rules[index].priority;
        add_class(trace, pipeline, packet);
    }
    return !params->acl_rules[index].drops;
}

static void say_class(struct trace *trace, const struct pipeline *pipeline,
                      const struct frame *frame)
{
    const struct port *port = &pipeline->ports[frame->packet->in_port];
    const struct headers *headers = &frame->headers;
    enum priority_source source = priority_source(&pipeline->plan->ports[port->index], headers);

    if (source == PRIORITY_BY_DSCP)
        trace_say(trace, "classify", "DSCP %u gives", headers->tos >> 2);
    else if (source == PRIORITY_BY_PCP)
        trace_say(trace, "classify", "PCP %u gives", headers->outer_tci >> TAG_PCP_SHIFT);
    else
        trace_say(trace, "classify", "With no field that the port trusts, it gets");
    trace_add(trace, " priority %u", frame->packet->priority);
    add_class(trace, pipeline, frame->packet);
}

static void say_bridging(struct trace *trace, const struct pipeline *pipeline,
                         const struct frame *frame)
{
    const struct mac *mac = frame_destination_mac(frame);
    const struct fdb_entry *entry =
        fdb_find(&pipeline->fdb, frame->interface, mac, pipeline->now_ps);

    trace_say(trace, "bridge", "In VLAN %u, %s ", frame->interface, MAC(mac));
    if (!entry)
        trace_add(trace, "is not in the MAC table, so it is flooded");
    else if (entry->port == NO_PORT)
        trace_add(trace, "is to be discarded");
    else
        trace_add(trace, "is %s on %s", entry->is_static ? "static" : "learned",
                  pipeline->ports[entry->port].params->name);
}

static void say_hop(struct trace *trace, const struct pipeline *pipeline, const struct frame *frame,
                    uint16_t interface, const struct ip_address *address)
{
    uint64_t unused_ps = pipeline->now_ps;
    struct hop hop = hop_to_neighbor(pipeline, interface, address, &unused_ps);
    unsigned queue = pipeline->global->priorities[frame->packet->priority].queue;

    trace_say(trace, "next hop", "%s on %s ", IP(address),
              INTERFACE(pipeline->plan->params, interface));
    if (hop.state != PATH_UP) {
        trace_add(trace, hop.state == PATH_DOWN ? "is down" : "is not resolved");
        return;
    }
    trace_add(trace, "is at %s", MAC(&hop.mac));
    if (hop.port != NO_PORT)
        trace_add(trace, "; queue %u of %s holds %" PRIu64 " bytes", queue,
                  pipeline->ports[hop.port].params->name,
                  (uint64_t)depth_of(&pipeline->ports[hop.port], queue) *
                      pipeline->global->cell_bytes);
}

static void add_prefix(struct trace *trace, const struct switch_params *params,
                       const struct ip_address *destination)
{
    const struct ip_prefix *best = NULL;
    uint32_t count = params->route_count <= MOST_SEARCHED_ROUTES ? params->route_count : 0;

    for (uint32_t index = 0; index < count; index++) {
        const struct ip_prefix *prefix = &params->routes[index].prefix;

        if ((!best || prefix->length > best->length) && ip_prefix_contains(prefix, destination))
            best = prefix;
    }
    trace_add(trace, "takes %s%s", best ? "route " : "a route",
              best ? ip_prefix_format(best, (char[IP_TEXT_BYTES]){""}) : "");
}

static void say_group(struct trace *trace, const struct pipeline *pipeline,
                      const struct frame *frame)
{
    static const char *const ways[] = {
        [BALANCE_HASH] = "by the hash of its flow",
        [BALANCE_ADAPTIVE] = "adaptively: the best grade of queue, and among equals at random",
        [BALANCE_FLOWLET] = "by flowlet: its flow's last path, or after a gap the best grade",
        [BALANCE_ROUND_ROBIN] = "in turn",
    };
    const struct switch_params *params = pipeline->plan->params;
    const struct ecmp_params *ecmp = &params->ecmps[target_index(frame->target)];
    bool is_hashed = ecmp->balance == BALANCE_HASH ||
                     !frame_is_eligible(pipeline->global, ecmp->eligible, frame);

    if (ecmp->path_count > 1)
        trace_add(trace, ", and one of its %u next hops %s%s", ecmp->path_count,
                  ways[is_hashed ? BALANCE_HASH : ecmp->balance],
                  is_hashed && ecmp->balance != BALANCE_HASH ? ", since it is not eligible" : "");
    for (unsigned member = 0; member < ecmp->path_count && member < MOST_SHOWN_PATHS; member++) {
        const struct path_params *path = &params->paths[ecmp->first_path + member];

        say_hop(trace, pipeline, frame, path->interface, &path->via);
    }
}

static void say_routing(struct trace *trace, const struct pipeline *pipeline,
                        const struct frame *frame)
{
    struct ip_address destination = frame_destination_ip(frame);
    enum target_kind kind = target_kind(frame->target);

    trace_say(trace, "route", "%s ", IP(&destination));
    if (kind == TARGET_ECMP || kind == TARGET_BLACKHOLE)
        add_prefix(trace, pipeline->plan->params, &destination);
    if (kind == TARGET_ECMP) {
        say_group(trace, pipeline, frame);
    } else if (kind == TARGET_CONNECTED) {
        trace_add(trace, "is on a link of the router's");
        say_hop(trace, pipeline, frame, (uint16_t)target_index(frame->target), &destination);
    } else {
        trace_add(trace, kind == TARGET_BLACKHOLE   ? ", a blackhole"
                         : kind == TARGET_LOCAL     ? "is the router's own"
                         : kind == TARGET_BROADCAST ? "is a subnet's broadcast address"
                                                    : "matches no route");
    }
}

void say_ethernet_lookups(struct trace *trace, struct pipeline *pipeline, struct packet *packet,
                          struct forecast *forecast)
{
    const struct plan *plan = pipeline->plan;
    struct frame frame;

    classify_burst(plan, &packet, 1, &frame);
    say_headers(trace, &frame);
    forecast->first_lookup = trace->step_count;
    if (headers_broken_at_l2(&frame.headers))
        return;
    if (frame.stage == STAGE_MAC_CONTROL) {
        trace_say(trace, "classify", "A MAC control frame, which is for the port itself");
        return;
    }
    say_class(trace, pipeline, &frame);
    if (!say_list(trace, pipeline, packet, plan->params->ports[packet->in_port].acls.ingress,
                  forecast) ||
        pipeline->program_stage)
        return;
    if (frame.stage == STAGE_BRIDGE)
        say_bridging(trace, pipeline, &frame);
    else if (frame.stage == STAGE_EXCEPTION)
        trace_say(trace, "route", "It is for the router, but is not plain unicast IP");
    else if (frame.stage == STAGE_ROUTE &&
             say_list(trace, pipeline, packet, plan->interfaces[frame.interface].acls.ingress,
                      forecast))
        say_routing(trace, pipeline, &frame);
}

static void add_account(struct trace *trace, const struct pipeline *pipeline,
                        const struct account *account)
{
    uint64_t cell_bytes = pipeline->global->cell_bytes;

    trace_add(trace,
              " now holds %" PRIu64 " bytes, and may grow to %" PRIu64 "; pool %s holds %" PRIu64
              " of %" PRIu64,
              (uint64_t)account->own.used[CELLS] * cell_bytes,
              (uint64_t)(account->own.reserve[CELLS] + account_limit(account)[CELLS]) * cell_bytes,
              pipeline->global->pools[account->pool - pipeline->pools].name,
              (uint64_t)account->pool->used[CELLS] * cell_bytes,
              (uint64_t)account->pool->size[CELLS] * cell_bytes);
}

void say_ethernet_ingress(struct trace *trace, const struct pipeline *pipeline,
                          const struct port *port, const struct group before[GROUP_COUNT])
{
    uint64_t cell_bytes = pipeline->global->cell_bytes;

    for (unsigned number = 0; number < GROUP_COUNT; number++) {
        const struct group *group = &port->groups[number];

        if (group->counters.admitted_packets == before[number].counters.admitted_packets)
            continue;
        trace_say(trace, "admit", "Group %u of %s", number, port->params->name);
        add_account(trace, pipeline, &group->account);
        if (group->headroom_used[CELLS] > before[number].headroom_used[CELLS])
            trace_say(trace, "admit",
                      "The shared buffer refused it, so it is in the headroom, which holds %" PRIu64
                      " of %" PRIu64 " bytes",
                      (uint64_t)group->headroom_used[CELLS] * cell_bytes,
                      (uint64_t)group->headroom.size[CELLS] * cell_bytes);
        if (port->pausing.groups >> number & 1)
            trace_say(trace, "admit", "The group is pausing its sender");
    }
}

void say_ethernet_queue(struct trace *trace, const struct pipeline *pipeline,
                        const struct port *port, unsigned number, uint32_t ahead_cells)
{
    const struct ramp_params *ecn = &port->params->queues[number].ecn;

    trace_say(trace, "admit", "Queue %u of %s", number, port->params->name);
    add_account(trace, pipeline, &port->queues[number].account);
    trace_say(trace, "queue", "It waits in queue %u of %s behind %" PRIu64 " bytes", number,
              port->params->name, (uint64_t)ahead_cells * pipeline->global->cell_bytes);
    if (ecn->enabled)
        trace_add(trace, "; ECN marks from %" PRIu64 " to %" PRIu64, ecn->min_bytes,
                  ecn->max_bytes);
    if (port->paused.queues >> number & 1)
        trace_add(trace, "; the far end has paused the queue");
}

bool say_ethernet_edits(struct trace *trace, const struct head *in, const struct head *out)
{
    struct headers was, is;

    parse_frame(in->bytes, in->stored_bytes, in->frame_bytes, &was);
    parse_frame(out->bytes, out->stored_bytes, out->frame_bytes, &is);
    if (headers_broken_at_l2(&was) || headers_broken_at_l2(&is))
        return false;

    bool is_ip = was.ip_family && is.ip_family;
    bool is_marked =
        is_ip && (is.tos & ECN_MASK) == ECN_CONGESTED && (was.tos & ECN_MASK) != ECN_CONGESTED;

    if (is_marked)
        trace_say(trace, "mark", "ECN is set to CE");
    if (memcmp(in->bytes, out->bytes, ETHERNET_TYPE_AT) != 0)
        trace_say(trace, "edit", "MACs become %s > %s", MAC(out->bytes + ETHERNET_SOURCE_AT),
                  MAC(out->bytes + ETHERNET_DESTINATION_AT));
    if (is_ip && ttl_of(in->bytes, &was) != ttl_of(out->bytes, &is))
        trace_say(trace, "edit", "TTL becomes %u", ttl_of(out->bytes, &is));
    if (is.outer_tpid && (!was.outer_tpid || is.outer_tci != was.outer_tci))
        trace_say(trace, "edit", "It is tagged with VLAN %u", is.outer_tci & TAG_VLAN_MASK);
    else if (was.outer_tpid && !is.outer_tpid)
        trace_say(trace, "edit", "Its tag is removed");
    return is_marked;
}
