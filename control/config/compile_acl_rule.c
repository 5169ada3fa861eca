/* The matches of one rule: every possible combination of its keys' items. */
#include <stdlib.h>

#include "control/config/acl_match.h"
#include "control/config/compiler.h"
#include "control/config/text.h"

struct expansion {
    struct compiler *compiler;
    const struct section *section;
    struct match_list ways[ACL_FIELD_COUNT]; /* to fit each field */
    struct match_list matches;               /* of the fields so far */
    struct match_list next;
    uint32_t room;
    bool met_impossible;
};

static struct place place_of_field(const struct expansion *expansion, unsigned field)
{
    return place_of_key(expansion->section, acl_fields[field].key);
}

static bool goes_with_any(const struct acl_match_params *way, const struct match_list *list)
{
    for (uint32_t index = 0; index < list->count; index++) {
        struct acl_match_params both = *way;

        if (match_narrow(&both, &list->items[index]))
            return true;
    }
    return false;
}

static bool rule_each_other_out(const struct match_list *first, const struct match_list *second)
{
    for (uint32_t index = 0; index < first->count; index++)
        if (goes_with_any(&first->items[index], second))
            return false;
    return first->count;
}

static bool refuse_contradiction(const struct expansion *expansion, unsigned field)
{
    struct compiler *compiler = expansion->compiler;
    struct place place = place_of_field(expansion, field);

    for (unsigned earlier = 0; earlier < field; earlier++) {
        struct place other = place_of_field(expansion, earlier);

        if (rule_each_other_out(&expansion->ways[earlier], &expansion->ways[field]))
            return REFUSE_AT(compiler, place_later(place, other),
                             "no frame can fit [acl %s], as none has both %s = %s (%s) and %s = %s "
                             "(%s)",
                             expansion->section->name, acl_fields[earlier].key,
                             EXCERPT(other.entry->text), PLACE(compiler, other),
                             acl_fields[field].key, EXCERPT(place.entry->text),
                             PLACE(compiler, place));
    }
    return REFUSE_AT(compiler, place,
                     "no frame can fit [acl %s], as its other keys together rule out %s = %s",
                     expansion->section->name, acl_fields[field].key, EXCERPT(place.entry->text));
}

static bool refuse_size(const struct expansion *expansion)
{
    struct compiler *compiler = expansion->compiler;
    unsigned count = 0;

    error_format(compiler->error, STATUS_BAD_INPUT,
                 "[acl %s] takes more than the %u matches that are left of the switch's %d",
                 expansion->section->name, expansion->room, MAX_ACL_MATCHES);
    for (unsigned field = 0; field < ACL_FIELD_COUNT; field++)
        if (expansion->ways[field].count > 1)
            error_append(compiler->error, "%s%u for %s", count++ ? " x " : ": ",
                         expansion->ways[field].count, acl_fields[field].key);
    if (count)
        error_append(compiler->error,
                     ". Use shorter lists, or ranges that are a power of two long");
    locate_error(compiler, (struct place){expansion->section, NULL});
    return false;
}

static bool combine(struct expansion *expansion, unsigned field)
{
    const struct match_list *ways = &expansion->ways[field];
    struct match_list before = expansion->matches;

    expansion->next.count = 0;
    for (uint32_t index = 0; index < before.count; index++) {
        for (uint32_t way = 0; way < ways->count; way++) {
            struct acl_match_params both = before.items[index];

            if (!match_narrow(&both, &ways->items[way]))
                expansion->met_impossible = true;
            else if (expansion->next.count == expansion->room)
                return refuse_size(expansion);
            else if (!match_list_add(&expansion->next, &both))
                return FAIL_NO_MEMORY(expansion->compiler->error);
        }
    }
    expansion->matches = expansion->next;
    expansion->next = before;
    return expansion->matches.count || refuse_contradiction(expansion, field);
}

/* Whoever lists icmp beside tcp and a port thinks that ICMP is covered. */
static void warn_of_idle_items(const struct expansion *expansion)
{
    for (unsigned field = 0; field < ACL_FIELD_COUNT; field++) {
        const struct match_list *ways = &expansion->ways[field];
        struct place place = place_of_field(expansion, field);
        uint32_t way = 0;

        if (ways->count > MAX_ACL_ITEMS)
            continue;
        while (way < ways->count && goes_with_any(&ways->items[way], &expansion->matches))
            way++;
        if (way < ways->count)
            warn_at(expansion->compiler, place,
                    "part of %s = %s has no effect in [acl %s], as its other keys rule it out; "
                    "give that part a rule of its own",
                    acl_fields[field].key, EXCERPT(place.entry->text), expansion->section->name);
    }
}

static bool expand(struct expansion *expansion, const struct acl_draft *draft)
{
    struct error *error = expansion->compiler->error;

    if (!expansion->room)
        return REFUSE_AT(expansion->compiler, ((struct place){expansion->section, NULL}),
                         "at [acl %s] the lists pass the switch's %d matches; each rule, and each "
                         "list's default, takes at least one",
                         expansion->section->name, MAX_ACL_MATCHES);
    if (!match_list_add(&expansion->matches, &match_everything))
        return FAIL_NO_MEMORY(error);
    for (unsigned field = 0; field < ACL_FIELD_COUNT; field++)
        if (!acl_field_expand(&acl_fields[field], draft, &expansion->ways[field]))
            return FAIL_NO_MEMORY(error);
    for (unsigned field = 0; field < ACL_FIELD_COUNT; field++)
        if (expansion->ways[field].count && !combine(expansion, field))
            return false;
    if (expansion->met_impossible && expansion->compiler->warnings)
        warn_of_idle_items(expansion);
    return true;
}

bool compile_acl_matches(struct compiler *compiler, const struct section *section,
                         const struct acl_draft *draft, uint32_t room, struct match_list *matches)
{
    struct expansion expansion = {compiler, section, .room = room};
    bool expanded = expand(&expansion, draft);

    for (uint32_t index = 0; expanded && index < expansion.matches.count; index++)
        expanded = match_list_add(matches, &expansion.matches.items[index]) ||
                   FAIL_NO_MEMORY(compiler->error);
    for (unsigned field = 0; field < ACL_FIELD_COUNT; field++)
        free(expansion.ways[field].items);
    free(expansion.matches.items);
    free(expansion.next.items);
    return expanded;
}
