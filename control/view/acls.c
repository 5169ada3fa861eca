/* Access lists: where each is bound, and what has fitted each rule. */
#include <stdlib.h>

#include "control/config/units.h"
#include "control/view/format.h"

#define MATCH_WIDTH 40

static json_t *rule_json(const struct snapshot *snapshot, uint32_t index,
                         const struct acl_match_params *matches, uint32_t match_count)
{
    const struct acl_rule_params *rule = &snapshot->params->acl_rules[index];
    char *match = acl_rule_describe(matches, match_count);
    json_t *json = BUILD_OBJECT(
        TEXT("action", rule->drops ? "drop" : "permit"),
        VALUE("match", match ? build_text(match[0] ? match : "any") : NULL),
        VALUE("set_priority",
              rule->priority == ACL_KEEP_PRIORITY ? json_null() : json_integer(rule->priority)),
        TEXT("mirror", port_name(snapshot->params, rule->mirror_port)),
        COUNTER(&snapshot->acl_rules[index], packets), COUNTER(&snapshot->acl_rules[index], bytes));

    free(match);
    return json;
}

/* The matches of a rule follow each other. */
static json_t *rules_json(const struct snapshot *snapshot, const struct acl_params *list)
{
    const struct acl_match_params *match = snapshot->params->acl_matches + list->first_match;
    const struct acl_match_params *end = match + list->match_count;
    json_t *rules = json_object();
    char text[UNIT_TEXT_BYTES];

    for (uint32_t rule = list->first_rule; rule < list->first_rule + list->rule_count; rule++) {
        const struct acl_match_params *first = match;
        uint32_t number = snapshot->params->acl_rules[rule].number;

        while (match < end && match->rule == rule)
            match++;
        rules =
            build_set(rules, number == ACL_DEFAULT_RULE ? "default" : integer_format(number, text),
                      rule_json(snapshot, rule, first, (uint32_t)(match - first)));
    }
    return rules;
}

static json_t *with_binding(json_t *bound, const char *where, const char *point)
{
    return build_append(bound, json_sprintf("%s %s", where, point));
}

static json_t *with_pair(json_t *bound, struct acl_pair pair, uint32_t number, const char *where,
                         bool is_router)
{
    if (pair.ingress == number)
        bound = with_binding(bound, where, is_router ? "router_ingress" : "ingress");
    if (pair.egress == number)
        bound = with_binding(bound, where, is_router ? "router_egress" : "egress");
    return bound;
}

static json_t *bound_json(const struct switch_params *params, uint32_t number)
{
    json_t *bound = json_array();
    char name[NAME_BYTES];

    for (const struct port_params *port = params->ports; port < params->ports + params->port_count;
         port++) {
        bound = with_pair(bound, port->acls, number, port->name, false);
        bound = with_pair(bound, port->router_acls, number, port->name, true);
    }
    for (uint32_t index = 0; index < params->vlan_interface_count; index++) {
        const struct vlan_interface_params *interface = &params->vlan_interfaces[index];

        if (interface->acls.ingress == number || interface->acls.egress == number)
            bound = with_pair(bound, interface->acls, number,
                              interface_format(params, interface->vlan, name), true);
    }
    return bound;
}

json_t *acls_json(const struct snapshot *snapshot)
{
    const struct switch_params *params = snapshot->params;
    json_t *lists = json_object();

    for (uint32_t index = 0; lists && index < params->acl_count; index++)
        lists = build_set(lists, params->acls[index].name,
                          BUILD_OBJECT(TEXT("name", params->acls[index].name),
                                       VALUE("bound", bound_json(params, index + 1)),
                                       VALUE("rules", rules_json(snapshot, &params->acls[index]))));
    return lists;
}

static json_t *fields(const struct view_source *source)
{
    return BUILD_OBJECT(VALUE("acls", acls_json(source->snapshot)));
}

static void write_actions(const json_t *rule, char text[CELL_BYTES])
{
    const json_t *priority = json_object_get(rule, "set_priority");
    const char *mirror = json_string_value(json_object_get(rule, "mirror"));

    as_text.write(json_object_get(rule, "action"), text);
    if (json_is_integer(priority))
        snprintf(text + strlen(text), CELL_BYTES - strlen(text), ", prio %d",
                 (int)json_integer_value(priority));
    if (mirror)
        snprintf(text + strlen(text), CELL_BYTES - strlen(text), ", mirror %s", mirror);
}

static void write_match(const json_t *match, char text[CELL_BYTES])
{
    as_text.write(match, text);
    if (strlen(text) > MATCH_WIDTH)
        memcpy(text + MATCH_WIDTH - strlen("..."), "...", sizeof("..."));
}

static const struct cell_type as_actions = {.write = write_actions};
static const struct cell_type as_match = {.write = write_match};

static const struct table_spec lists_table = {
    .rows = {"acls", "*"},
    .if_none = "There are no access lists.",
    .columns =
        {
            {"LIST", "name", &as_text, 0},
            {"BOUND AT", "bound", &as_list, 0},
        },
};

static const struct table_spec rules_table = {
    .rows = {"acls", "*", "rules", "*"},
    .columns =
        {
            {"LIST", "name", &as_text, 0},
            {"RULE", FIELD_KEY, &as_text, 0},
            {"PACKETS", "packets", &as_count, 0},
            {"BYTES", "bytes", &as_bytes, 0},
            {"ACTION", FIELD_ROW, &as_actions, 0},
            {"MATCH", "match", &as_match, 0},
        },
};

const struct view_format acls_format = {fields, .tables = {&lists_table, &rules_table}};
