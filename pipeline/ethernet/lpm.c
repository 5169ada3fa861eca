#include "pipeline/ethernet/lpm.h"

#include <stdlib.h>

#define WAYS (1U << LPM_STRIDE_BITS)
#define CODE_COUNT 256
#define CACHED_LEAVES 16384

struct sorted_rule {
    unsigned __int128 address;
    uint32_t value;
    uint32_t order;
    uint8_t length;
};

/* The sorted rules under one node that are longer than the way to it. */
struct span {
    const struct sorted_rule *first;
    const struct sorted_rule *end;
};

struct builder {
    struct lpm *lpm;
    uint32_t node_count, node_room;
    uint32_t leaf_count, leaf_room;
    uint32_t skip_room;
    bool skips;
};

/* A prefix sorts before those inside it, so that painting them in order leaves the longest. */
static int compare_rules(const void *left, const void *right)
{
    const struct sorted_rule *a = left, *b = right;

    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    if (a->length != b->length)
        return a->length - b->length;
    return a->order > b->order ? -1 : 1;
}

static uint32_t way_of(const struct sorted_rule *rule, unsigned depth_bits, unsigned stride_bits)
{
    return (uint32_t)(rule->address << depth_bits >> (128 - stride_bits));
}

/* Gives each way the value of the longest rule that ends within this stride. */
static void paint(uint32_t *values, struct span rules, unsigned depth_bits, unsigned stride_bits)
{
    for (const struct sorted_rule *rule = rules.first; rule < rules.end; rule++) {
        if (rule->length > depth_bits + stride_bits)
            continue;

        uint32_t *way = &values[way_of(rule, depth_bits, stride_bits)];

        for (uint32_t count = 1U << (depth_bits + stride_bits - rule->length); count; count--)
            *way++ = rule->value;
    }
}

/* Takes from `rest` the next rules that go on past this stride along one way. */
static bool next_child(struct span *rest, unsigned depth_bits, unsigned stride_bits,
                       struct span *child, uint32_t *way)
{
    while (rest->first < rest->end && rest->first->length <= depth_bits + stride_bits)
        rest->first++;
    if (rest->first == rest->end)
        return false;
    *way = way_of(rest->first, depth_bits, stride_bits);
    child->first = rest->first;
    while (rest->first < rest->end && way_of(rest->first, depth_bits, stride_bits) == *way)
        rest->first++;
    child->end = rest->first;
    return true;
}

/* Returns the array, perhaps moved, with room for `needed` elements; or NULL and leaves it. */
static void *grown(void *array, uint32_t *room, uint64_t needed, size_t element_bytes)
{
    if (array && needed <= *room)
        return array;
    if (needed > LPM_MAX_VALUE / 2)
        return NULL;
    array = reallocarray(array, needed * 2 + 1, element_bytes);
    if (array)
        *room = (uint32_t)needed * 2;
    return array;
}

static bool add_nodes(struct builder *builder, uint32_t count)
{
    struct lpm_node *nodes = grown(builder->lpm->nodes, &builder->node_room,
                                   (uint64_t)builder->node_count + count, sizeof(*nodes));

    if (!nodes)
        return false;
    builder->lpm->nodes = nodes;
    builder->node_count += count;
    if (!builder->skips)
        return true;

    struct lpm_skip *skips =
        grown(builder->lpm->skips, &builder->skip_room, builder->node_count, sizeof(*skips));

    if (skips)
        builder->lpm->skips = skips;
    return skips != NULL;
}

static bool add_leaves(struct builder *builder, struct lpm_node *node, const uint32_t values[WAYS])
{
    uint32_t *leaves = grown(builder->lpm->leaves, &builder->leaf_room,
                             (uint64_t)builder->leaf_count + WAYS, sizeof(*leaves));

    if (!leaves)
        return false;
    builder->lpm->leaves = leaves;
    node->first_leaf = builder->leaf_count;
    for (unsigned way = 0; way < WAYS; way++) {
        if (node->children >> way & 1 ||
            (node->leaf_starts && leaves[builder->leaf_count - 1] == values[way]))
            continue;
        node->leaf_starts |= UINT64_C(1) << way;
        leaves[builder->leaf_count++] = values[way];
    }
    return true;
}

/* As many bits as the rules agree in, while each still has one left for the node. */
static struct lpm_skip find_skip(struct span rules, unsigned depth_bits, uint32_t inherited)
{
    uint64_t first = (uint64_t)(rules.first->address << depth_bits >> 64);
    uint64_t last = (uint64_t)(rules.end[-1].address << depth_bits >> 64);
    unsigned count = (unsigned)__builtin_clzll((first ^ last) | 1);

