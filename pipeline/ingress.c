#include "pipeline/ingress.h"

#include "pipeline/acl/stage.h"
#include "pipeline/ethernet/classify.h"
#include "pipeline/ethernet/forward.h"

/* For a rule that drops or mirrors, which it must do at the frame's own time. */
static bool survives(struct pipeline *pipeline, struct packet *packet, uint32_t rule)
{
    struct frame frame;

    pipeline_catch_up(pipeline, packet->arrival_ps);
    classify_burst(pipeline->plan, &packet, 1, &frame);
    if (pipeline->plan->params->acl_rules[rule].drops) {
        pipeline->totals.received++;
        count_received(pipeline, packet);
    }
    return acl_apply(pipeline, packet, rule,
                     (struct acl_site){ACL_INGRESS_PORT,
                                       pipeline->ports[packet->in_port].params->acls.ingress,
                                       NO_PORT});
}

/* An InfiniBand port meets its bit errors itself, since they bear on its credit. */
static bool is_damaged(struct port *port, struct packet *packet)
{
    return port->noise.rate && !port->link &&
           port_is_struck(port, ethernet_checked_bytes(packet_length(packet)), packet);
}

void ingress_receive(struct pipeline *pipeline, struct packet **packets, unsigned count)
{
    const struct acl_rule_params *all_rules = pipeline->plan->params->acl_rules;
    uint32_t rules[BURST_PACKETS];
    uint8_t priorities[BURST_PACKETS];
    unsigned first = 0; /* of those that have passed, and not yet gone on */

    acl_find_at_ingress(pipeline->plan, packets, count, rules);
    for (unsigned i = 0; i < count; i++) {
        struct packet *packet = packets[i];
        struct port *port = &pipeline->ports[packet->in_port];
        const struct acl_rule_params *rule =
            port->up && rules[i] != ACL_NO_RULE ? &all_rules[rules[i]] : NULL;
        bool damaged = port->up && is_damaged(port, packet);

        packet->ordinal = pipeline->next_ordinal++;
        priorities[i] = rule ? rule->priority : ACL_KEEP_PRIORITY;
        if (damaged || (rule && (rule->drops || rule->mirror_port != NO_PORT))) {
            pipeline_forward(pipeline, packets + first, i - first, priorities + first);
            if (damaged)
                pipeline_refuse(pipeline, packet, DROP_FCS_ERROR);
            first = !damaged && survives(pipeline, packet, rules[i]) ? i : i + 1;
        } else if (rule) {
            acl_count(pipeline, rules[i], packet);
        }
    }
    pipeline_forward(pipeline, packets + first, count - first, priorities + first);
}
