#include "pipeline/acl/classifier.h"
#include "pipeline/params_rules.h"

static bool check_match(const struct acl_params *acl, const struct acl_match_params *match,
                        struct error *error)
{
    return HOLDS(match->rule >= acl->first_rule &&
                 match->rule - acl->first_rule < acl->rule_count) &&
           HOLDS(!(load_be32(match->mask.unused) >> 8) && !load_raw32(match->mask.ports)) &&
           AT_MOST(match->first_ports[0], match->last_ports[0]) &&
           AT_MOST(match->first_ports[1], match->last_ports[1]);
}

static bool check_list(const struct switch_params *params, const struct acl_params *acl,
                       struct error *error)
{
    bool sound = HOLDS(is_plain_name(acl->name, ACL_NAME_BYTES)) &&
                 AT_MOST((uint64_t)acl->first_match + acl->match_count, params->acl_match_count) &&
                 AT_MOST((uint64_t)acl->first_rule + acl->rule_count, params->acl_rule_count);

    for (uint32_t match = 0; sound && match < acl->match_count; match++)
        sound = check_match(acl, &params->acl_matches[acl->first_match + match], error);
    return sound;
}

static bool check_pair(const struct switch_params *params, struct acl_pair pair,
                       struct error *error)
{
    if (!AT_MOST(pair.ingress, params->acl_count) || !AT_MOST(pair.egress, params->acl_count))
        return false;

    const struct acl_params *egress = pair.egress ? &params->acls[pair.egress - 1] : NULL;
    bool sound = true;

    for (uint32_t rule = 0; sound && egress && rule < egress->rule_count; rule++)
        sound = HOLDS(params->acl_rules[egress->first_rule + rule].priority == ACL_KEEP_PRIORITY);
    return sound;
}

bool acl_params_check(const struct switch_params *params, struct error *error)
{
    bool sound = AT_MOST(params->acl_count, is_infiniband(&params->global) ? 0 : MAX_ACLS) &&
                 AT_MOST(params->acl_match_count, MAX_ACL_MATCHES) &&
                 AT_MOST(params->acl_rule_count, MAX_ACL_MATCHES);

    for (uint32_t i = 0; sound && i < params->acl_rule_count; i++) {
        const struct acl_rule_params *rule = &params->acl_rules[i];

        sound = HOLDS(rule->mirror_port == NO_PORT || rule->mirror_port < params->port_count) &&
                HOLDS(rule->priority == ACL_KEEP_PRIORITY || rule->priority < PRIORITY_COUNT);
    }
    for (uint32_t i = 0; sound && i < params->acl_count; i++)
        sound = check_list(params, &params->acls[i], error);
    for (uint32_t i = 0; sound && i < params->port_count; i++)
        sound = check_pair(params, params->ports[i].acls, error) &&
                check_pair(params, params->ports[i].router_acls, error);
    for (uint32_t i = 0; sound && i < params->vlan_interface_count; i++)
        sound = check_pair(params, params->vlan_interfaces[i].acls, error);
    return sound;
}