    for (const struct sorted_rule *rule = rules.first; rule < rules.end; rule++)
        if (rule->length - depth_bits - 1 < count)
            count = rule->length - depth_bits - 1;
    return (struct lpm_skip){count ? first >> (64 - count) : 0, count, inherited};
}

/* NOLINTNEXTLINE(misc-no-recursion): at most 128 / LPM_STRIDE_BITS deep. */
static bool build_node(struct builder *builder, uint32_t index, struct span rules,
                       unsigned depth_bits, uint32_t inherited)
{
    struct lpm_node node = {.first_child = builder->node_count};
    uint32_t values[WAYS], way;
    struct span rest = rules, child;

    if (builder->skips) {
        builder->lpm->skips[index] = find_skip(rules, depth_bits, inherited);
        depth_bits += builder->lpm->skips[index].count;
    }
    for (way = 0; way < WAYS; way++)
        values[way] = inherited;
    paint(values, rules, depth_bits, LPM_STRIDE_BITS);
    while (next_child(&rest, depth_bits, LPM_STRIDE_BITS, &child, &way))
        node.children |= UINT64_C(1) << way;
    if (!add_nodes(builder, (uint32_t)__builtin_popcountll(node.children)) ||
        !add_leaves(builder, &node, values))
        return false;
    builder->lpm->nodes[index] = node;

    for (index = node.first_child; next_child(&rules, depth_bits, LPM_STRIDE_BITS, &child, &way);
         index++)
        if (!build_node(builder, index, child, depth_bits + LPM_STRIDE_BITS, values[way]))
            return false;
    return true;
}

/* More bits save a step for each lookup. These keep the root to 1 KiB a route or far less. */
static unsigned root_bits_for(uint32_t count)
{
    return count < 64 ? 6 : count < 1024 ? 12 : 18;
}

/* Many routes mostly share a few next hops. A byte for each lets more of them stay in the cache. */
static void encode_leaves(struct lpm *lpm, uint32_t leaf_count)
{
    uint32_t *values = calloc(CODE_COUNT, sizeof(*values)), value_count = 0;
    uint8_t *codes = malloc(leaf_count);
    bool fits = values && codes;

    for (uint32_t leaf = 0; fits && leaf < leaf_count; leaf++) {
        uint32_t code = 0;

        while (code < value_count && values[code] != lpm->leaves[leaf])
            code++;
        fits = code < CODE_COUNT;
        if (fits && code == value_count)
            values[value_count++] = lpm->leaves[leaf];
        codes[leaf] = (uint8_t)code;
    }
    if (!fits) {
        free(values);
        free(codes);
        return;
    }
    free(lpm->leaves);
    lpm->leaves = values;
    lpm->codes = codes;
}

static bool build_root(struct lpm *lpm, uint8_t family, struct span rules)
{
    struct builder builder = {.lpm = lpm, .skips = family == IP_V6};
    struct span child;
    uint32_t way;

    lpm->root_bits = root_bits_for((uint32_t)(rules.end - rules.first));
    lpm->root = calloc((size_t)1 << lpm->root_bits, sizeof(*lpm->root));
    if (!lpm->root)
        return false;
    paint(lpm->root, rules, 0, lpm->root_bits);
    while (next_child(&rules, 0, lpm->root_bits, &child, &way)) {
        uint32_t index = builder.node_count;

        if (!add_nodes(&builder, 1) ||
            !build_node(&builder, index, child, lpm->root_bits, lpm->root[way]))
            return false;
        lpm->root[way] = LPM_NODE_FLAG | index;
    }
    if (builder.leaf_count > CACHED_LEAVES)
        encode_leaves(lpm, builder.leaf_count);
    return true;
}

bool lpm_build(struct lpm *lpm, uint8_t family, const struct lpm_rule *rules, uint32_t count)
{
    struct sorted_rule *sorted = reallocarray(NULL, (size_t)count + 1, sizeof(*sorted));
    uint32_t used = 0;

    *lpm = (struct lpm){0};
    if (!sorted)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        if (rules[i].prefix.address.family != family)
            continue;

        struct ip_prefix network = ip_prefix_network(&rules[i].prefix);

        sorted[used++] = (struct sorted_rule){
            .address = (unsigned __int128)load_be64(network.address.bytes) << 64 |
                       load_be64(network.address.bytes + 8),
            .value = rules[i].value,
            .order = i,
            .length = network.length,
        };
    }
    qsort(sorted, used, sizeof(*sorted), compare_rules);

    bool built = build_root(lpm, family, (struct span){sorted, sorted + used});

    free(sorted);
    if (!built)
        lpm_free(lpm);
    return built;
}

void lpm_free(struct lpm *lpm)
{
    free(lpm->root);
    free(lpm->nodes);
    free(lpm->skips);
    free(lpm->codes);
    free(lpm->leaves);
    *lpm = (struct lpm){0};
}
