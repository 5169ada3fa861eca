#include "tools/sim/fabric/routing_table.h"

#include <math.h>
#include <stdlib.h>

#define USUAL_MAX_WEIGHT 100
#define WHOLE_WITHIN 1e-6

/* Returns the array, perhaps moved, with room for `needed`; or NULL, and leaves it. */
static void *grown(void *array, uint32_t *room, uint32_t needed, size_t element_bytes)
{
    if (needed <= *room)
        return array;
    array = reallocarray(array, needed + needed / 2, element_bytes);
    if (array)
        *room = needed + needed / 2;
    return array;
}

static bool group_is(const struct route_table *table, uint32_t group, const struct next_hop *hops,
                     uint32_t count)
{
    if (group == NO_GROUP)
        return !count;
    return table->groups[group].hop_count == count &&
           memcmp(&table->hops[table->groups[group].first_hop], hops, count * sizeof(*hops)) == 0;
}

static bool find_or_add_group(struct route_table *table, const struct next_hop *hops,
                              uint32_t count, uint32_t *group, struct error *error)
{
    uint32_t hash = (uint32_t)hash_bytes(0, hops, count * sizeof(*hops)), cursor = 0;

    while ((*group = hash_index_next(&table->group_index, hash, &cursor)) != NO_ITEM)
        if (group_is(table, *group, hops, count))
            return true;

    struct hop_group *groups =
        grown(table->groups, &table->group_room, table->group_count + 1, sizeof(*groups));

    if (!groups)
        return FAIL_NO_MEMORY(error);
    table->groups = groups;

    struct next_hop *all_hops =
        grown(table->hops, &table->hop_room, table->hop_count + count, sizeof(*hops));

    if (!all_hops)
        return FAIL_NO_MEMORY(error);
    table->hops = all_hops;
    memcpy(&all_hops[table->hop_count], hops, count * sizeof(*hops));
    *group = table->group_count++;
    groups[*group] = (struct hop_group){table->hop_count, count};
    table->hop_count += count;
    return hash_index_add(&table->group_index, hash, *group, error);
}

bool route_table_add(struct route_table *table, uint32_t first_address, const struct next_hop *hops,
                     uint32_t hop_count, struct error *error)
{
    uint32_t group = table->run_count ? table->runs[table->run_count - 1].group : NO_GROUP;

    if (group_is(table, group, hops, hop_count))
        return true;
    group = NO_GROUP;
    if (hop_count && !find_or_add_group(table, hops, hop_count, &group, error))
        return false;

    struct address_run *runs =
        grown(table->runs, &table->run_room, table->run_count + 1, sizeof(*runs));

    if (!runs)
        return FAIL_NO_MEMORY(error);
    table->runs = runs;
    runs[table->run_count++] = (struct address_run){first_address, group};
    return true;
}

static bool same_items(const void *a, uint32_t a_count, const void *b, uint32_t b_count,
                       size_t item_bytes)
{
    return a_count == b_count && (!a_count || memcmp(a, b, a_count * item_bytes) == 0);
}

bool route_table_equal(const struct route_table *a, const struct route_table *b)
{
    return same_items(a->runs, a->run_count, b->runs, b->run_count, sizeof(*a->runs)) &&
           same_items(a->groups, a->group_count, b->groups, b->group_count, sizeof(*a->groups)) &&
           same_items(a->hops, a->hop_count, b->hops, b->hop_count, sizeof(*a->hops));
}

void route_table_free(struct route_table *table)
{
    free(table->runs);
    free(table->groups);
    free(table->hops);
    hash_index_free(&table->group_index);
    *table = (struct route_table){0};
}

uint32_t route_table_write_routes(const struct route_table *table, uint32_t last_address,
                                  struct route_params *routes)
{
    uint32_t count = 0;

    for (uint32_t index = 0; index < table->run_count; index++) {
        const struct address_run *run = &table->runs[index];
        uint32_t address = run->first_address;
        uint32_t end = index + 1 < table->run_count ? run[1].first_address
                                                    : HOST_NETWORK + (1U << HOST_NETWORK_BITS);

        for (; run->group != NO_GROUP && address < end && address <= last_address; count++) {
            int bits = __builtin_ctz(address);

            while (address + (1U << bits) > end)
                bits--;
            if (routes) {
                routes[count] = (struct route_params){
                    .ecmp = run->group, .prefix = {{.family = IP_V4}, (uint8_t)(32 - bits)}};
                store_be32(routes[count].prefix.address.bytes, address);
            }
            address += 1U << bits;
        }
    }
    return count;
}

static bool are_whole(const double *shares, uint32_t count, double scale)
{
    for (uint32_t index = 0; index < count; index++) {
        double weight = shares[index] * scale;

        if (fabs(weight - (double)(uint32_t)(weight + WHOLE_WITHIN)) > WHOLE_WITHIN)
            return false;
    }
    return true;
}

void weigh_hops(struct next_hop *hops, const double *shares, uint32_t count)
{
    double most = 0, least = INFINITY;
    unsigned heaviest = 1;

    for (uint32_t index = 0; index < count; index++) {
        most = shares[index] > most ? shares[index] : most;
        least = shares[index] < least ? shares[index] : least;
    }

    /* A group keeps a slot for each unit of weight, so large weights are only for tiny shares. */
    unsigned limit = least * USUAL_MAX_WEIGHT < most ? MAX_PATH_WEIGHT : USUAL_MAX_WEIGHT;

    while (heaviest < limit && !are_whole(shares, count, heaviest / most))
        heaviest++;
    for (uint32_t index = 0; index < count; index++) {
        long weight = lrint(shares[index] * (heaviest / most));

        hops[index].weight = weight < 1 ? 1 : (uint16_t)weight;
    }
}
