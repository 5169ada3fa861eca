/* Makes groups, and keeps their members' hops up to date. */
#include "pipeline/ethernet/ecmp.h"

#include <math.h>
#include <stdlib.h>

/* Shuffling ahead spares each packet the wait for a random number. */
#define LEAST_DECK_CARDS 32

/* The queue at a narrows is a guess, so it grows only to so many times the last threshold. */
#define DEEPEST_NARROWS 2.0

static unsigned common_divisor(unsigned a, unsigned b)
{
    while (b) {
        unsigned rest = a % b;

        a = b;
        b = rest;
    }
    return a;
}

/* In each round a member gets a slot if its share of the rounds so far has passed a whole number.
 */
static void spread_slots(struct ecmp *ecmp, unsigned heaviest)
{
    uint32_t slot = 0;

    for (unsigned round = 0; round < heaviest; round++) {
        for (uint16_t index = 0; index < ecmp->member_count; index++) {
            unsigned weight = ecmp->members[index].weight;

            if ((round + 1) * weight / heaviest > round * weight / heaviest)
                ecmp->slots[slot++] = index;
        }
    }
    for (uint32_t card = 0; card < ecmp->deck_count; card++)
        ecmp->deck[card] = ecmp->slots[card % ecmp->slot_count];
}

static struct ecmp *ecmp_create(const struct plan *plan, uint32_t index)
{
    const struct ecmp_params *params = &plan->params->ecmps[index];
    const struct path_params *paths = &plan->params->paths[params->first_path];
    struct ecmp *ecmp = calloc(1, sizeof(*ecmp) + params->path_count * sizeof(struct member));
    unsigned divisor = paths[0].weight, heaviest = 1;

    if (!ecmp)
        return NULL;
    ecmp->balance = params->balance;
    ecmp->eligible = params->eligible;
    ecmp->member_count = params->path_count;
    ecmp->random = random_make(plan->params->global.seed, plan->ecmp_signatures[index]);
    for (unsigned member = 1; member < params->path_count; member++)
        divisor = common_divisor(divisor, paths[member].weight);
    for (unsigned member = 0; member < params->path_count; member++) {
        uint16_t weight = (uint16_t)(paths[member].weight / divisor);

        ecmp->members[member].weight = weight;
        ecmp->slot_count += weight;
        heaviest = weight > heaviest ? weight : heaviest;
    }
    for (ecmp->deck_count = ecmp->slot_count;
         ecmp->member_count > 1 && ecmp->deck_count < LEAST_DECK_CARDS;)
        ecmp->deck_count += ecmp->slot_count;
    ecmp->slots = calloc((size_t)ecmp->slot_count + ecmp->deck_count + 1, sizeof(*ecmp->slots));
    if (!ecmp->slots) {
        free(ecmp);
        return NULL;
    }
    ecmp->deck = ecmp->slots + ecmp->slot_count;
    spread_slots(ecmp, heaviest);
    if (ecmp->balance == BALANCE_ROUND_ROBIN)
        ecmp->cursor = random_below(&ecmp->random, ecmp->slot_count);
    return ecmp;
}

static bool size_flowlets(struct ecmp *ecmp, uint32_t count)
{
    if (ecmp->balance != BALANCE_FLOWLET || ecmp->flowlet_count == count)
        return true;
    free(ecmp->flowlets);
    ecmp->flowlets = calloc(count, sizeof(*ecmp->flowlets));
    ecmp->flowlet_count = ecmp->flowlets ? count : 0;
    return ecmp->flowlets != NULL;
}

static uint64_t speed_bps_of(const struct pipeline *pipeline, const struct member *member)
{
    return member->queues ? pipeline->ports[member->hop.port].wire.speed_bps : 0;
}

/* A slower member's thresholds are lower in proportion, so that a grade is one length of wait. */
static void scale_thresholds(const struct pipeline *pipeline, struct ecmp *ecmp)
{
    const struct global_params *global = pipeline->global;
    struct member *end = ecmp->members + ecmp->member_count;
    uint64_t fastest_bps = 1;

    for (const struct member *member = ecmp->members; member < end; member++)
        if (speed_bps_of(pipeline, member) > fastest_bps)
            fastest_bps = speed_bps_of(pipeline, member);
    for (struct member *member = ecmp->members; member < end; member++) {
        uint64_t speed_bps = speed_bps_of(pipeline, member);
        uint64_t slowness = speed_bps ? (fastest_bps << SLOWNESS_SHIFT) / speed_bps : 0;

        member->slowness = slowness < UINT32_MAX ? (uint32_t)slowness : UINT32_MAX;
        for (unsigned grade = 0; grade < ADAPTIVE_THRESHOLD_COUNT; grade++) {
            unsigned __int128 scaled =
                (unsigned __int128)global->adaptive_thresholds_bytes[grade] * speed_bps;

            member->thresholds_cells[grade] = (int32_t)cells_for(
                (uint64_t)((scaled + fastest_bps - 1) / fastest_bps), global->cell_bytes);
        }
    }
}

