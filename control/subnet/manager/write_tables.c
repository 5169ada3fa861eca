/* Writes the blocks of a switch's tables that differ from those that it was last given. */
#include <string.h>

#include "control/subnet/manager/state.h"

bool digest_renew(digest_t *digest, const void *bytes, size_t length)
{
    digest_t old = *digest;

    *digest = hash_bytes(0, bytes, length) | 1;
    return *digest != old;
}

static bool take_write_answer(struct manager *manager, const struct request *request,
                              const uint8_t *data, struct error *error)
{
    (void)error;
    if (data)
        return true;
    manager->map.nodes[request->node].has_failed = true;
    if (request->digest)
        *request->digest = 0;
    return true;
}

bool write_block(struct manager *manager, struct request *request, struct error *error)
{
    request->take = take_write_answer;
    request->is_set = true;
    return requests_add(manager, request, error);
}

static bool write_if_new(struct manager *manager, struct request *request, struct error *error)
{
    if (!digest_renew(request->digest, request->data, sizeof(request->data)))
        return true;
    manager->sweep.table_writes++;
    return write_block(manager, request, error);
}

/* Writing back a PortStateChange of 1 clears it. */
static bool write_switch_info(struct manager *manager, uint32_t index, struct error *error)
{
    const struct map_node *node = &manager->map.nodes[index];
    struct request request = {.node = index, .attribute = UMAD_SM_ATTR_SWITCH_INFO};

    if (mad_field(node->switch_info, IB_SW_LINEAR_FDB_TOP_F) == manager->map.top_lid &&
        !mad_field(node->switch_info, IB_SW_STATE_CHANGE_F))
        return true;
    memcpy(request.data, node->switch_info, sizeof(request.data));
    mad_set_field(request.data, 0, IB_SW_LINEAR_FDB_TOP_F, manager->map.top_lid);
    return write_block(manager, &request, error);
}

bool write_forwarding(struct manager *manager, uint32_t index, struct error *error)
{
    static const uint8_t no_groups[SMP_DATA_BYTES];
    struct map_node *node = &manager->map.nodes[index];
    struct forwarding *table = &node->table;

    if (!node->is_switch)
        return true;
    node->has_failed |= !node->has_switch_info;
    if (node->has_switch_info && !write_switch_info(manager, index, error))
        return false;
    for (uint32_t lid = 0; lid < table->lid_count; lid += LIDS_PER_BLOCK) {
        struct request request = {.node = index,
                                  .attribute = UMAD_SM_ATTR_LINEAR_FT,
                                  .modifier = lid / LIDS_PER_BLOCK,
                                  .digest = &table->port_blocks[lid / LIDS_PER_BLOCK]};
        digest_t old = *request.digest;

        memcpy(request.data, &table->ports[lid], LIDS_PER_BLOCK);
        if (!write_if_new(manager, &request, error))
            return false;
        for (uint32_t at = lid; old != *request.digest && at < lid + LIDS_PER_BLOCK;
             at += GROUPS_PER_BLOCK)
            (void)digest_renew(&table->group_blocks[at / GROUPS_PER_BLOCK], no_groups,
                               sizeof(no_groups));
    }
    return true;
}

bool write_groups(struct manager *manager, uint32_t index, struct error *error)
{
    const struct map_node *node = &manager->map.nodes[index];
    const struct forwarding *table = &node->table;
    bool ok = true;

    if (!node->has_groups)
        return true;
    for (uint32_t mask = 0; ok && mask < table->mask_count; mask++) {
        struct port_group group = {.balance = BALANCE_ADAPTIVE, .eligible = ELIGIBLE_MARKED};
        struct request request = {.node = index,
                                  .attribute = ATTR_PORT_GROUP,
                                  .modifier = mask + 1,
                                  .digest = &table->mask_digests[mask]};

        memcpy(group.ports, &table->masks[mask], sizeof(group.ports));
        memcpy(request.data, &group, sizeof(group));
        ok = write_if_new(manager, &request, error);
    }
    for (uint32_t lid = 0; ok && lid < table->lid_count; lid += GROUPS_PER_BLOCK) {
        struct request request = {.node = index,
                                  .attribute = ATTR_GROUP_TABLE,
                                  .modifier = lid / GROUPS_PER_BLOCK,
                                  .digest = &table->group_blocks[lid / GROUPS_PER_BLOCK]};

        for (size_t at = 0; at < GROUPS_PER_BLOCK; at++)
            store_be16(request.data + 2 * at, table->groups[lid + at]);
        ok = write_if_new(manager, &request, error);
    }
    return ok;
}
