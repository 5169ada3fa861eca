/* Makes the nodes and ports of every plane from a sketch of one, and gives them addresses. */
#include <inttypes.h>
#include <stdlib.h>

#include "control/config/text.h"
#include "control/fabric/site/inventory.h"
#include "tools/sim/fabric/topology_sketch.h"

#define LOOPBACK_NETWORK UINT32_C(0xac100000) /* 172.16.0.0/12 */
#define MAC_LOCAL_UNICAST 0x02

/* Up to so many switches, each leaf has a /24 or more, so that addresses are easy to read. */
#define ROOMY_SWITCHES 8192
#define ROOMY_SUBNET_ADDRESSES 256

static bool check_count(uint64_t count, uint32_t planes, const char *things, uint64_t most,
                        struct error *error)
{
    return count * planes <= most ||
           REFUSE(error, "the fabric would have %" PRIu64 " %s%s, and the limit is %" PRIu64,
                  count * planes, things, planes > 1 ? " in all its planes" : "", most);
}

bool sketch_check_counts(uint64_t hosts, uint64_t switches, uint64_t links, uint32_t planes,
                         struct error *error)
{
    return check_count(hosts, 1, "hosts", MAX_HOSTS, error) &&
           check_count(switches, planes, "switches", MAX_SWITCHES, error) &&
           check_count(links, planes, "links", MAX_LINKS, error);
}

uint32_t host_of_name(const char *name)
{
    if (strncmp(name, "host", strlen("host")) != 0)
        return NO_NODE;

    const char *digits = name + strlen("host");

    if (!digits[0] || digits[strspn(digits, DIGITS)] || (digits[0] == '0' && digits[1]))
        return NO_NODE;

    uint64_t number = strtoull(digits, NULL, 10);

    return number < MAX_HOSTS ? (uint32_t)number : MAX_HOSTS;
}

/* A switch's port_count is left at 0, to rise as its links are plugged in. */
static void add_nodes(struct topology *topology, const struct sketch *sketch)
{
    uint32_t end = 0;

    for (uint32_t host = 0; host < topology->host_count; host++) {
        struct node *node = &topology->nodes[host];

        if (topology->inventory)
            memcpy(node->name, topology->inventory->members[host].name, NAME_BYTES);
        else
            (void)snprintf(node->name, NAME_BYTES, "host%u", host);
        node->first_end = end;
        end += topology->plane_count;
    }
    for (uint32_t index = 0; index < topology->node_count - topology->host_count; index++) {
        const struct sketch_switch *drawn = &sketch->switches[index % sketch->switch_count];
        struct node *node = &topology->nodes[topology->host_count + index];

        memcpy(node->name, drawn->name, NAME_BYTES);
        node->first_end = end;
        node->plane = (uint8_t)(index / sketch->switch_count);
        node->address = LOOPBACK_NETWORK + 1 + index;
        end += drawn->port_count;
    }
}

static void plug_in(struct topology *topology, const struct sketch_link *link, uint32_t plane)
{
    uint32_t nodes[2], ends[2];

    for (unsigned side = 0; side < 2; side++) {
        nodes[side] = link->nodes[side] < SKETCH_SWITCH
                          ? link->nodes[side]
                          : topology_switch(topology, plane, link->nodes[side] - SKETCH_SWITCH);

        struct node *node = &topology->nodes[nodes[side]];

        ends[side] =
            node->first_end + (link->numbers[side] ? link->indices[side] : node->port_count);
        node->port_count++;
    }
    for (unsigned side = 0; side < 2; side++)
        topology->ends[ends[side]] = (struct link_end){
            .node = nodes[side],
            .peer = ends[!side],
            .cable_mm = link->cable_mm,
            .built_speed_bps = link->speed_bps,
            .speed_bps = link->speed_bps,
            .up = true,
            .number = link->numbers[side] ?: topology->nodes[nodes[side]].port_count,
        };
}

/* A breadth-first walk over plane 0's switches. `steps` is by index, and 0 where it has not been.
 */
struct walk {
    uint32_t *steps;
    uint32_t *queue;
    uint32_t count;
};

static void walk_to(struct walk *walk, uint32_t index, uint32_t steps)
{
    if (walk->steps[index])
        return;
    walk->steps[index] = steps;
    walk->queue[walk->count++] = index;
}

static void walk_from_hosts(const struct topology *topology, uint32_t host_count, struct walk *walk)
{
    memset(walk->steps, 0, topology->plane_switch_count * sizeof(*walk->steps));
    walk->count = 0;
    for (uint32_t host = 0; host < host_count; host++)
        walk_to(walk,
                topology_peer_node(topology, topology->nodes[host].first_end) -
                    topology->host_count,
                1);
    for (uint32_t next = 0; next < walk->count; next++) {
        const struct node *node = &topology->nodes[topology->host_count + walk->queue[next]];

        for (uint32_t end = node->first_end; end < node->first_end + node->port_count; end++)
            if (topology_peer_node(topology, end) >= topology->host_count)
                walk_to(walk, topology_peer_node(topology, end) - topology->host_count,
                        walk->steps[walk->queue[next]] + 1);
    }
}

static bool check_connected(const struct topology *topology, const char *place, struct walk *walk,
                            struct error *error)
{
    uint32_t lost = 0;

    walk_from_hosts(topology, 1, walk);
    if (walk->count == topology->plane_switch_count)
        return true;
    while (walk->steps[lost])
        lost++;
    return REFUSE(error,
                  "%s: the fabric is disconnected: no way leads from %s to %s. It reaches %u of "
                  "the %u switches",
                  place, topology->nodes[0].name, topology->nodes[topology->host_count + lost].name,
                  walk->count, topology->plane_switch_count);
}

