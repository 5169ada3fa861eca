/* Traffic pools and advanced buffer settings, over Sluice's `qos` preset. */
#include <inttypes.h>

#include "control/config/text.h"
#include "control/import/nvue/nvue.h"

#define POOLS "traffic pools"
#define QUOTAS "the buffers of groups and queues"
#define ROCE_CLASS 3

/* Cumulus Linux's service pools, by their numbers there. */
enum service {
    SERVICE_LOSSY,
    SERVICE_ROCE,
    SERVICE_MULTICAST,
    SERVICE_COUNT
};

struct buffer {
    struct nvue *nvue;
    struct node *advanced;
    const char *names[SERVICE_COUNT][SIDE_COUNT];
    uint64_t percent[SERVICE_COUNT][SIDE_COUNT];
    struct node *percent_nodes[SERVICE_COUNT][SIDE_COUNT];
    uint8_t service_of[PRIORITY_COUNT];
    bool is_used[SERVICE_COUNT][SIDE_COUNT];
};

static void read_percent(struct buffer *buffer, struct node *pool, enum service service,
                         enum side side)
{
    buffer->percent_nodes[service][side] =
        node_number(&buffer->nvue->tree, pool, "memory-percent", 0, 100,
                    &buffer->percent[service][side], POOLS)
            ?: buffer->percent_nodes[service][side];
}

/* Returns the priorities that the pool lists. */
static uint8_t read_traffic_pool(struct buffer *buffer, const char *name, enum service service)
{
    struct tree *tree = &buffer->nvue->tree;
    struct node *pool = node_child(tree, node_find(tree, buffer->nvue->qos, "traffic-pool"), name);

    read_percent(buffer, pool, service, SIDE_INGRESS);
    read_percent(buffer, pool, service, SIDE_EGRESS);
    return node_classes(tree, pool, "switch-priority", POOLS);
}

static void read_pools(struct buffer *buffer)
{
    static const char *const lists[SIDE_COUNT][2] = {{"ingress-pool", "ingress-service-pool"},
                                                     {"egress-pool", "egress-service-pool"}};
    static const char *const numbers[SERVICE_COUNT] = {"0", "1", "2"};
    struct nvue *nvue = buffer->nvue;
    struct tree *tree = &nvue->tree;
    uint8_t lossy = read_traffic_pool(buffer, "default-lossy", SERVICE_LOSSY);
    uint8_t multicast = read_traffic_pool(buffer, "mc-lossy", SERVICE_MULTICAST);
    uint8_t roce = read_traffic_pool(buffer,
                                     nvue->roce == ROCE_OFF     ? "default-lossless"
                                     : nvue->roce == ROCE_LOSSY ? "roce-lossy"
                                                                : "roce-lossless",
                                     SERVICE_ROCE);

    if (nvue->roce == ROCE_LOSSY && !roce)
        roce = (1U << ROCE_CLASS) & ~lossy;
    for (unsigned priority = 0; priority < PRIORITY_COUNT; priority++)
        buffer->service_of[priority] = (roce | nvue->lossless) >> priority & 1 ? SERVICE_ROCE
                                       : multicast >> priority & 1             ? SERVICE_MULTICAST
                                                                               : SERVICE_LOSSY;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        for (enum service service = 0; service < SERVICE_COUNT; service++)
            for (unsigned spelling = 0; spelling < 2; spelling++)
                read_percent(buffer,
                             node_find(tree,
                                       node_find(tree, buffer->advanced, lists[side][spelling]),
                                       numbers[service]),
                             service, side);
}

static bool is_unlimited(const struct buffer *buffer, enum service service, enum side side)
{
    return service == SERVICE_ROCE && side == SIDE_EGRESS && buffer->nvue->roce != ROCE_LOSSY;
}

static void put_quota(struct tree *tree, struct node *node, struct target target)
{
    static const char *const alphas[] = {
        "alpha_0",   "alpha_1_128", "alpha_1_64", "alpha_1_32",     "alpha_1_16", "alpha_1_8",
        "alpha_1_4", "alpha_1_2",   "alpha_1",    "alpha_2",        "alpha_4",    "alpha_8",
        "alpha_16",  "alpha_32",    "alpha_64",   "alpha_infinity", NULL};
    struct node *value;
    unsigned index;
    uint64_t bytes;

    if ((value = node_number(tree, node, "reserved", 0, MAX_BUFFER_BYTES, &bytes, QUOTAS)))
        target_put_size(target, value->setter, "reserve", bytes);
    if ((value = node_choice(tree, node, "shared-alpha", alphas, &index, QUOTAS)))
        target_put_alpha(target, value->setter, (int)index + MIN_ALPHA_LOG2 - 1);
    else if ((value = node_number(tree, node, "shared-bytes", 0, MAX_BUFFER_BYTES, &bytes, QUOTAS)))
        target_put_size(target, value->setter, "limit", bytes);
}

