/* Sketches a real site: its hosts and switches, and the cables that can carry a job's packets. */
#include <stdlib.h>

#include "control/fabric/site/inventory.h"
#include "tools/sim/fabric/topology_sketch.h"

static bool carries_jobs(const struct inventory *inventory, site_end_t end)
{
    site_end_t peer = (site_end_t)site_port_at(inventory, end)->peer.value;

    return peer && SITE_END_NODE(peer) != SITE_END_NODE(end) &&
           site_member_at(inventory, peer) < inventory->host_count + inventory->switch_count;
}

static void draw_side(const struct inventory *inventory, site_end_t end, struct sketch_link *link,
                      unsigned side)
{
    uint32_t member = site_member_at(inventory, end);
    bool is_host = member < inventory->host_count;

    link->nodes[side] = is_host ? member : SKETCH_SWITCH + member - inventory->host_count;
    link->numbers[side] = SITE_END_PORT(end);
    for (unsigned below = 1; !is_host && below < SITE_END_PORT(end); below++)
        link->indices[side] += carries_jobs(inventory, end - below);
}

static void draw_switch(struct sketch *sketch, const struct inventory *inventory, uint32_t index)
{
    uint32_t member = inventory->host_count + index;
    site_end_t first = inventory->members[member].end;

    memcpy(sketch->switches[index].name, inventory->members[member].name, NAME_BYTES);
    for (site_end_t end = first + 1; end <= first + site_node_at(inventory, first)->port_count;
         end++) {
        site_end_t peer = (site_end_t)site_port_at(inventory, end)->peer.value;

        if (!carries_jobs(inventory, end))
            continue;
        sketch->switches[index].port_count++;
        if (site_member_at(inventory, peer) > member)
            continue;
        draw_side(inventory, end, &sketch->links[sketch->link_count], 0);
        draw_side(inventory, peer, &sketch->links[sketch->link_count++], 1);
    }
}

bool sketch_site(struct sketch *sketch, const struct topology_spec *spec, struct error *error)
{
    const struct inventory *inventory = spec->inventory;
    const struct site_member *switches = inventory->members + inventory->host_count;
    size_t port_count = 0;

    for (uint32_t index = 0; index < inventory->switch_count; index++)
        port_count += site_node_at(inventory, switches[index].end)->port_count;
    sketch->host_count = inventory->host_count;
    sketch->switch_count = inventory->switch_count;
    sketch->switches = calloc(inventory->switch_count + 1, sizeof(*sketch->switches));
    sketch->links = calloc(port_count + 1, sizeof(*sketch->links));
    if (!sketch->switches || !sketch->links)
        return FAIL_NO_MEMORY(error);
    for (uint32_t index = 0; index < inventory->switch_count; index++)
        draw_switch(sketch, inventory, index);
    if (!sketch_apply_tiers(sketch, spec->tiers, error))
        return false;
    for (struct sketch_link *link = sketch->links; link < sketch->links + sketch->link_count;
         link++) {
        site_end_t end = switches[link->nodes[0] - SKETCH_SWITCH].end + link->numbers[0];

        link->speed_bps = site_port_bps(site_port_at(inventory, end), link->speed_bps);
    }
    return true;
}