static bool find_levels(struct topology *topology, const char *place, struct error *error)
{
    uint32_t count = topology->plane_switch_count;
    struct walk walk = {.steps = calloc(2 * (size_t)count, sizeof(uint32_t))};

    if (!walk.steps)
        return FAIL_NO_MEMORY(error);
    walk.queue = walk.steps + count;

    bool ok = check_connected(topology, place, &walk, error);

    walk_from_hosts(topology, topology->host_count, &walk);
    for (uint32_t node = topology->host_count; node < topology->node_count; node++) {
        uint32_t steps = walk.steps[(node - topology->host_count) % count];

        topology->nodes[node].level = steps < UINT8_MAX ? (uint8_t)steps : UINT8_MAX;
    }
    free(walk.steps);
    return ok;
}

static uint32_t round_up(uint32_t value, uint32_t step)
{
    return (value + step - 1) / step * step;
}

static uint32_t power_of_two_from(uint32_t least, uint32_t value)
{
    while (least < value)
        least *= 2;
    return least;
}

/* Numbers a switch's hosts from `subnet` + 1, and returns how many it has. */
static uint32_t number_hosts(struct topology *topology, const struct node *node, uint32_t subnet)
{
    uint32_t count = 0;

    for (uint32_t end = node->first_end; end < node->first_end + node->port_count; end++)
        if (topology_peer_node(topology, end) < topology->host_count)
            topology->nodes[topology_peer_node(topology, end)].address = subnet + ++count;
    return count;
}

/* Each leaf has an aligned block, and so has each pod, so that one route can stand for either. */
static void assign_addresses(struct topology *topology, const struct sketch *sketch)
{
    uint32_t least = sketch->switch_count <= ROOMY_SWITCHES ? ROOMY_SUBNET_ADDRESSES : 1;
    uint32_t used = 0, pod_addresses = 0;

    for (uint32_t index = 0; index < sketch->switch_count; index++) {
        const struct node *node = &topology->nodes[topology_switch(topology, 0, index)];
        uint32_t hosts = number_hosts(topology, node, 0);
        uint32_t addresses = power_of_two_from(least, hosts + 1);

        if (!hosts)
            continue;
        if (sketch->switches[index].starts_pod && used) {
            pod_addresses = pod_addresses ? pod_addresses : power_of_two_from(1, used);
            used = round_up(used, pod_addresses);
        }
        used = round_up(used, addresses);
        number_hosts(topology, node, HOST_NETWORK + used);
        for (uint32_t plane = 0; plane < topology->plane_count; plane++)
            topology->nodes[topology_switch(topology, plane, index)].subnet = HOST_NETWORK + used;
        used += addresses;
    }
}

static bool assemble(struct topology *topology, const struct topology_spec *spec,
                     const struct sketch *sketch, struct error *error)
{
    topology->inventory = spec->inventory;
    topology->host_count = sketch->host_count;
    topology->plane_count = spec->planes;
    topology->plane_switch_count = sketch->switch_count;
    topology->node_count = sketch->host_count + spec->planes * sketch->switch_count;
    topology->end_count = 2 * spec->planes * sketch->link_count;
    topology->nodes = calloc(topology->node_count, sizeof(*topology->nodes));
    topology->ends = calloc(topology->end_count, sizeof(*topology->ends));
    if (!topology->nodes || !topology->ends)
        return FAIL_NO_MEMORY(error);
    add_nodes(topology, sketch);
    for (uint32_t plane = 0; plane < spec->planes; plane++)
        for (uint32_t link = 0; link < sketch->link_count; link++)
            plug_in(topology, &sketch->links[link], plane);
    assign_addresses(topology, sketch);
    return find_levels(topology, spec->graph_path ?: spec->place, error);
}

struct topology *topology_build(const struct fabric_spec *spec, struct error *error)
{
    const struct topology_spec *shape = &spec->topology;
    struct topology *topology = calloc(1, sizeof(*topology));
    struct sketch sketch = {0};

    if (!topology) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }

    bool ok = (shape->kind == TOPOLOGY_SITE    ? sketch_site
               : shape->kind == TOPOLOGY_GRAPH ? sketch_read
                                               : sketch_draw)(&sketch, shape, error) &&
              assemble(topology, shape, &sketch, error);

    free(sketch.switches);
    free(sketch.links);
    if (ok)
        return topology;
    topology_free(topology);
    return NULL;
}

void topology_free(struct topology *topology)
{
    if (!topology)
        return;
    free(topology->nodes);
    free(topology->ends);
    free(topology);
}

struct mac topology_mac(const struct topology *topology, uint32_t node, unsigned port)
{
    bool is_switch = node >= topology->host_count;
    struct mac mac = {{MAC_LOCAL_UNICAST, is_switch}};

    store_be32(mac.bytes + 2, is_switch ? node - topology->host_count : port << 24 | node);
    return mac;
}

const char *topology_label(const struct topology *topology, uint32_t node,
                           char label[NODE_LABEL_BYTES])
{
    const struct node *named = &topology->nodes[node];

    if (node < topology->host_count || topology->plane_count == 1)
        memcpy(label, named->name, NAME_BYTES);
    else
        (void)snprintf(label, NODE_LABEL_BYTES, "plane%u-%s", named->plane, named->name);
    return label;
}