/* Binds a group or queue to the pool of its priority; a pool with no memory leaves it lossy's. */
static void put_class(struct buffer *buffer, unsigned priority, enum side side, unsigned number)
{
    static const char *const lossless_nodes[SIDE_COUNT] = {"ingress-lossless-buffer",
                                                           "egress-lossless-buffer"};
    struct nvue *nvue = buffer->nvue;
    struct tree *tree = &nvue->tree;
    struct target target = target_of_class(
        &nvue->sketch, NULL, side == SIDE_INGRESS ? SKETCH_GROUP : SKETCH_QUEUE, number);
    enum service service = buffer->service_of[priority];
    bool is_lossless = nvue->lossless >> priority & 1;
    bool is_preset = nvue->roce != ROCE_OFF && number == ROCE_CLASS;
    bool preset_is_lossless = is_preset && nvue->roce != ROCE_LOSSY;

    if (!buffer->percent[service][side] && !is_unlimited(buffer, service, side))
        service = SERVICE_LOSSY;
    buffer->is_used[service][side] = true;
    if (service != (is_preset ? SERVICE_ROCE : SERVICE_LOSSY))
        target_put(target, NULL, "pool", "%s", buffer->names[service][side]);
    if (is_lossless)
        put_quota(tree, node_find(tree, buffer->advanced, lossless_nodes[side]), target);
    else if (side == SIDE_EGRESS)
        put_quota(tree,
                  node_child(tree,
                             node_find(tree, buffer->advanced, "egress-lossy-buffer traffic-class"),
                             target.suffix),
                  target);
    else if (number == 0)
        put_quota(tree,
                  node_find(tree, buffer->advanced, "ingress-lossy-buffer priority-group bulk"),
                  target);
    if (is_lossless != preset_is_lossless && !target_get(target, "alpha") &&
        !target_get(target, "limit"))
        target_put(target, NULL, "alpha", "%s",
                   is_lossless == (side == SIDE_INGRESS) ? "1" : "inf");
}

/* A group has one pool, so a lossy priority with a pool of its own needs a group of its own. */
static void put_groups(struct buffer *buffer)
{
    struct nvue *nvue = buffer->nvue;
    unsigned taken = 1;
    unsigned done = 0;

    for (unsigned priority = 0; priority < PRIORITY_COUNT; priority++)
        taken |= 1U << nvue->group_of[priority];
    for (unsigned priority = 0; priority < PRIORITY_COUNT; priority++) {
        unsigned group = nvue->group_of[priority];

        if (!group && buffer->service_of[priority] != SERVICE_LOSSY) {
            group =
                taken >> priority & 1 ? (unsigned)__builtin_ctz(~taken) % GROUP_COUNT : priority;
            taken |= 1U << group;
        }
        if (group != (nvue->roce != ROCE_OFF && priority == ROCE_CLASS ? ROCE_CLASS : 0))
            target_put(target_of_class(&nvue->sketch, NULL, SKETCH_PRIORITY, priority), NULL,
                       "group", "%u", group);
        if (!(done >> group & 1))
            put_class(buffer, priority, SIDE_INGRESS, group);
        done |= 1U << group;
    }
}

/* A queue that several priorities share follows a lossless one, or else the first. */
static void put_queues(struct buffer *buffer)
{
    const struct nvue *nvue = buffer->nvue;

    for (unsigned queue = 0; queue < QUEUE_COUNT; queue++) {
        unsigned users = 0;

        for (unsigned priority = 0; priority < PRIORITY_COUNT; priority++)
            users |= (unsigned)(nvue->queue_of[priority] == queue) << priority;
        if (users)
            put_class(buffer, (unsigned)__builtin_ctz(users & nvue->lossless ?: users), SIDE_EGRESS,
                      queue);
    }
}

static void put_pool(const struct buffer *buffer, enum service service, enum side side)
{
    struct nvue *nvue = buffer->nvue;
    struct target target = {&nvue->sketch, NULL, SKETCH_POOL, buffer->names[service][side]};
    const struct node *given = buffer->percent_nodes[service][side];
    bool is_preset =
        service == SERVICE_LOSSY || (service == SERVICE_ROCE && nvue->roce != ROCE_OFF);

    if (!buffer->is_used[service][side])
        return;
    if (!is_preset)
        target_put(target, node_setter(given), "side", "%s",
                   side == SIDE_INGRESS ? "ingress" : "egress");
    if (is_unlimited(buffer, service, side)) {
        if (!is_preset)
            target_put(target, NULL, "size", "unlimited");
    } else if (given || nvue->roce == ROCE_SINGLE_POOL) {
        target_put(target, node_setter(given), "size", "%" PRIu64 "%%",
                   buffer->percent[service][side]);
    }
}

void nvue_read_buffer(struct nvue *nvue)
{
    bool has_roce = nvue->roce != ROCE_OFF;
    uint64_t roce_percent = has_roce && nvue->roce != ROCE_SINGLE_POOL ? 50 : 0;
    struct buffer buffer = {
        .nvue = nvue,
        .advanced = node_find(&nvue->tree, nvue->qos, "advance-buffer-config default-global"),
        .names = {{"ingress", "egress"},
                  {has_roce ? "roce-ingress" : "lossless-ingress",
                   has_roce ? "roce-egress" : "lossless-egress"},
                  {"mc-ingress", "mc-egress"}},
        .percent = {{100 - roce_percent, 100 - roce_percent}, {roce_percent, roce_percent}},
    };
    uint64_t aside_bytes = 0;

    read_pools(&buffer);
    put_groups(&buffer);
    put_queues(&buffer);
    for (enum service service = 0; service < SERVICE_COUNT; service++)
        for (enum side side = 0; side < SIDE_COUNT; side++)
            put_pool(&buffer, service, side);
    switch_params_free(sketch_measure(&nvue->sketch, &aside_bytes));
    sketch_need_buffer(&nvue->sketch, PROFILE_SPECTRUM4, aside_bytes + SKETCH_LEAST_POOL_BYTES);
}
