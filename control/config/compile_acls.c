/* Access lists: their rules in order, and where they are bound. */
#include <stdlib.h>
#include <strings.h>

#include "control/config/acl_match.h"
#include "control/config/compiler.h"
#include "control/config/suggest.h"
#include "control/config/text.h"

/* Looking for shadows is quadratic, so it ends after this many comparisons. */
#define SHADOW_SEARCH_STEPS 20000000

/* A rule's section, or the list's own, which has the number ACL_DEFAULT_RULE. */
struct member {
    char list[ACL_NAME_BYTES];
    uint32_t number;
    const struct section *section;
};

struct acl_compiler {
    struct compiler *compiler;
    struct member *members; /* by list, and then by number */
    uint32_t member_count;
    const struct section **sections; /* of each rule; for a default, any of its list */
    struct match_list matches;
    bool is_bound[MAX_ACLS];
    struct acl_draft draft;
};

static int compare_members(const void *first, const void *second)
{
    const struct member *a = first, *b = second;
    int order = strcmp(a->list, b->list);

    return order ? order : (a->number > b->number) - (a->number < b->number);
}

static bool ends_list(const struct acl_compiler *acls, uint32_t index)
{
    return index + 1 == acls->member_count ||
           strcmp(acls->members[index].list, acls->members[index + 1].list) != 0;
}

static bool sort_members(struct acl_compiler *acls, uint32_t *list_count)
{
    const struct section_list *list = &acls->compiler->config->lists[SECTION_ACL];

    acls->member_count = list->count;
    acls->members = compiler_allocate(acls->compiler, list->count, sizeof(*acls->members));
    if (!acls->members)
        return false;
    for (uint32_t index = 0; index < list->count; index++) {
        struct member *member = &acls->members[index];
        const char *name = list->items[index]->name;
        size_t length = strcspn(name, " ");

        memcpy(member->list, name, length);
        member->number =
            name[length] ? (uint32_t)strtoul(name + length, NULL, 10) : ACL_DEFAULT_RULE;
        member->section = list->items[index];
    }
    qsort(acls->members, list->count, sizeof(*acls->members), compare_members);
    for (uint32_t index = 0; index < list->count; index++)
        if (ends_list(acls, index) && ++*list_count > MAX_ACLS)
            return REFUSE_AT(acls->compiler, ((struct place){acls->members[index].section, NULL}),
                             "a switch has at most %d access lists", MAX_ACLS);
    return true;
}

static bool check_keys(struct compiler *compiler, const struct member *member)
{
    const struct section *section = member->section;
    bool is_rule = member->number != ACL_DEFAULT_RULE;

    for (const struct entry *entry = NULL; (entry = section_next(section, entry));) {
        const char *key = entry_key(section, entry)->name;

        if (is_rule && strcmp(key, "default") == 0)
            return REFUSE_AT(compiler, ((struct place){section, entry}),
                             "default belongs in [acl %s]; a rule has an action", member->list);
        if (!is_rule && strcmp(key, "default") != 0)
            return REFUSE_AT(compiler, ((struct place){section, entry}),
                             "%s belongs in a rule, such as [acl %s 10]; the list itself has only "
                             "a default",
                             key, member->list);
    }
    return !is_rule || section_get(section, "action") || section_get(section, "set_priority") ||
           section_get(section, "mirror") ||
           REFUSE_AT(compiler, ((struct place){section, NULL}),
                     "[acl %s] does nothing: it needs action = permit or drop, set_priority or "
                     "mirror",
                     section->name);
}

/* Without `is_written`, adds the default of a list that has no section of its own. */
static bool add_rule(struct acl_compiler *acls, const struct member *member, bool is_written)
{
    struct compiler *compiler = acls->compiler;
    struct switch_params *params = compiler->params;
    struct acl_rule_params *rule = &params->acl_rules[params->acl_rule_count];
    struct acl_draft *draft = &acls->draft;
    uint32_t first_match = acls->matches.count;

    if (!draft_start(compiler, SECTION_ACL, draft, sizeof(*draft)) ||
        (is_written &&
         !(check_keys(compiler, member) && draft_apply(compiler, member->section, draft))) ||
        !compile_acl_matches(compiler, member->section, draft, MAX_ACL_MATCHES - first_match,
                             &acls->matches))
        return false;
    *rule = (struct acl_rule_params){is_written ? member->number : ACL_DEFAULT_RULE, NO_PORT,
                                     draft->drops || draft->drops_by_default, draft->priority};
    for (uint32_t match = first_match; match < acls->matches.count; match++)
        acls->matches.items[match].rule = params->acl_rule_count;
    acls->sections[params->acl_rule_count++] = member->section;
    return !draft->mirror_port[0] ||
           compiler_find_port(compiler, draft->mirror_port, place_of_key(member->section, "mirror"),
                              &rule->mirror_port);
}

