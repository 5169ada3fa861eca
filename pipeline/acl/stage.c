#include "pipeline/acl/stage.h"

#include "pipeline/buffer/admission.h"

/* What Just Happened numbers the four points in the order of enum acl_point. */
#define FIRST_WJH_ID 601

void acl_find_at_ingress(const struct plan *plan, struct packet *const *packets, unsigned count,
                         uint32_t rules[BURST_PACKETS])
{
    struct acl_key keys[BURST_PACKETS];
    uint16_t lists[BURST_PACKETS];

    for (unsigned i = 0; i < count; i++) {
        const struct packet *packet = packets[i];
        struct headers headers;

        rules[i] = ACL_NO_RULE;
        lists[i] = plan->params->ports[packet->in_port].acls.ingress;
        if (!lists[i])
            continue;
        parse_frame(packet_data(packet), packet->mbuf.data_len, packet_length(packet), &headers);
        acl_key_read(packet, &headers, &keys[i]);
        if (headers_broken_at_l2(&headers) || headers_are_mac_control(&headers))
            lists[i] = 0;
    }
    for (unsigned first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && lists[end] == lists[first];)
            end++;
        if (lists[first])
            acl_find_rules(plan, lists[first], keys + first, rules + first, end - first);
    }
}

/* At ingress the copy is as the frame came; at egress, as it will leave. */
static void mirror(struct pipeline *pipeline, const struct packet *packet, uint16_t port,
                   enum acl_point point)
{
    struct packet *copy = replicate_packet(pipeline, packet);

    if (!copy)
        return;
    copy->arrival_ps = packet_last_bit_ps(pipeline, packet);
    copy->in_port = NO_PORT;
    /* Neither is marked by the queue that it waits in. */
    copy->edits &= point <= ACL_INGRESS_ROUTER ? 0 : ~(EDIT_IS_IP | EDIT_MARK);
    admit_unicast(pipeline, copy, &pipeline->ports[port]);
}

bool acl_apply(struct pipeline *pipeline, struct packet *packet, uint32_t index,
               struct acl_site site)
{
    const struct switch_params *params = pipeline->plan->params;
    const struct acl_rule_params *rule = &params->acl_rules[index];

    acl_count(pipeline, index, packet);
    if (rule->priority != ACL_KEEP_PRIORITY)
        packet->priority = rule->priority;
    if (rule->mirror_port != NO_PORT)
        mirror(pipeline, packet, rule->mirror_port, site.point);
    if (!rule->drops)
        return true;
    drop_packet_for(pipeline, packet,
                    &(struct drop_cause){
                        .reason = site.point <= ACL_INGRESS_ROUTER ? DROP_INGRESS_FLOW_ACTION_DROP
                                                                   : DROP_EGRESS_FLOW_ACTION_DROP,
                        .out_port = site.out_port,
                        .wjh_id = FIRST_WJH_ID + site.point,
                        .acl_name = params->acls[site.list - 1].name,
                        .acl_rule = rule->number,
                    });
    return false;
}

bool acl_filter(struct pipeline *pipeline, struct packet *packet, struct acl_site site)
{
    if (!site.list || packet->in_port == NO_PORT)
        return true;

    uint32_t rule = acl_find_rule(pipeline->plan, site.list, packet);

    return rule == ACL_NO_RULE || acl_apply(pipeline, packet, rule, site);
}

static const struct acl_params *find_list(const struct switch_params *params, const char *name)
{
    for (uint32_t index = 0; index < params->acl_count; index++)
        if (strcmp(params->acls[index].name, name) == 0)
            return &params->acls[index];
    return NULL;
}

/* A list's rules rise by number. */
static void carry_list(const struct pipeline *pipeline, const struct switch_params *params,
                       const struct acl_params *list, struct acl_counters *counters)
{
    const struct switch_params *old_params = pipeline->plan->params;
    const struct acl_params *old_list = find_list(old_params, list->name);

    if (!old_list)
        return;

    uint32_t old = old_list->first_rule, old_end = old + old_list->rule_count;

    for (uint32_t rule = list->first_rule; rule < list->first_rule + list->rule_count; rule++) {
        while (old < old_end && old_params->acl_rules[old].number < params->acl_rules[rule].number)
            old++;
        if (old < old_end && old_params->acl_rules[old].number == params->acl_rules[rule].number)
            counters[rule] = pipeline->acl_counters[old];
    }
}

struct acl_counters *acl_carry_counters(const struct pipeline *pipeline,
                                        const struct switch_params *params)
{
    struct acl_counters *counters = calloc(params->acl_rule_count + 1, sizeof(*counters));

    for (uint32_t list = 0; counters && pipeline->plan && list < params->acl_count; list++)
        carry_list(pipeline, params, &params->acls[list], counters);
    return counters;
}
