/* Finds a job's trees, shares each collective among them, and finds others when one breaks. */
#include <stdarg.h>
#include <stdlib.h>

#include "control/view/units.h"
#include "tools/sim/fabric/jobs/jobs.h"
#include "tools/sim/fabric/network/adapters.h"
#include "tools/sim/fabric/network/connections.h"
#include "tools/sim/fabric/reduction/state.h"

struct group *group_create(struct network *network, uint32_t job, uint64_t key, group_ended *ended,
                           void *owner, struct error *error)
{
    const struct job_spec *spec = &network->spec->jobs[job];
    uint32_t rank_count = job_host_count(spec, network->topology);

    for (uint32_t rank = 0; rank < rank_count; rank++)
        if (!adapter_check_job(network, spec, spec->hosts ? spec->hosts[rank] : rank, error))
            return NULL;
    if (!network->groups)
        network->groups =
            calloc(1, sizeof(struct groups) + network->topology->end_count * sizeof(uint32_t));

    struct group *group = malloc(sizeof(*group));
    uint64_t *sent_bytes = calloc(rank_count + 1, sizeof(*sent_bytes));

    if (!network->groups || !group || !sent_bytes) {
        free(group);
        free(sent_bytes);
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    *group = (struct group){
        .next = network->groups->first,
        .network = network,
        .spec = spec,
        .traffic = &network->traffics[job],
        .ended = ended,
        .owner = owner,
        .random = {key},
        .outcome.sent_bytes = sent_bytes,
        .collective = {.rank_count = rank_count,
                       .segment_bytes = network->spec->nic.payload_bytes / 8 * 8,
                       .datatype = spec->datatype,
                       .op = spec->reduction_op},
    };
    return network->groups->first = group;
}

static void add_news(struct group *group, enum group_news news, uint64_t now_ps)
{
    network_add_note(
        group->network,
        (struct note){.time_ps = now_ps, .subject = group, .tag = news, .kind = NOTE_GROUP});
}

void group_fail(struct group *group, uint64_t now_ps, const char *format, ...)
{
    va_list arguments;

    if (group->outcome.failure[0])
        return;
    va_start(arguments, format);
    vsnprintf(group->outcome.failure, sizeof(group->outcome.failure), format, arguments);
    va_end(arguments);
    add_news(group, GROUP_HAS_ENDED, now_ps);
}

/* Within a step, hosts do not take their turns in order of time. */
void group_note_done(struct group *group, uint64_t now_ps)
{
    group->latest_ps = time_later(group->latest_ps, now_ps);
    if (--group->awaited_seats == 0)
        add_news(group, GROUP_HAS_ENDED, group->latest_ps);
}

static void pull_all(struct group *group)
{
    while (group->planting_count)
        planting_pull(&group->plantings[--group->planting_count]);
    group->awaited_seats = 0;
}

/* With a tree in no plane, it fails with STATUS_EXPECTATION_FAILED and leaves the old ones. */
static bool plant(struct group *group, struct error *error)
{
    const struct network *network = group->network;
    struct planting chosen[MAX_PLANES];
    unsigned count = 0;

    for (unsigned plane = 0; plane < network->topology->plane_count; plane++) {
        chosen[count] = (struct planting){group, .plane = plane};
        if (tree_choose(&chosen[count].tree, network, group->spec, plane,
                        network->groups->tree_counts, error)) {
            count++;
            continue;
        }
        tree_free(&chosen[count].tree);
        if (error->status != STATUS_EXPECTATION_FAILED) {
            while (count)
                tree_free(&chosen[--count].tree);
            return false;
        }
    }
    if (!count)
        return false;
    group->outcome.rebuilds += group->planting_count != 0;
    pull_all(group);
    memcpy(group->plantings, chosen, count * sizeof(*chosen));
    group->outcome.tree_count = group->planting_count = count;
    for (unsigned index = 0; index < count; index++) {
        const struct tree *tree = &group->plantings[index].tree;

        group->outcome.trees[index] = (struct tree_summary){
            tree->vertices[0].node, tree->vertex_count - group->collective.rank_count,
            tree_depth(tree)};
        if (!planting_set(&group->plantings[index], error))
            return false;
    }
    return true;
}

static void share_out(struct group *group, uint64_t now_ps)
{
    uint64_t count = collective_piece_count(&group->collective), first = 0;

    for (unsigned index = 0; index < group->planting_count; index++) {
        uint64_t share = count / group->planting_count + (index < count % group->planting_count);

        planting_begin(&group->plantings[index], first, share, now_ps);
        first += share;
    }
}

bool group_begin(struct group *group, const struct phase_spec *phase, uint64_t now_ps,
                 struct error *error)
{
    char text[UNIT_TEXT_BYTES];

    group->collective.key = random_next(&group->random);
    group->collective.pattern = phase->pattern;
    group->collective.size_bytes = phase->pattern == PATTERN_BARRIER ? 0 : phase->size_bytes;
    group->earlier_bytes = group->outcome.received_bytes;
    group->is_running = true;
    if (group->planting_count || plant(group, error))
        share_out(group, now_ps);
    else if (error->status == STATUS_EXPECTATION_FAILED)
        group_fail(group, now_ps, "it could have no aggregation tree at %s: %s",
                   units_time(now_ps / PS_PER_NS, text), error->message);
    else
        return false;
    return true;
}

void groups_review(struct network *network)
{
    for (struct group *group = network->groups ? network->groups->first : NULL; group;
         group = group->next)
        add_news(group, GROUP_MAY_BE_BROKEN, network->now_ps);
}

/* A collective starts again on new trees, so that no sum mixes the old order with the new. */
static bool mend(struct group *group, uint64_t now_ps, struct error *error)
{
    bool is_broken = false, was_busy = group->awaited_seats;

    for (unsigned index = 0; index < group->planting_count; index++)
        is_broken |= tree_find_break(&group->plantings[index].tree, group->network,
                                     group->plantings[index].plane) != NULL;
    if (!is_broken || group->outcome.failure[0])
        return true;
    if (!plant(group, error))
        return error->status == STATUS_EXPECTATION_FAILED;
    if (was_busy) {
        group->outcome.received_bytes = group->earlier_bytes;
        share_out(group, now_ps);
    }
    return true;
}

bool group_attend(struct group *group, uint32_t news, uint64_t now_ps, struct error *error)
{
    if (news == GROUP_MAY_BE_BROKEN)
        return mend(group, now_ps, error);
    if (!group->is_running)
        return true;
    group->is_running = false;
    return group->ended(group->owner, now_ps, error);
}

void group_close(struct group *group)
{
    group->is_running = false;
    pull_all(group);
}

void group_settle(struct group *group)
{
    for (unsigned index = 0; index < group->planting_count; index++)
        planting_tally(&group->plantings[index]);
}

const struct group_outcome *group_outcome(const struct group *group)
{
    return &group->outcome;
}

void groups_free(struct network *network)
{
    while (network->groups && network->groups->first) {
        struct group *group = network->groups->first;

        network->groups->first = group->next;
        for (unsigned index = 0; index < group->planting_count; index++)
            planting_free(&group->plantings[index]);
        free(group->outcome.sent_bytes);
        free(group);
    }
    free(network->groups);
}