static uint64_t wire_bytes_of(const struct member *member)
{
    return member->bytes + member->packets * ETHERNET_OVERHEAD_BYTES;
}

/*
 * The member with the most weight for its speed is taken to be good for all of that speed. Equal
 * weights are what a route has when nothing is known of its ways.
 */
static void find_narrows(const struct pipeline *pipeline, struct ecmp *ecmp)
{
    struct member *end = ecmp->members + ecmp->member_count;
    bool looks_at_queues = ecmp->balance == BALANCE_ADAPTIVE || ecmp->balance == BALANCE_FLOWLET;
    bool is_weighted = ecmp->slot_count > ecmp->member_count;
    double least_bps = INFINITY; /* for a unit of weight */

    for (const struct member *member = ecmp->members; member < end; member++)
        if (member->queues)
            least_bps = fmin(least_bps, (double)speed_bps_of(pipeline, member) / member->weight);
    ecmp->has_narrows = false;
    for (struct member *member = ecmp->members; member < end; member++) {
        double stretch = (double)speed_bps_of(pipeline, member) / member->weight / least_bps;

        if (!looks_at_queues || !is_weighted || stretch <= 1) {
            member->narrows = (struct narrows){0};
            member->beyond_cells = 0;
            continue;
        }
        if (member->narrows.stretch == 0)
            member->narrows.seen_bytes = wire_bytes_of(member);
        member->narrows.stretch = stretch;
        ecmp->has_narrows = true;
    }
}

void ecmp_look_beyond(const struct pipeline *pipeline, struct ecmp *ecmp)
{
    double idle_s = (double)(pipeline->now_ps - ecmp->looked_beyond_ps) / (double)PS_PER_S;
    double cell_bytes = pipeline->global->cell_bytes;

    ecmp->looked_beyond_ps = pipeline->now_ps;
    for (struct member *member = ecmp->members; member < ecmp->members + ecmp->member_count;
         member++) {
        struct narrows *narrows = &member->narrows;

        if (narrows->stretch == 0)
            continue;

        double added_bytes =
            (double)(wire_bytes_of(member) - narrows->seen_bytes) * narrows->stretch;
        double drained_bytes = idle_s * (double)speed_bps_of(pipeline, member) / 8;
        double most_cells = fmin(
            DEEPEST_NARROWS * member->thresholds_cells[ADAPTIVE_THRESHOLD_COUNT - 1], INT32_MAX);

        narrows->seen_bytes = wire_bytes_of(member);
        narrows->queued_bytes = fmax(
            fmin(narrows->queued_bytes + added_bytes, most_cells * cell_bytes) - drained_bytes, 0);
        member->beyond_cells = (int32_t)(narrows->queued_bytes / cell_bytes);
    }
}

static uint16_t plain_bytes_of(const struct member *member)
{
    if (!member->queues || !interface_is_port(member->hop.interface))
        return 0;

    const struct port *port = member_port(member);

    if (!port->up || port->remote)
        return 0;
    return port->mtu_bytes < member->hop.mtu_bytes ? port->mtu_bytes : member->hop.mtu_bytes;
}

struct ecmp *ecmp_refresh(struct pipeline *pipeline, uint32_t index)
{
    const struct switch_params *params = pipeline->plan->params;
    const struct path_params *paths = &params->paths[params->ecmps[index].first_path];

    if (!pipeline->ecmps[index])
        pipeline->ecmps[index] = ecmp_create(pipeline->plan, index);

    struct ecmp *ecmp = pipeline->ecmps[index];

    if (!ecmp || !size_flowlets(ecmp, params->global.flowlet_entries))
        return NULL;
    ecmp->epoch = pipeline->path_epoch;
    ecmp->valid_until_ps = pipeline->now_ps + LONG_AGO_PS;
    ecmp->up_count = 0;
    for (unsigned member = 0; member < ecmp->member_count; member++) {
        struct hop hop = hop_resolve(pipeline, paths[member].interface, &paths[member].via,
                                     &ecmp->valid_until_ps);

        ecmp->members[member].hop = hop;
        ecmp->members[member].queues =
            hop.state == PATH_UP && hop.port != NO_PORT ? pipeline->ports[hop.port].queues : NULL;
        ecmp->members[member].plain_bytes = plain_bytes_of(&ecmp->members[member]);
        ecmp->members[member].via = &paths[member].via;
        ecmp->up_count += hop.state == PATH_UP;
    }
    scale_thresholds(pipeline, ecmp);
    find_narrows(pipeline, ecmp);
    return ecmp;
}

void ecmp_keep_times_near(struct ecmp *ecmp, uint64_t now_ps)
{
    time_keep_near(&ecmp->valid_until_ps, now_ps);
    time_keep_near(&ecmp->looked_beyond_ps, now_ps);
    for (uint32_t entry = 0; entry < ecmp->flowlet_count; entry++)
        time_keep_near(&ecmp->flowlets[entry].seen_ps, now_ps);
}

void ecmp_free(struct ecmp *ecmp)
{
    if (!ecmp)
        return;
    free(ecmp->slots);
    free(ecmp->flowlets);
    free(ecmp);
}
