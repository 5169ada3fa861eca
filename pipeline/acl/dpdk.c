#include "pipeline/acl/dpdk.h"

#include <stddef.h>
#include <stdio.h>

#include <rte_acl.h>
#include <rte_errno.h>

/* rte_acl takes one byte, and then groups of four. The last group here is the two port ranges. */
#define FIRST_WORD_AT offsetof(struct acl_key, destination_mac)
#define WORD_COUNT ((offsetof(struct acl_key, ports) - FIRST_WORD_AT) / sizeof(uint32_t))
#define FIRST_PORT_FIELD (1 + WORD_COUNT)
#define FIELD_COUNT (FIRST_PORT_FIELD + 2)

#define MOST_BYTES (64 << 20)

/* A search takes about as long as this many matches tried from the top. */
#define LEAST_MATCHES 24

RTE_ACL_RULE_DEF(rule, FIELD_COUNT);

static struct rte_acl_config describe_key(void)
{
    struct rte_acl_config config = {
        .num_categories = 1,
        .num_fields = FIELD_COUNT,
        .max_size = MOST_BYTES,
        .defs[0] = {RTE_ACL_FIELD_TYPE_BITMASK, 1, 0, 0, offsetof(struct acl_key, flags)},
    };

    for (unsigned field = 1; field < FIRST_PORT_FIELD; field++)
        config.defs[field] = (struct rte_acl_field_def){
            RTE_ACL_FIELD_TYPE_BITMASK, sizeof(uint32_t), (uint8_t)field, (uint8_t)field,
            FIRST_WORD_AT + (field - 1) * sizeof(uint32_t)};
    for (unsigned end = 0; end < 2; end++)
        config.defs[FIRST_PORT_FIELD + end] = (struct rte_acl_field_def){
            RTE_ACL_FIELD_TYPE_RANGE, sizeof(uint16_t), (uint8_t)(FIRST_PORT_FIELD + end),
            FIRST_PORT_FIELD, offsetof(struct acl_key, ports) + end * sizeof(uint16_t)};
    return config;
}

static struct rule translate(const struct acl_match_params *match, uint32_t index)
{
    const uint8_t *value = (const uint8_t *)&match->value + FIRST_WORD_AT;
    const uint8_t *mask = (const uint8_t *)&match->mask + FIRST_WORD_AT;
    struct rule rule = {
        .data = {.category_mask = 1,
                 .priority = RTE_ACL_MAX_PRIORITY - (int32_t)index,
                 .userdata = index + 1},
        .field[0] = {.value.u8 = match->value.flags & match->mask.flags,
                     .mask_range.u8 = match->mask.flags},
    };

    for (size_t word = 0; word < WORD_COUNT; word++) {
        uint32_t bits = load_be32(mask + word * sizeof(uint32_t));

        rule.field[1 + word].value.u32 = load_be32(value + word * sizeof(uint32_t)) & bits;
        rule.field[1 + word].mask_range.u32 = bits;
    }
    for (unsigned end = 0; end < 2; end++) {
        rule.field[FIRST_PORT_FIELD + end].value.u16 = match->first_ports[end];
        rule.field[FIRST_PORT_FIELD + end].mask_range.u16 = match->last_ports[end];
    }
    return rule;
}

static void *build(const struct acl_match_params *matches, uint32_t count, struct error *error)
{
    char name[RTE_ACL_NAMESIZE];

    /* rte_acl hands back any context of the same name. No other that lives has these matches. */
    (void)snprintf(name, sizeof(name), "%p+%x", (const void *)matches, count);

    struct rte_acl_ctx *context =
        rte_acl_find_existing(name)
            ? NULL
            : rte_acl_create(&(struct rte_acl_param){.name = name,
                                                     .socket_id = SOCKET_ID_ANY,
                                                     .rule_size = sizeof(struct rule),
                                                     .max_rule_num = count});
    struct rte_acl_config config = describe_key();
    int status = context ? 0 : -ENOMEM;

    for (uint32_t index = 0; status == 0 && index < count; index++) {
        struct rule rule = translate(&matches[index], index);

        status = rte_acl_add_rules(context, (const struct rte_acl_rule *)&rule, 1);
    }
    if (status == 0)
        status = rte_acl_build(context, &config);
    if (status == 0)
        return context;
    rte_acl_free(context);
    error_format(error, STATUS_SYSTEM, "rte_acl could not build its %u matches within %d MiB: %s",
                 count, MOST_BYTES >> 20, rte_strerror(-status));
    return NULL;
}

static void find(const void *built, const struct acl_key *keys, uint32_t *found, unsigned count)
{
    const uint8_t *inputs[BURST_PACKETS];

    for (unsigned i = 0; i < count; i++)
        inputs[i] = (const uint8_t *)&keys[i];
    /* It fails only for a wrong number of categories. */
    (void)rte_acl_classify(built, inputs, found, count, 1);
}

static void release(void *built)
{
    rte_acl_free(built);
}

const struct acl_engine *acl_dpdk_engine(void)
{
    static const struct acl_engine engine = {build, find, release, LEAST_MATCHES};

    return &engine;
}