static bool add_lists(struct acl_compiler *acls)
{
    struct switch_params *params = acls->compiler->params;

    for (uint32_t index = 0; index < acls->member_count; index++) {
        const struct member *member = &acls->members[index];
        struct acl_params *list = &params->acls[params->acl_count];

        if (!list->name[0]) {
            memcpy(list->name, member->list, sizeof(list->name));
            list->first_rule = params->acl_rule_count;
            list->first_match = acls->matches.count;
        }
        if (!add_rule(acls, member, true))
            return false;
        if (!ends_list(acls, index))
            continue;
        if (member->number != ACL_DEFAULT_RULE && !add_rule(acls, member, false))
            return false;
        list->rule_count = params->acl_rule_count - list->first_rule;
        list->match_count = acls->matches.count - list->first_match;
        params->acl_count++;
    }
    return true;
}

static int compare_name_with_list(const void *name, const void *list)
{
    return strcmp(name, ((const struct acl_params *)list)->name);
}

static bool refuse_list_name(struct compiler *compiler, const char *name, struct place place)
{
    struct guess guess = {.typed = name};

    for (uint32_t index = 0; index < compiler->params->acl_count; index++)
        guess_consider(&guess, compiler->params->acls[index].name);
    error_format(compiler->error, STATUS_BAD_INPUT, "there is no access list %s", name);
    guess_append(&guess, compiler->error);
    error_append(compiler->error, "; a section [acl %s] or [acl %s 10] would make it", name, name);
    locate_error(compiler, place);
    return false;
}

static bool check_egress(const struct acl_compiler *acls, const struct acl_params *list,
                         struct place binding)
{
    struct compiler *compiler = acls->compiler;

    for (uint32_t rule = list->first_rule; rule < list->first_rule + list->rule_count; rule++) {
        if (compiler->params->acl_rules[rule].priority == ACL_KEEP_PRIORITY)
            continue;

        struct place setting = place_of_key(acls->sections[rule], "set_priority");

        return REFUSE_AT(compiler, place_later(setting, binding),
                         "[acl %s] has set_priority (%s), which is too late at egress, where %s "
                         "binds it (%s); set the priority in an ingress list",
                         acls->sections[rule]->name, PLACE(compiler, setting),
                         entry_key(binding.section, binding.entry)->name, PLACE(compiler, binding));
    }
    return true;
}

static bool bind_list(struct acl_compiler *acls, const struct section *section, const char *key,
                      uint16_t *number)
{
    struct compiler *compiler = acls->compiler;
    const struct switch_params *params = compiler->params;
    struct place place = place_of_key(section, key);

    if (!place.entry || strcasecmp(place.entry->text, "none") == 0)
        return true;

    const struct acl_params *list = bsearch(place.entry->text, params->acls, params->acl_count,
                                            sizeof(*list), compare_name_with_list);

    if (!list)
        return refuse_list_name(compiler, place.entry->text, place);
    acls->is_bound[list - params->acls] = true;
    *number = (uint16_t)(list - params->acls + 1);
    return !strstr(key, "egress") || check_egress(acls, list, place);
}

static bool bind_router(struct acl_compiler *acls, const struct section *section,
                        struct acl_pair *pair)
{
    return bind_list(acls, section, "router_ingress_acl", &pair->ingress) &&
           bind_list(acls, section, "router_egress_acl", &pair->egress);
}

static bool bind_port(struct acl_compiler *acls, uint16_t index)
{
    const struct section *section = port_section(acls->compiler, index);
    struct port_params *port = &acls->compiler->params->ports[index];

    if (!bind_list(acls, section, "ingress_acl", &port->acls.ingress) ||
        !bind_list(acls, section, "egress_acl", &port->acls.egress) ||
        !bind_router(acls, section, &port->router_acls))
        return false;

    const char *side = port->router_acls.ingress ? "ingress" : "egress";
    const char *key = port->router_acls.ingress ? "router_ingress_acl" : "router_egress_acl";

    return port->routed || !(port->router_acls.ingress || port->router_acls.egress) ||
           REFUSE_AT(acls->compiler, place_of_key(section, key),
                     "%s is bridged, and so is no interface of the router; use %s_acl, or give %s "
                     "to [vlan N]",
                     port->name, side, key);
}

