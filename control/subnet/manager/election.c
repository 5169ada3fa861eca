/* Which manager is master: SMInfo, polling, takeover and handover. */
#include <string.h>

#include "control/subnet/manager/state.h"

#define MANAGER_KEY 1 /* OpenSM's default; it ignores a manager with another */
#define STATUS_BAD_VALUE UMAD_STATUS_INVALID_ATTR_VALUE

#define NOTICE_INFORMATIONAL 4
#define TRAP_FLAGS_AT 15 /* OtherLocalChanges */
#define TRAP_CHANGES_AT 20
#define CHANGED_PRIORITY 0x0008

/* The modifiers of Set(SMInfo). */
enum order {
    ORDER_HANDOVER = 1,
    ORDER_ACKNOWLEDGE,
    ORDER_DISABLE,
    ORDER_STANDBY,
    ORDER_DISCOVER,
};

static uint64_t own_guid(const struct manager *manager)
{
    return manager->own_node == NO_ITEM ? 0 : manager->map.nodes[manager->own_node].guid;
}

static bool outranks(const struct map_node *node, unsigned priority, uint64_t guid)
{
    return node->manager_priority != priority ? node->manager_priority > priority
                                              : node->guid < guid;
}

static bool is_above(const struct manager *manager, const struct map_node *node)
{
    return outranks(node, manager->params->priority, own_guid(manager));
}

static void write_info(const struct manager *manager, uint8_t data[SMP_DATA_BYTES])
{
    memset(data, 0, SMP_DATA_BYTES);
    mad_set_field64(data, 0, IB_SMINFO_GUID_F, own_guid(manager));
    mad_set_field64(data, 0, IB_SMINFO_KEY_F, MANAGER_KEY);
    mad_set_field(data, 0, IB_SMINFO_ACT_F, manager->requests.sent);
    mad_set_field(data, 0, IB_SMINFO_PRIO_F, manager->params->priority);
    mad_set_field(data, 0, IB_SMINFO_STATE_F, manager->state);
}

/* The best of the other managers whose state is in the set, or NULL. */
static const struct map_node *find_best(const struct subnet_map *map, unsigned states)
{
    const struct map_node *best = NULL;

    for (const struct map_node *node = map->nodes; node < map->nodes + map->count; node++)
        if (node->has_manager && states >> node->manager_state & 1 &&
            (!best || outranks(node, best->manager_priority, best->guid)))
            best = node;
    return best;
}

static void stand_by(struct manager *manager, uint32_t node)
{
    manager_enter(manager, MANAGER_STANDBY);
    manager->polled_node = node;
    manager->unanswered_polls = 0;
    manager->poll_due_ps = manager->now_ps;
}

static void rediscover(struct manager *manager)
{
    manager_enter(manager, MANAGER_DISCOVERING);
    manager_plan_sweep(manager, 0, "takeover");
}

static bool take_handover_answer(struct manager *manager, const struct request *request,
                                 const uint8_t *data, struct error *error)
{
    (void)error;
    if (data) {
        stand_by(manager, request->node);
    } else {
        manager->phase = PHASE_IDLE;
        manager_plan_retry(manager);
    }
    return true;
}

static bool hold_as_master(struct manager *manager, bool *may_write, struct error *error)
{
    const struct subnet_map *map = &manager->map;
    const struct map_node *heir = find_best(map, 1U << MANAGER_STANDBY | 1U << MANAGER_MASTER);

    if (heir && is_above(manager, heir)) {
        struct request request = {.take = take_handover_answer,
                                  .node = (uint32_t)(heir - map->nodes),
                                  .is_set = true,
                                  .attribute = UMAD_SM_ATTR_SM_INFO,
                                  .modifier = ORDER_HANDOVER};

        write_info(manager, request.data);
        manager->phase = PHASE_HAND_OVER;
        return requests_add(manager, &request, error);
    }

    bool has_rival = find_best(map, 1U << MANAGER_MASTER);

    /* Two that write would undo each other's work. The lesser is to hand over, but may not. */
    manager->waits = has_rival ? manager->waits + 1 : 0;
    *may_write = !has_rival || manager->waits > manager->params->poll_retries;
    if (has_rival)
        manager_distrust_all(manager);
    if (!*may_write) {
        manager->phase = PHASE_IDLE;
        manager_plan_sweep(manager, manager->now_ps + manager->params->poll_interval_ps, "retry");
    }
    return true;
}

bool election_hold(struct manager *manager, bool *may_write, struct error *error)
{
    const struct subnet_map *map = &manager->map;

    *may_write = false;
    if (manager->state == MANAGER_MASTER)
        return hold_as_master(manager, may_write, error);

    const struct map_node *master = find_best(map, 1U << MANAGER_MASTER);
    const struct map_node *best = find_best(map, 1U << MANAGER_DISCOVERING | 1U << MANAGER_STANDBY);

    if (master || (best && is_above(manager, best))) {
        stand_by(manager, (uint32_t)((master ? master : best) - map->nodes));
        return true;
    }

    /* A trap that came during the discovery may tell of something that it missed. */
    uint64_t due_ps = manager->sweep_due_ps;

    manager_enter(manager, MANAGER_MASTER);
    manager->sweep_due_ps = due_ps;
    *may_write = true;
    return true;
}

