/* Holds what each line says against what the others have said. */
#include <inttypes.h>

#include "control/fabric/site/reading.h"
#include "control/subnet/mad.h"

static bool shares_label(const struct inventory *inventory, const struct site_node *node)
{
    for (uint32_t index = 0; index < inventory->node_count; index++)
        if (&inventory->nodes[index] != node &&
            strcmp(inventory->nodes[index].label, node->label) == 0)
            return true;
    return false;
}

/* Nodes come from their maker with descriptions that are all alike, and many keep them. */
const char *site_end_text(const struct inventory *inventory, site_end_t end,
                          char text[END_TEXT_BYTES])
{
    const struct site_node *node = site_node_at(inventory, end);
    const char *name = node->label[0] && !shares_label(inventory, node) ? node->label : node->id;

    if (SITE_END_PORT(end))
        snprintf(text, END_TEXT_BYTES, "port %u of '%s'", SITE_END_PORT(end), name);
    else
        snprintf(text, END_TEXT_BYTES, "'%s'", name);
    return text;
}

static void append_value(const struct inventory *inventory, enum fact_kind kind, uint64_t value,
                         struct error *error)
{
    static const char *const kinds[] = {
        [SITE_SWITCH] = "a switch", [SITE_ADAPTER] = "an adapter", [SITE_ROUTER] = "a router"};

    switch (kind) {
    case FACT_KIND:
        return error_append(error, "is %s", kinds[value]);
    case FACT_NODE_GUID:
    case FACT_PORT_GUID:
        return error_append(error, "has the GUID 0x%016" PRIx64, value);
    case FACT_PEER:
        return error_append(error, "is cabled to %s", END_TEXT(inventory, (site_end_t)value));
    case FACT_WIDTH:
        return error_append(error, "is %" PRIu64 "x wide", value);
    case FACT_SPEED:
        return error_append(error, "runs at %s", site_speed_name((enum site_speed)value));
    case FACT_LID:
        return error_append(error, "has LID %" PRIu64, value);
    case FACT_LID_COUNT:
        return error_append(error, "has an LMC of %d", __builtin_ctzll(value));
    }
}

bool inventory_note(struct inventory *inventory, site_end_t end, enum fact_kind kind,
                    struct fact said, struct error *error)
{
    struct site_node *node = site_node_at(inventory, end);
    struct site_port *port = site_port_at(inventory, end);
    struct fact *const facts[] = {
        [FACT_KIND] = &node->kind,   [FACT_NODE_GUID] = &node->guid,
        [FACT_PEER] = &port->peer,   [FACT_WIDTH] = &port->width,
        [FACT_SPEED] = &port->speed, [FACT_PORT_GUID] = &port->guid,
        [FACT_LID] = &port->lid,     [FACT_LID_COUNT] = &port->lid_count,
    };
    struct fact *known = facts[kind];

    if (kind == FACT_LID && said.value >= FIRST_MULTICAST_LID)
        return REFUSE(error, "%" PRIu64 " is no LID for a port; those are from 1 to %u", said.value,
                      FIRST_MULTICAST_LID - 1);
    if (said.value && !known->value)
        *known = said;
    if (!said.value || said.value == known->value)
        return true;
    error_format(error, STATUS_BAD_INPUT, "here %s ", END_TEXT(inventory, end));
    append_value(inventory, kind, said.value, error);
    error_append(error, ", but at %s:%u it ", known->from.path, known->from.line);
    append_value(inventory, kind, known->value, error);
    return false;
}

static uint32_t hash_of_guid(uint64_t guid)
{
    return (uint32_t)hash_bytes(0, &guid, sizeof(guid));
}

site_end_t inventory_find_guid(const struct inventory *inventory, uint64_t guid)
{
    uint32_t hash = hash_of_guid(guid), cursor = 0, end;

    while ((end = hash_index_next(&inventory->by_port_guid, hash, &cursor)) != NO_ITEM)
        if (site_port_at(inventory, end)->guid.value == guid)
            return end;
    return 0;
}

/* The later line of a file is the one at fault. */
static bool refuse_shared(const struct inventory *inventory, enum fact_kind kind, uint64_t value,
                          const site_end_t ends[2], const struct mention lines[2],
                          struct error *error)
{
    unsigned late = lines[0].path == lines[1].path && lines[1].line > lines[0].line;

