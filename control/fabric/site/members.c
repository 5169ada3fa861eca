/* Puts a site's hosts and switches in order, and names them. */
#include <inttypes.h>
#include <stdlib.h>

#include <jansson.h>

#include "control/fabric/site/reading.h"
#include "control/subnet/mad.h"

#define NAME_ROOM (2 * SITE_TEXT_BYTES)

enum role {
    ROLE_HOST,
    ROLE_SWITCH,
    ROLE_OTHER,
};

/* Each is tried for those that the one before leaves alike, or too long. */
enum naming {
    BY_LABEL,
    BY_LABEL_AND_PART, /* an adapter's port, or a switch's place in its chassis */
    BY_GUID,
    NAMING_COUNT,
};

static enum role role_of(const struct site_node *node)
{
    if (node->kind.value == SITE_SWITCH)
        return ROLE_SWITCH;
    return node->kind.value == SITE_ROUTER || describes_aggregation_node(node->description)
               ? ROLE_OTHER
               : ROLE_HOST;
}

static int compare_members(const void *a, const void *b, void *inventory)
{
    site_end_t ends[] = {((const struct site_member *)a)->end,
                         ((const struct site_member *)b)->end};
    const struct site_node *first = site_node_at(inventory, ends[0]);
    const struct site_node *second = site_node_at(inventory, ends[1]);
    int order =
        (int)role_of(first) - (int)role_of(second) ?: strverscmp(first->label, second->label);

    if (order)
        return order;
    if (first->guid.value != second->guid.value)
        return first->guid.value < second->guid.value ? -1 : 1;
    return SITE_END_PORT(ends[0]) - SITE_END_PORT(ends[1]);
}

/* Each run of what a name cannot have becomes one dash. */
static void make_name(char name[NAME_ROOM], const char *text)
{
    size_t length = 0;

    text += strcspn(text, LETTERS DIGITS);
    if (is_digit(*text))
        name[length++] = 'n';
    for (; *text; text++) {
        if (strchr(LETTERS DIGITS "_.-", *text))
            name[length++] = *text;
        else if (length && name[length - 1] != '-')
            name[length++] = '-';
    }
    while (length && strchr("_.-", name[length - 1]))
        length--;
    name[length] = '\0';
}

static void propose(const struct inventory *inventory, site_end_t end, enum naming naming,
                    char name[NAME_ROOM])
{
    const struct site_node *node = site_node_at(inventory, end);
    const char *label = node->label, *system = strchr(label, ';');
    const char *model = system ? strchr(system, ':') : NULL;
    char text[NAME_ROOM - 1];

    if (naming == BY_GUID)
        snprintf(text, sizeof(text), "%c-%016" PRIx64, SITE_END_PORT(end) ? 'H' : 'S',
                 site_port_at(inventory, end)->guid.value);
    else if (model && take_text(&label, "MF0;")) /* "MF0;core1:MCS8500/L15/U1" */
        snprintf(text, sizeof(text), "%.*s%s", (int)(model - label), label,
                 naming == BY_LABEL ? "" : model + strcspn(model, "/"));
    else if (naming == BY_LABEL_AND_PART && SITE_END_PORT(end))
        snprintf(text, sizeof(text), "%s-p%u", label, SITE_END_PORT(end));
    else
        snprintf(text, sizeof(text), "%s", label);
    make_name(name, text);
}

/* `claims` counts the members that have asked for each name so far. */
static bool name_by(struct inventory *inventory, enum naming naming, json_t *claims)
{
    struct site_member *end = inventory->members + inventory->member_count;
    char name[NAME_ROOM];

    for (const struct site_member *member = inventory->members; member < end; member++) {
        if (member->name[0])
            continue;
        propose(inventory, member->end, naming, name);

        json_int_t count = json_integer_value(json_object_get(claims, name));

        if (json_object_set_new(claims, name, json_integer(count + 1)) != 0)
            return false;
    }
    for (struct site_member *member = inventory->members; member < end; member++) {
        if (member->name[0])
            continue;
        propose(inventory, member->end, naming, name);
        if (strlen(name) < NAME_BYTES &&
            (naming == BY_GUID || json_integer_value(json_object_get(claims, name)) == 1))
            memcpy(member->name, name, strlen(name));
    }
    return true;
}

bool inventory_list_members(struct inventory *inventory, struct error *error)
{
    uint32_t count = 0;

    FOR_EACH_ADDRESSED(end, inventory)
    count++;
    inventory->members = calloc(count + 1, sizeof(*inventory->members));
    if (!inventory->members)
        return FAIL_NO_MEMORY(error);
    FOR_EACH_ADDRESSED(end, inventory)
    {
        inventory->members[inventory->member_count++].end = end;
        inventory->host_count += role_of(site_node_at(inventory, end)) == ROLE_HOST;
        inventory->switch_count += role_of(site_node_at(inventory, end)) == ROLE_SWITCH;
    }
    if (!inventory->host_count)
        return REFUSE(error, "%s has no adapter that is cabled to a switch", inventory->path);
    qsort_r(inventory->members, count, sizeof(*inventory->members), compare_members, inventory);
    for (uint32_t index = 0; index < count; index++)
        site_port_at(inventory, inventory->members[index].end)->member = index;

    json_t *claims = json_object();
    bool ok = true;

    for (enum naming naming = 0; ok && naming < NAMING_COUNT; naming++)
        ok = name_by(inventory, naming, claims);
    json_decref(claims);
    return ok || FAIL_NO_MEMORY(error);
}