/* Has a lesser master sweep, and so find that it should hand over. `data` is our own PortInfo. */
static bool send_reminder(struct manager *manager, const struct request *request,
                          const uint8_t *data, struct error *error)
{
    (void)error;
    if (!data || !mad_field(data, IB_PORT_LID_F) || !mad_field(data, IB_PORT_SMLID_F))
        return true;

    uint32_t lid = mad_field(data, IB_PORT_LID_F);
    struct mad trap = {
        .header = {.base_version = 1,
                   .mgmt_class = UMAD_CLASS_SUBN_LID_ROUTED,
                   .class_version = 1,
                   .method = UMAD_METHOD_TRAP,
                   .tid = htobe64(manager->requests.sent),
                   .attr_id = htobe16(UMAD_ATTR_NOTICE)},
        .dlid = (uint16_t)mad_field(data, IB_PORT_SMLID_F),
    };
    uint8_t *notice = trap.smp.data;

    mad_set_field(notice, 0, IB_NOTICE_IS_GENERIC_F, 1);
    mad_set_field(notice, 0, IB_NOTICE_TYPE_F, NOTICE_INFORMATIONAL);
    mad_set_field(notice, 0, IB_NOTICE_PRODUCER_F,
                  manager->map.nodes[request->node].is_switch ? IB_NODE_SWITCH : IB_NODE_CA);
    mad_set_field(notice, 0, IB_NOTICE_TRAP_NUMBER_F, UMAD_SM_LOCAL_CHANGES_TRAP);
    mad_set_field(notice, 0, IB_NOTICE_ISSUER_LID_F, lid);
    mad_set_field(notice, 0, IB_NOTICE_DATA_144_LID_F, lid);
    mad_set_field(notice, 0, IB_NOTICE_DATA_144_CAPMASK_F, mad_field(data, IB_PORT_CAPMASK_F));
    notice[TRAP_FLAGS_AT] = 1;
    store_be16(notice + TRAP_CHANGES_AT, CHANGED_PRIORITY);
    manager->link.send(manager->link.context, &trap);
    return true;
}

static bool take_poll_answer(struct manager *manager, const struct request *request,
                             const uint8_t *data, struct error *error)
{
    struct map_node *node = &manager->map.nodes[request->node];

    if (!data || mad_field(data, IB_SMINFO_STATE_F) > MANAGER_MASTER ||
        mad_get_field64((void *)data, 0, IB_SMINFO_GUID_F) != node->guid)
        return true;
    node->manager_state = (uint8_t)mad_field(data, IB_SMINFO_STATE_F);
    node->manager_priority = (uint8_t)mad_field(data, IB_SMINFO_PRIO_F);

    bool is_better = is_above(manager, node);

    if (node->manager_state == MANAGER_MASTER ||
        (is_better && node->manager_state != MANAGER_NOT_ACTIVE))
        manager->unanswered_polls = 0;
    if (is_better || node->manager_state != MANAGER_MASTER)
        return true;
    return requests_add(
        manager,
        &(struct request){.take = send_reminder,
                          .node = manager->own_node,
                          .attribute = UMAD_SM_ATTR_PORT_INFO,
                          .modifier = port_number(&manager->map.nodes[manager->own_node], 0)},
        error);
}

bool election_poll(struct manager *manager, struct error *error)
{
    requests_cancel(&manager->requests);
    if (manager->unanswered_polls++ >= manager->params->poll_retries) {
        rediscover(manager);
        return true;
    }
    manager->poll_due_ps = manager->now_ps + manager->params->poll_interval_ps;
    return requests_add(manager,
                        &(struct request){.take = take_poll_answer,
                                          .node = manager->polled_node,
                                          .is_poll = true,
                                          .attribute = UMAD_SM_ATTR_SM_INFO},
                        error);
}

static bool obey(struct manager *manager, const struct mad *request)
{
    uint32_t sender = mad_field(request->smp.data, IB_SMINFO_STATE_F);
    enum manager_state state = manager->state;
    enum order order = mad_modifier(request);

    if (order == ORDER_ACKNOWLEDGE)
        return state == MANAGER_STANDBY;
    if (sender != MANAGER_MASTER)
        return false;
    if (order == ORDER_HANDOVER && state != MANAGER_NOT_ACTIVE) {
        manager_enter(manager, MANAGER_MASTER);
        manager_plan_sweep(manager, 0, "handover");
    } else if (order == ORDER_DISABLE && state == MANAGER_STANDBY) {
        manager_enter(manager, MANAGER_NOT_ACTIVE);
    } else if ((order == ORDER_STANDBY && state == MANAGER_NOT_ACTIVE) ||
               (order == ORDER_DISCOVER && state == MANAGER_STANDBY)) {
        rediscover(manager);
    } else {
        return false;
    }
    return true;
}

void election_answer(struct manager *manager, const struct mad *request)
{
    struct mad answer = *request;
    bool is_good = request->header.method == UMAD_METHOD_GET || obey(manager, request);

    write_info(manager, answer.smp.data);
    mad_turn_round(&answer, is_good ? 0 : STATUS_BAD_VALUE);
    manager->link.send(manager->link.context, &answer);
}
