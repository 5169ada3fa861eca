/* Finds links that are down, or slower than they should be. */
#include <stdlib.h>

#include "control/fabric/site/inventory.h"
#include "tools/sim/fabric/check/check.h"

#define USUAL_WIDTH 4

struct rated_link {
    /* Links are alike if they join the same models of device at the same levels. */
    uint64_t kind[2];
    uint64_t built_bps;
    uint32_t end;
};

struct expectation {
    uint64_t bps;
    const char *basis;
};

static site_end_t site_end_of(const struct topology *topology, uint32_t index)
{
    const struct link_end *end = &topology->ends[index];

    return SITE_END(SITE_END_NODE(topology->inventory->members[end->node].end), end->number);
}

static uint64_t kind_of(const struct topology *topology, uint32_t end)
{
    if (!topology->inventory)
        return 0;
    return (uint64_t)topology->nodes[topology->ends[end].node].level << 32 |
           site_node_at(topology->inventory, site_end_of(topology, end))->device_id;
}

static int compare_links(const void *a, const void *b)
{
    const struct rated_link *first = a, *second = b;

    for (unsigned side = 0; side < 2; side++)
        if (first->kind[side] != second->kind[side])
            return first->kind[side] < second->kind[side] ? -1 : 1;
    return (first->built_bps > second->built_bps) - (first->built_bps < second->built_bps);
}

/* Of the sorted links, takes those that are like the first, and notes their commonest speed. */
static uint32_t note_usual(const struct rated_link *links, uint32_t count, uint64_t *usual_bps)
{
    uint32_t alike = 0, run = 0, longest = 0;
    uint64_t bps = 0;

    for (; alike < count && memcmp(links[alike].kind, links->kind, sizeof(links->kind)) == 0;
         alike++) {
        run = alike && links[alike].built_bps == links[alike - 1].built_bps ? run + 1 : 1;
        if (run >= longest) {
            longest = run;
            bps = links[alike].built_bps;
        }
    }
    for (uint32_t index = 0; index < alike; index++)
        usual_bps[links[index].end] = bps;
    return alike;
}

/* By the later end of each link, which is a switch's. The caller frees it. */
static uint64_t *find_usual_speeds(const struct topology *topology)
{
    struct rated_link *links = calloc(topology->end_count, sizeof(*links));
    uint64_t *usual_bps = links ? calloc(topology->end_count, sizeof(*usual_bps)) : NULL;
    uint32_t count = 0;

    for (uint32_t end = 0; usual_bps && end < topology->end_count; end++) {
        uint64_t near = kind_of(topology, end), far = kind_of(topology, topology->ends[end].peer);

        if (topology->ends[end].peer < end)
            links[count++] = (struct rated_link){{near < far ? near : far, near < far ? far : near},
                                                 topology->ends[end].built_speed_bps,
                                                 end};
    }
    if (count)
        qsort(links, count, sizeof(*links), compare_links);
    for (uint32_t done = 0; done < count;)
        done += note_usual(links + done, count - done, usual_bps);
    free(links);
    return usual_bps;
}

static struct expectation expect(const struct checked_fabric *fabric, uint32_t index,
                                 uint64_t usual_bps)
{
    const struct topology *topology = fabric->topology;
    const struct link_end *end = &topology->ends[index];

    if (!topology->inventory)
        return (struct expectation){end->built_speed_bps, "file"};

    unsigned level = topology->nodes[end->node].level;
    unsigned far_level = topology->nodes[topology_peer_node(topology, index)].level;
    const struct tier_spec *tier =
        &fabric->spec->topology
             .tiers[RTE_MIN(level < far_level ? level : far_level, (unsigned)TIER_CORE)];
    uint64_t width = site_port_at(topology->inventory, site_end_of(topology, index))->width.value;

    if (tier->has_given_speed)
        return (struct expectation){tier->speed_bps, "file"};
    if (usual_bps > end->built_speed_bps)
        return (struct expectation){usual_bps, "like_links"};
    /* One wire is what a link falls back to, and none is built so. */
    if (width == 1)
        return (struct expectation){end->built_speed_bps * USUAL_WIDTH, "width"};
    return (struct expectation){end->built_speed_bps, "file"};
}

/* Such as "1xHDR", where the site's file says so and no event has changed it. */
static json_t *rate_json(const struct topology *topology, uint32_t index)
{
    const struct link_end *end = &topology->ends[index];
    const struct site_port *port =
        topology->inventory ? site_port_at(topology->inventory, site_end_of(topology, index))
                            : NULL;

    if (!port || !port->speed.value || !end->up || end->speed_bps != end->built_speed_bps)
        return json_null();
    return json_sprintf("%ux%s", site_port_rate(port).width,
                        site_speed_name((enum site_speed)port->speed.value));
}

bool check_speeds(const struct checked_fabric *fabric, json_t *rows, struct error *error)
{
    const struct topology *topology = fabric->topology;
    uint64_t *usual_bps = find_usual_speeds(topology);
    bool ok = usual_bps || FAIL_NO_MEMORY(error);

    for (uint32_t index = 0; ok && index < topology->end_count; index++) {
        const struct link_end *end = &topology->ends[index];
        uint64_t speed_bps = end->up ? end->speed_bps : 0;

        if (end->peer > index)
            continue;

        struct expectation expected = expect(fabric, index, usual_bps[index]);

        if (speed_bps >= expected.bps)
            continue;
        ok = add_row(rows,
                     build_merge(link_end_json(topology, end->peer),
                                 BUILD_OBJECT(NUMBER("speed_bps", speed_bps),
                                              VALUE("rate", rate_json(topology, index)),
                                              NUMBER("expected_bps", expected.bps),
                                              TEXT("basis", expected.basis))),
                     error);
    }
    free(usual_bps);
    return ok;
}