static bool bind_lists(struct acl_compiler *acls)
{
    const struct section_list *vlans = &acls->compiler->config->lists[SECTION_VLAN];
    struct switch_params *params = acls->compiler->params;

    for (uint32_t index = 0; index < params->port_count; index++)
        if (!bind_port(acls, (uint16_t)index))
            return false;
    for (uint32_t index = 0; index < vlans->count; index++)
        if (!bind_router(acls, vlans->items[index], &params->vlan_interfaces[index].acls))
            return false;
    return true;
}

/* The first match of an earlier rule that takes all of this one's frames, or NULL. */
static const struct acl_match_params *find_cover(const struct acl_match_params *first,
                                                 const struct acl_match_params *match, long *steps)
{
    for (; first->rule < match->rule && --*steps > 0; first++)
        if (match_covers(first, match))
            return first;
    return NULL;
}

static void warn_of_shadows(const struct acl_compiler *acls, const struct acl_params *list,
                            long *steps)
{
    const struct switch_params *params = acls->compiler->params;
    const struct acl_match_params *first = acls->matches.items + list->first_match;
    const struct acl_match_params *end = first + list->match_count - 1; /* the default's */

    for (const struct acl_match_params *match = first; match < end;) {
        uint32_t rule = match->rule;
        const struct acl_match_params *cover = find_cover(first, match, steps);
        bool has_one_cover = true;

        for (match++; match->rule == rule; match++) {
            const struct acl_match_params *next = cover ? find_cover(first, match, steps) : NULL;

            has_one_cover = has_one_cover && next && next->rule == cover->rule;
            cover = next;
        }
        if (cover)
            warn_at(acls->compiler, (struct place){acls->sections[rule], NULL},
                    "[acl %s] has no effect: every frame that fits it fits rule %u (%s)%s first",
                    acls->sections[rule]->name, params->acl_rules[cover->rule].number,
                    PLACE(acls->compiler, ((struct place){acls->sections[cover->rule], NULL})),
                    has_one_cover ? "" : " or another");
    }
}

static void advise(const struct acl_compiler *acls)
{
    const struct switch_params *params = acls->compiler->params;
    long steps = SHADOW_SEARCH_STEPS;

    for (uint32_t index = 0; index < params->acl_count; index++) {
        const struct acl_params *list = &params->acls[index];

        if (!acls->is_bound[index])
            warn_at(acls->compiler, (struct place){acls->sections[list->first_rule], NULL},
                    "access list %s has no effect, as it is bound nowhere; give a port "
                    "ingress_acl = %s, or another of the _acl keys",
                    list->name, list->name);
        warn_of_shadows(acls, list, &steps);
    }
}

static bool compile_all(struct acl_compiler *acls)
{
    struct compiler *compiler = acls->compiler;
    struct switch_params *params = compiler->params;
    uint32_t list_count = 0;

    if (!sort_members(acls, &list_count))
        return false;

    size_t rule_room = (size_t)acls->member_count + list_count;

    params->acls = compiler_allocate(compiler, list_count, sizeof(*params->acls));
    params->acl_rules = compiler_allocate(compiler, rule_room, sizeof(*params->acl_rules));
    acls->sections = compiler_allocate(compiler, rule_room, sizeof(struct section *));
    if (!params->acls || !params->acl_rules || !acls->sections || !add_lists(acls) ||
        !bind_lists(acls))
        return false;
    if (compiler->warnings)
        advise(acls);
    return true;
}

bool compile_acls(struct compiler *compiler)
{
    struct acl_compiler *acls = compiler_allocate(compiler, 1, sizeof(*acls));

    if (!acls)
        return false;
    acls->compiler = compiler;

    bool compiled = compile_all(acls);

    compiler->params->acl_matches = acls->matches.items;
    compiler->params->acl_match_count = acls->matches.count;
    free(acls->members);
    free(acls->sections);
    free(acls);
    return compiled;
}
