/* Makes a subnet look as a real site's does. Its nodes are numbered as the site's members are. */
#pragma once

#include "control/fabric/site/inventory.h"
#include "control/subnet/manager/manager.h"
#include "control/subnet/subnet.h"
#include "tools/sim/fabric/topology.h"

/*
 * For a subnet whose hosts and switches are open and not yet joined. Opens the other members, gives
 * all their own identities and port numbers, and lays the cables that the topology lacks.
 */
bool site_subnet_dress(struct subnet *subnet, const struct topology *topology,
                       const struct port_params *example, struct error *error);

/* The inventory must have tables, and outlive their use. */
struct given_tables site_given_tables(const struct inventory *inventory);