    error_format(error, STATUS_BAD_INPUT, "%s ", END_TEXT(inventory, ends[late]));
    append_value(inventory, kind, value, error);
    error_append(error, ", but at %s:%u so has %s", lines[!late].path, lines[!late].line,
                 END_TEXT(inventory, ends[!late]));
    return blame_mention(lines[late], error);
}

bool inventory_index_guid(struct inventory *inventory, site_end_t end, struct error *error)
{
    struct fact guid = site_port_at(inventory, end)->guid;
    site_end_t other = inventory_find_guid(inventory, guid.value);

    if (!guid.value || other == end)
        return true;
    if (!other)
        return hash_index_add(&inventory->by_port_guid, hash_of_guid(guid.value), end, error);
    return refuse_shared(inventory, FACT_PORT_GUID, guid.value, (site_end_t[]){end, other},
                         (struct mention[]){guid.from, site_port_at(inventory, other)->guid.from},
                         error);
}

bool inventory_index_lids(struct inventory *inventory, site_end_t end, struct error *error)
{
    const struct site_port *port = site_port_at(inventory, end);
    uint64_t first = port->lid.value, count = port->lid_count.value ?: 1;

    if (first % count) {
        error_format(error, STATUS_BAD_INPUT,
                     "%s has LID %" PRIu64 ", but the LMC at %s:%u needs a multiple of %" PRIu64,
                     END_TEXT(inventory, end), first, port->lid_count.from.path,
                     port->lid_count.from.line, count);
        return blame_mention(port->lid.from, error);
    }
    for (uint64_t lid = first; first && lid < first + count; lid++) {
        site_end_t other = inventory->owner_of_lid[lid];

        if (other && other != end)
            return refuse_shared(
                inventory, FACT_LID, lid, (site_end_t[]){end, other},
                (struct mention[]){port->lid.from, site_port_at(inventory, other)->lid.from},
                error);
        inventory->owner_of_lid[lid] = end;
    }
    return true;
}

site_end_t inventory_next_addressed(const struct inventory *inventory, site_end_t end)
{
    uint32_t index = end ? SITE_END_NODE(end) : 0;

    for (unsigned port = end ? SITE_END_PORT(end) + 1U : 0; index < inventory->node_count;
         index++, port = 0) {
        const struct site_node *node = &inventory->nodes[index];

        for (; port <= node->port_count; port++)
            if (node->kind.value == SITE_SWITCH ? !port : node->ports[port].peer.value != 0)
                return SITE_END(index, port);
    }
    return 0;
}

static bool check_node_guids(const struct inventory *inventory, struct error *error)
{
    struct hash_index seen = {0};
    bool ok = true;

    for (uint32_t index = 0; ok && index < inventory->node_count; index++) {
        struct fact guid = inventory->nodes[index].guid;
        uint32_t hash = hash_of_guid(guid.value), cursor = 0, other;

        while (ok && (other = hash_index_next(&seen, hash, &cursor)) != NO_ITEM)
            ok = inventory->nodes[other].guid.value != guid.value ||
                 refuse_shared(inventory, FACT_NODE_GUID, guid.value,
                               (site_end_t[]){SITE_END(index, 0), SITE_END(other, 0)},
                               (struct mention[]){guid.from, inventory->nodes[other].guid.from},
                               error);
        ok = ok && (!guid.value || hash_index_add(&seen, hash, index, error));
    }
    hash_index_free(&seen);
    return ok;
}

bool inventory_check_topology(struct inventory *inventory, struct error *error)
{
    if (!check_node_guids(inventory, error))
        return false;
    FOR_EACH_ADDRESSED(end, inventory)
    {
        struct site_port *port = site_port_at(inventory, end);
        site_end_t peer = (site_end_t)port->peer.value;

        if (!SITE_END_PORT(end))
            port->guid = site_node_at(inventory, end)->guid;
        if (peer && site_node_at(inventory, peer)->kind.value != SITE_SWITCH) {
            error_format(error, STATUS_BAD_INPUT,
                         "%s is cabled to %s, and neither is a switch; a host is joined to one",
                         END_TEXT(inventory, end), END_TEXT(inventory, peer));
            return blame_mention(port->peer.from, error);
        }
        if (!inventory_index_guid(inventory, end, error) ||
            !inventory_index_lids(inventory, end, error))
            return false;
    }
    return true;
}
