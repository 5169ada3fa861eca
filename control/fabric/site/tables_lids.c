/* Finds whose each LID of a dump is, and holds that against the topology. */
#include "control/fabric/site/tables_reader.h"
#include "control/subnet/mad.h"

#define MAX_LIDS_PER_PORT 128

static bool fits(const struct inventory *inventory, site_end_t end, const struct lid_note *note)
{
    const struct site_node *node = site_node_at(inventory, end);

    if (note->guid.value && site_port_at(inventory, end)->guid.value)
        return false;
    return !note->description[0] || strcmp(node->description, note->description) == 0 ||
           strcmp(node->label, note->description) == 0;
}

/* For a topology without GUIDs or LIDs: where the tables deliver it, or else by description. */
static site_end_t guess_owner(const struct inventory *inventory, uint32_t lid,
                              const struct lid_note *note)
{
    for (uint32_t index = 0; index < inventory->node_count; index++) {
        const struct site_node *node = &inventory->nodes[index];
        unsigned port = lid < node->route_count ? node->routes[lid] : NO_ROUTE;

        if (port > node->port_count)
            continue;

        site_end_t end = port ? (site_end_t)node->ports[port].peer.value : SITE_END(index, 0);

        if (end && (!port || site_node_at(inventory, end)->kind.value != SITE_SWITCH) &&
            fits(inventory, end, note))
            return end;
    }
    for (site_end_t end = 0;
         note->description[0] && (end = inventory_next_addressed(inventory, end));)
        if (fits(inventory, end, note))
            return end;
    return 0;
}

/* LIDs come in rising order, so the next after a port's own shows an LMC that no line has given. */
static bool continues_range(const struct inventory *inventory, const struct site_port *port,
                            uint32_t lid)
{
    uint64_t count = port->lid_count.value ?: 1;

    return port->lid.value && port->lid_count.from.path != inventory->path &&
           lid == port->lid.value + count && port->lid.value % (2 * count) == 0 &&
           count < MAX_LIDS_PER_PORT;
}

static bool give_lid(struct inventory *inventory, site_end_t end, uint32_t lid, struct mention line,
                     struct error *error)
{
    struct site_port *port = site_port_at(inventory, end);

    if (continues_range(inventory, port, lid))
        port->lid_count = (struct fact){2 * (lid - port->lid.value), line};
    else if (!inventory_note(inventory, end, FACT_LID, (struct fact){lid, line}, error))
        return blame_mention(line, error);
    return inventory_index_lids(inventory, end, error);
}

static bool bind_lid(struct inventory *inventory, uint32_t lid, const struct lid_note *note,
                     struct error *error)
{
    struct mention line = note->guid.value ? note->guid.from : note->routed;
    site_end_t owner = inventory->owner_of_lid[lid];
    site_end_t end = inventory_find_guid(inventory, note->guid.value) ?: owner;

    if (!end) {
        end = guess_owner(inventory, lid, note);

        const struct site_port *port = end ? site_port_at(inventory, end) : NULL;

        if (!port || (port->lid.value && !continues_range(inventory, port, lid)))
            return true;
    }
    if (!inventory_note(inventory, end, FACT_PORT_GUID, note->guid, error))
        return blame_mention(line, error);
    if (!SITE_END_PORT(end))
        site_node_at(inventory, end)->guid = site_port_at(inventory, end)->guid;
    return inventory_index_guid(inventory, end, error) &&
           (end == owner || give_lid(inventory, end, lid, line, error));
}

bool inventory_bind_lids(struct inventory *inventory, const struct lid_note *notes,
                         const struct warning_sink *warnings, struct error *error)
{
    uint32_t first_stray = 0, stray_count = 0;

    /* The tables' headings may have given switches their LIDs. */
    FOR_EACH_ADDRESSED(end, inventory)
    if (!inventory_index_lids(inventory, end, error))
        return false;
    for (uint32_t lid = 1; lid < FIRST_MULTICAST_LID; lid++) {
        if (!notes[lid].routed.line)
            continue;
        if (!bind_lid(inventory, lid, &notes[lid], error))
            return false;
        if (!inventory->owner_of_lid[lid] && !stray_count++)
            first_stray = lid;
    }
    if (stray_count)
        site_warn(warnings, "%s:%u: no port in %s has LID %u%s; were both saved at one time?",
                  inventory->tables_path, notes[first_stray].routed.line, inventory->path,
                  first_stray, stray_count > 1 ? ", nor some others that the tables have" : "");
    return true;
}
