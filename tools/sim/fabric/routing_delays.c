/*
 * How long a frame takes across the idle fabric. Switches cut through, so beside cables and
 * latencies it takes its time on the first link, and the difference at each step down in speed.
 */
#include <math.h>
#include <stdlib.h>

#include "pipeline/base/wire.h"
#include "tools/sim/fabric/routing_state.h"

/* A stretch of links. With none, all is 0. */
struct way {
    double fixed_ps;
    double first_ps_per_byte;
    double last_ps_per_byte;
    double total_ps_per_byte;
};

/* What a row holds is worked out when it is first asked for, since most runs ask for few. */
struct delays {
    uint32_t leaf_count;
    uint32_t row_count;
    uint32_t *leaf_of_switch; /* its index among the leaves */
    uint32_t *row_of_leaf;    /* twins share one */
    uint32_t *first_leaves;   /* of each row, and then the end of them */
    bool *is_filled;
    struct way *rows; /* from each leaf */
    struct way *ways; /* from each switch, while a row is filled */
    struct survey survey;
};

struct delays *delays_create(const struct mesh *mesh)
{
    struct delays *delays = calloc(1, sizeof(*delays));

    if (!delays)
        return NULL;
    delays->leaf_count = mesh->leaf_count;
    delays->leaf_of_switch = calloc(mesh->switch_count, sizeof(uint32_t));
    delays->row_of_leaf = calloc(mesh->leaf_count, sizeof(uint32_t));
    delays->first_leaves = calloc(mesh->leaf_count + 1, sizeof(uint32_t));
    delays->is_filled = calloc(mesh->leaf_count, sizeof(bool));
    delays->ways = calloc(mesh->switch_count, sizeof(struct way));
    if (delays->leaf_of_switch && delays->row_of_leaf && delays->first_leaves &&
        delays->is_filled && delays->ways && survey_init(&delays->survey, mesh)) {
        for (uint32_t leaf = 0; leaf < mesh->leaf_count; leaf++) {
            if (leaf == delays->first_leaves[delays->row_count])
                delays->first_leaves[++delays->row_count] =
                    mesh_end_of_twins(mesh, mesh->built_bps, leaf);
            delays->leaf_of_switch[mesh->leaves[leaf]] = leaf;
            delays->row_of_leaf[leaf] = delays->row_count - 1;
        }
        delays->rows = calloc((size_t)delays->row_count * mesh->leaf_count + 1, sizeof(struct way));
    }
    if (delays->rows)
        return delays;
    delays_free(delays);
    return NULL;
}

void delays_free(struct delays *delays)
{
    if (!delays)
        return;
    free(delays->leaf_of_switch);
    free(delays->row_of_leaf);
    free(delays->first_leaves);
    free(delays->is_filled);
    free(delays->rows);
    free(delays->ways);
    survey_free(&delays->survey);
    free(delays);
}

uint64_t delays_memory_bytes(const struct delays *delays)
{
    return (uint64_t)delays->row_count * delays->leaf_count * sizeof(struct way);
}

static struct way way_of_link(uint64_t speed_bps, uint64_t cable_mm)
{
    double ps_per_byte = 8.0 * PS_PER_S / (double)speed_bps;

    return (struct way){(double)(cable_mm * CABLE_PS_PER_MM), ps_per_byte, ps_per_byte,
                        ps_per_byte};
}

/* The first has links, and a switch lies between the two. */
static struct way join(const struct routing *routing, struct way first, struct way second)
{
    if (second.first_ps_per_byte == 0)
        return first;
    return (struct way){
        .fixed_ps = first.fixed_ps + (double)routing->kinds[0]->global.latency_ps + second.fixed_ps,
        .first_ps_per_byte = first.first_ps_per_byte,
        .last_ps_per_byte = second.last_ps_per_byte,
        .total_ps_per_byte = first.total_ps_per_byte + second.total_ps_per_byte -
                             fmin(first.last_ps_per_byte, second.first_ps_per_byte),
    };
}

static double time_ps(const struct routing *routing, struct way way, uint32_t frame_bytes)
{
    return way.fixed_ps + way.total_ps_per_byte *
                              (routing->subnets ? frame_bytes : ethernet_wire_bytes(frame_bytes));
}

/* Which way is the slowest is judged for a full frame. */
static void fill_row(const struct routing *routing, uint32_t row)
{
    const struct mesh *mesh = &routing->mesh;
    struct delays *delays = routing->delays;
    struct survey *survey = &delays->survey;
    uint32_t first_leaf = delays->first_leaves[row], bytes = routing->spec->nic.payload_bytes;
    struct way *ways = delays->ways, *kept = &delays->rows[(size_t)row * mesh->leaf_count];

    survey_find_routes(survey, mesh, mesh->built_bps, mesh->leaves[first_leaf]);
    memset(ways, 0, mesh->switch_count * sizeof(*ways));
    for (uint32_t rank = 1; rank < survey->count; rank++) {
        uint32_t from = survey->order[rank];

        for (uint32_t at = mesh->first_bundles[from]; at < mesh->first_bundles[from + 1]; at++) {
            const struct bundle *bundle = &mesh->bundles[at];

            if (!survey_is_next_hop(survey, mesh, from, at))
                continue;

            struct way way = join(routing, way_of_link(bundle->slowest_bps, bundle->longest_mm),
                                  ways[bundle->peer]);

            if (time_ps(routing, way, bytes) > time_ps(routing, ways[from], bytes))
                ways[from] = way;
        }
    }
    for (uint32_t leaf = 0; leaf < mesh->leaf_count; leaf++)
        kept[leaf] = ways[mesh->leaves[leaf]];
    if (first_leaf + 1 < delays->first_leaves[row + 1])
        kept[first_leaf] = kept[first_leaf + 1];
    delays->is_filled[row] = true;
}

static double one_way_ps(const struct routing *routing, uint32_t source, uint32_t destination,
                         uint32_t bytes)
{
    const struct topology *topology = routing->topology;
    const struct delays *delays = routing->delays;
    const struct link_end *out = &topology->ends[topology->nodes[source].first_end];
    const struct link_end *in = &topology->ends[topology->nodes[destination].first_end];
    uint32_t from = delays->leaf_of_switch[topology->ends[out->peer].node - topology->host_count];
    uint32_t to = delays->leaf_of_switch[topology->ends[in->peer].node - topology->host_count];
    uint32_t row = delays->row_of_leaf[to];
    struct way way = way_of_link(out->built_speed_bps, out->cable_mm);

    if (from != to) {
        if (!delays->is_filled[row])
            fill_row(routing, row);
        way = join(routing, way, delays->rows[(size_t)row * delays->leaf_count + from]);
    }
    return time_ps(routing, join(routing, way, way_of_link(in->built_speed_bps, in->cable_mm)),
                   bytes);
}

uint64_t routing_round_trip_ps(const struct routing *routing, uint32_t source, uint32_t destination,
                               uint32_t out_bytes, uint32_t back_bytes)
{
    return (uint64_t)llround(one_way_ps(routing, source, destination, out_bytes) +
                             one_way_ps(routing, destination, source, back_bytes));
}
