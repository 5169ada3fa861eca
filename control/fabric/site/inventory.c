#include <stdlib.h>

#include "control/config/values_fabric.h"
#include "control/fabric/site/reading.h"
#include "control/subnet/mad.h"

#define USUAL_WIDTH 4
#define OWN_GUIDS ((uint64_t)SLUICE_VENDOR_ID << 40 | UINT64_C(3) << 32)

static const struct {
    const char *name;
    uint8_t wire; /* enum wire_speed */
} speeds[SITE_SPEED_END] = {
    [SITE_SDR] = {"SDR", WIRE_SDR}, [SITE_DDR] = {"DDR", WIRE_DDR},
    [SITE_QDR] = {"QDR", WIRE_QDR}, [SITE_FDR10] = {"FDR10", WIRE_QDR},
    [SITE_FDR] = {"FDR", WIRE_FDR}, [SITE_EDR] = {"EDR", WIRE_EDR},
    [SITE_HDR] = {"HDR", WIRE_HDR}, [SITE_NDR] = {"NDR", WIRE_NDR},
    [SITE_XDR] = {"XDR", WIRE_XDR},
};

const char *site_speed_name(enum site_speed speed)
{
    return speeds[speed].name;
}

uint64_t site_port_bps(const struct site_port *port, uint64_t unknown_bps)
{
    uint64_t bps;
    struct error unused;

    if (!port->speed.value || !link_rate_parse(speeds[port->speed.value].name, &bps, &unused))
        bps = unknown_bps;
    return bps * (port->width.value ?: USUAL_WIDTH) / USUAL_WIDTH;
}

struct link_rate site_port_rate(const struct site_port *port)
{
    if (!port->speed.value)
        return (struct link_rate){0};
    return (struct link_rate){speeds[port->speed.value].wire,
                              (uint8_t)(port->width.value ?: USUAL_WIDTH)};
}

static bool is_routed(const struct inventory *inventory, uint32_t lid)
{
    for (const struct site_node *node = inventory->nodes;
         node < inventory->nodes + inventory->node_count; node++)
        if (lid < node->route_count && node->routes[lid] != NO_ROUTE)
            return true;
    return false;
}

/* Without tables the manager gives out LIDs. With them, it might give one that they send astray. */
static bool fill_in_addresses(struct inventory *inventory, struct error *error)
{
    uint32_t lid = 1;

    FOR_EACH_ADDRESSED(end, inventory)
    {
        struct site_node *node = site_node_at(inventory, end);
        struct site_port *port = site_port_at(inventory, end);
        uint64_t own_guid = OWN_GUIDS + end;

        if (!node->guid.value)
            node->guid = (struct fact){own_guid - SITE_END_PORT(end), node->named};
        if (!port->guid.value)
            port->guid = (struct fact){own_guid, node->named};
        if (!inventory_index_guid(inventory, end, error))
            return false;
        while (inventory->tables_path && !port->lid.value && lid < FIRST_MULTICAST_LID) {
            if (!inventory->owner_of_lid[lid] && !is_routed(inventory, lid))
                port->lid = (struct fact){lid, node->named};
            lid++;
        }
    }
    return true;
}

struct inventory *inventory_load(const char *path, const char *tables_path,
                                 const struct warning_sink *warnings, struct error *error)
{
    struct inventory *inventory = calloc(1, sizeof(*inventory));
    bool ok = inventory && (inventory->path = strdup(path)) &&
              (!tables_path || (inventory->tables_path = strdup(tables_path))) &&
              (inventory->owner_of_lid = calloc(FIRST_MULTICAST_LID, sizeof(site_end_t)));

    if ((ok || FAIL_NO_MEMORY(error)) && inventory_read_topology(inventory, error) &&
        inventory_check_topology(inventory, error) &&
        (!tables_path || inventory_read_tables(inventory, warnings, error)) &&
        fill_in_addresses(inventory, error) && inventory_list_members(inventory, error))
        return inventory;
    inventory_free(inventory);
    return NULL;
}

void inventory_free(struct inventory *inventory)
{
    if (!inventory)
        return;
    for (uint32_t index = 0; index < inventory->node_count; index++) {
        free(inventory->nodes[index].ports);
        free(inventory->nodes[index].routes);
    }
    hash_index_free(&inventory->by_id);
    hash_index_free(&inventory->by_port_guid);
    free(inventory->owner_of_lid);
    free(inventory->members);
    free(inventory->nodes);
    free(inventory->tables_path);
    free(inventory->path);
    free(inventory);
}
