/* The RoCE mode, and how frames come to priorities and queues. */
#include <inttypes.h>
#include <strings.h>

#include "control/import/nvue/nvue.h"

#define MAPPING "trust and priorities"
#define GLOBAL_PROFILE "default-global"

struct profile_choice nvue_profile(struct nvue *nvue, size_t port, const char *kind)
{
    struct tree *tree = &nvue->tree;
    struct node *const owners[] = {nvue->port_nodes[port], nvue->bond_nodes[port]};
    struct node *binding = NULL;

    for (size_t index = 0; index < 2 && !binding; index++)
        binding = node_value(tree, node_find(tree, node_find(tree, owners[index], "qos"), kind),
                             "profile");

    const char *name = binding ? binding->word : GLOBAL_PROFILE;
    struct profile_choice choice = {node_child(tree, node_find(tree, nvue->qos, kind), name),
                                    binding, strcasecmp(name, GLOBAL_PROFILE) == 0};

    if (choice.profile || choice.is_global) {
        node_judge(binding, IMPORT_APPLIED, "the ports' QoS profiles");
        return choice;
    }
    node_judge(binding, IMPORT_UNSUPPORTED, "no command makes such a profile");
    return (struct profile_choice){
        node_child(tree, node_find(tree, nvue->qos, kind), GLOBAL_PROFILE), NULL, true};
}

static void read_roce(struct nvue *nvue)
{
    static const char *const modes[] = {[ROCE_LOSSLESS] = "lossless",
                                        [ROCE_LOSSY] = "lossy",
                                        [ROCE_SINGLE_POOL] = "lossless-single-ipool",
                                        NULL};
    struct tree *tree = &nvue->tree;
    struct node *roce = node_find(tree, nvue->qos, "roce");
    struct node *mode = node_value(tree, roce, "mode");
    unsigned index = ROCE_LOSSLESS;
    bool is_on = roce;

    (void)node_state(tree, roce, &is_on, "RoCE");
    nvue->roce = ROCE_OFF;
    if (!is_on) {
        node_judge_all(roce, IMPORT_IGNORED, "RoCE is off");
        return;
    }
    /* Later releases have more lossless modes. */
    if (mode && strncasecmp(mode->word, "lossless-", 9) == 0 &&
        strcasecmp(mode->word, modes[ROCE_SINGLE_POOL]) != 0)
        node_judge(mode, IMPORT_UNSUPPORTED, "the mode is taken as lossless");
    else
        (void)node_choice(tree, roce, "mode", modes, &index, "RoCE");
    nvue->roce = index;
    node_judge(roce, IMPORT_APPLIED, "RoCE");
    target_put(target_of_switch(&nvue->sketch), node_setter(roce), "qos", "%s",
               nvue->roce == ROCE_LOSSY ? "roce-lossy" : "roce-lossless");
}

static struct class_map read_map(struct tree *tree, struct node *profile, const char *field,
                                 unsigned count)
{
    struct class_map map = {.is_given = true};
    uint64_t priority;
    unsigned value;

    for (value = 0; value < count; value++)
        map.to[value] = (uint8_t)(value * PRIORITY_COUNT / count);
    FOR_EACH_CHILD (entry, node_find(tree, profile, field))
        if (node_index(tree, entry, field, 0, count - 1, &value) &&
            node_number(tree, entry, "switch-priority", 0, PRIORITY_COUNT - 1, &priority, MAPPING))
            map.to[value] = (uint8_t)priority;
    return map;
}

enum trust_word {
    TRUST_PORT,
    TRUST_L2,
    TRUST_L3,
    TRUST_L2_AND_L3
};

static unsigned read_trust(struct nvue *nvue, struct node *profile)
{
    static const char *const words[] = {"port", "l2", "l3", "both", NULL};
    unsigned trust = nvue->roce == ROCE_OFF ? TRUST_L2 : TRUST_L2_AND_L3;

    (void)node_choice(&nvue->tree, profile, "trust", words, &trust, MAPPING);
    return trust;
}

/* Only the ports that trust a field have a say in its map. */
static void choose_map(struct nvue *nvue, struct class_map *maps, const char *field, unsigned count,
                       enum trust_word trust)
{
    struct sketch *sketch = &nvue->sketch;

    for (size_t port = 0; port < sketch->port_count; port++) {
        struct node *profile = nvue_profile(nvue, port, "mapping").profile;

        maps[port] = (struct class_map){0};
        if (read_trust(nvue, profile) & trust)
            maps[port] = read_map(&nvue->tree, profile, field, count);
        else
            node_judge_all(node_find(&nvue->tree, profile, field), IMPORT_IGNORED,
                           "the profile does not trust that field");
    }

    struct class_map chosen = sketch_commonest_map(sketch, maps);

    for (size_t port = 0; port < sketch->port_count; port++) {
        struct profile_choice choice = nvue_profile(nvue, port, "mapping");
        struct node *entries = node_find(&nvue->tree, choice.profile, field);

        if (!maps[port].is_given || memcmp(&maps[port], &chosen, sizeof(chosen)) == 0)
            continue;
        node_judge_all(entries ?: choice.binding, IMPORT_UNSUPPORTED, ONE_MAP);
        if (!entries && !choice.binding)
            sketch_warn(sketch, sketch->ports[port]->name, ONE_MAP);
    }
    sketch_put_priorities(sketch, field, &chosen, count);
}

static void read_queue_map(struct nvue *nvue)
{
    struct tree *tree = &nvue->tree;
    unsigned priority;
    uint64_t queue;

    for (priority = 0; priority < PRIORITY_COUNT; priority++)
        nvue->queue_of[priority] =
            (uint8_t)(nvue->roce == ROCE_OFF || priority == 3 || priority == 6 ? priority : 0);
    FOR_EACH_CHILD (entry, node_find(tree, nvue->qos,
                                     "egress-queue-mapping " GLOBAL_PROFILE " switch-priority")) {
        if (!node_index(tree, entry, "switch-priority", 0, PRIORITY_COUNT - 1, &priority) ||
            !node_number(tree, entry, "traffic-class", 0, QUEUE_COUNT - 1, &queue,
                         "the priorities' queues"))
            continue;
        nvue->queue_of[priority] = (uint8_t)queue;
        target_put(target_of_class(&nvue->sketch, NULL, SKETCH_PRIORITY, priority), entry->setter,
                   "queue", "%" PRIu64, queue);
    }
}

void nvue_read_classes(struct nvue *nvue)
{
    static const char *const trusts[] = {"none", "pcp", "dscp", "both"};
    struct sketch *sketch = &nvue->sketch;
    struct class_map *maps = sketch_allocate(sketch, sketch->port_count * sizeof(*maps));

    read_roce(nvue);
    if (!maps)
        return;
    for (size_t port = 0; port < sketch->port_count; port++) {
        struct target target = target_of_interface(sketch, sketch->ports[port]);
        struct node *profile = nvue_profile(nvue, port, "mapping").profile;
        unsigned trust = read_trust(nvue, profile);
        uint64_t priority;

        if (trust != TRUST_L2_AND_L3)
            target_put(target, node_setter(profile), "trust", "%s", trusts[trust]);
        if (node_number(&nvue->tree, profile, "port-default-sp", 0, PRIORITY_COUNT - 1, &priority,
                        MAPPING))
            target_put(target, node_setter(profile), "default_priority", "%" PRIu64, priority);
    }
    choose_map(nvue, maps, "dscp", DSCP_COUNT, TRUST_L3);
    choose_map(nvue, maps, "pcp", PRIORITY_COUNT, TRUST_L2);
    read_queue_map(nvue);
}
