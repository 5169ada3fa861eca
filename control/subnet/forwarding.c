/*
 * Where a MAD goes next from a node. A directed route may begin and end with a stretch that is
 * routed by LID; between those, both of the packet's LIDs are permissive.
 */
#include "control/subnet/agents.h"

/* Beside a port and the results of node_handle. */
enum {
    HAS_ARRIVED = -2,
    GOES_BY_LID = -3,
};

static bool is_own_lid(const struct managed_node *node, uint16_t lid)
{
    return lid >> node->address.lmc == node->address.lid >> node->address.lmc;
}

static int leave_by(const struct managed_node *node, unsigned port, const struct mad *mad)
{
    if (!node->is_switch && port == node->adapter_port)
        port = 1;
    if (!port || port > node->port_count || !node->ports[port].has_carrier)
        return MAD_DISCARDED;
    return mad_is_smp(mad) || node->ports[port].state == LINK_ACTIVE ? (int)port : MAD_DISCARDED;
}

/* Ends the directed stretch. `lid` is that of the far end of the whole route. */
static int leave_directed_route(const struct managed_node *node, struct mad *mad, uint16_t lid)
{
    if (lid == PERMISSIVE_LID)
        return HAS_ARRIVED;
    mad->dlid = lid;
    mad->slid = node->address.lid;
    return GOES_BY_LID;
}

static int step_outwards(const struct managed_node *node, unsigned in_port, struct mad *mad)
{
    struct umad_smp *smp = &mad->smp;

    if (smp->hop_ptr > smp->hop_cnt)
        return HAS_ARRIVED;
    if (smp->hop_ptr)
        smp->return_path[smp->hop_ptr] = (uint8_t)node_local_port(node, in_port);
    if (smp->hop_ptr++ == smp->hop_cnt)
        return leave_directed_route(node, mad, be16toh(smp->dr_dlid));
    if (in_port && !node->is_switch)
        return MAD_DISCARDED;
    mad->dlid = mad->slid = PERMISSIVE_LID;
    return leave_by(node, smp->initial_path[smp->hop_ptr], mad);
}

static int step_back(const struct managed_node *node, unsigned in_port, struct mad *mad)
{
    struct umad_smp *smp = &mad->smp;

    if (!smp->hop_ptr)
        return HAS_ARRIVED;
    if (!--smp->hop_ptr)
        return leave_directed_route(node, mad, be16toh(smp->dr_slid));
    if (in_port && !node->is_switch)
        return MAD_DISCARDED;
    mad->dlid = mad->slid = PERMISSIVE_LID;
    return leave_by(node, smp->return_path[smp->hop_ptr], mad);
}

static bool is_returning(const struct mad *mad)
{
    return be16toh(mad->header.status) & UMAD_SMP_DIRECTION;
}

static int step(const struct managed_node *node, unsigned in_port, struct mad *mad)
{
    int next = GOES_BY_LID;

    while (next == GOES_BY_LID) {
        if (mad->dlid != PERMISSIVE_LID && !is_own_lid(node, mad->dlid)) {
            if (!node->is_switch)
                return in_port ? MAD_DISCARDED : leave_by(node, 1, mad);
            return leave_by(node, node_route(node, mad->dlid), mad);
        }
        if (!mad_is_directed(mad))
            return HAS_ARRIVED;
        next =
            is_returning(mad) ? step_back(node, in_port, mad) : step_outwards(node, in_port, mad);
    }
    return next;
}

static bool is_for_manager(const struct mad *mad)
{
    if (!mad_is_smp(mad))
        return mad->header.mgmt_class == UMAD_CLASS_SUBN_ADM;
    return mad->header.method == UMAD_METHOD_TRAP ||
           mad->header.method == UMAD_METHOD_TRAP_REPRESS ||
           mad_attribute(mad) == UMAD_SM_ATTR_SM_INFO;
}

static uint16_t ask_agent(struct managed_node *node, unsigned in_port, struct mad *mad)
{
    uint8_t method = mad->header.method;
    bool is_performance = mad->header.mgmt_class == UMAD_CLASS_PERF_MGMT;

    if (mad->header.base_version != UMAD_BASE_VERSION)
        return UMAD_STATUS_BAD_VERSION;
    if (!mad_is_smp(mad) && !is_performance)
        return NOT_SUPPORTED;
    if (mad->header.class_version != 1)
        return UMAD_STATUS_BAD_VERSION;
    if (method != UMAD_METHOD_GET && method != UMAD_METHOD_SET)
        return UMAD_STATUS_METHOD_NOT_SUPPORTED;
    return is_performance ? performance_agent_answer(node, mad)
                          : management_agent_answer(node, in_port, mad);
}

/* A request starts at the beginning of its route, and its direction agrees with its method. */
static bool has_sound_route(unsigned in_port, const struct mad *mad)
{
    const struct umad_smp *smp = &mad->smp;

    if (!mad_is_directed(mad))
        return true;
    if (smp->hop_cnt >= UMAD_SMP_MAX_HOPS || smp->hop_ptr > smp->hop_cnt + 1)
        return false;
    return is_returning(mad) == mad_is_answer(mad) &&
           (in_port || is_returning(mad) || !smp->hop_ptr);
}

static void sign(const struct managed_node *node, struct mad *mad)
{
    mad->slid = mad->dlid == PERMISSIVE_LID ? PERMISSIVE_LID : node->address.lid;
}

int node_handle(struct managed_node *node, unsigned in_port, struct mad *mad)
{
    if (in_port > node->port_count ||
        (in_port && !mad_is_smp(mad) && node->ports[in_port].state < LINK_ARMED))
        return MAD_DISCARDED;
    if (!in_port)
        sign(node, mad);
    if (!has_sound_route(in_port, mad)) {
        if (in_port || !mad_wants_answer(mad))
            return MAD_DISCARDED;
        mad_turn_round(mad, BAD_VALUE);
        return MAD_FOR_CLIENT;
    }

    int next = step(node, in_port, mad);

    if (next != HAS_ARRIVED)
        return next;
    if (mad_is_answer(mad) || (node->has_manager && is_for_manager(mad)))
        return MAD_FOR_CLIENT;

    uint16_t status = mad_wants_answer(mad) ? ask_agent(node, in_port, mad) : NO_ANSWER;

    if (status == NO_ANSWER)
        return MAD_DISCARDED;
    mad_turn_round(mad, status);
    sign(node, mad);
    next = step(node, 0, mad);
    return next == HAS_ARRIVED ? MAD_FOR_CLIENT : next;
}
