/* The tables that a manager makes for one switch. */
#pragma once

#include "control/subnet/manager/map.h"

/* Makes room up to this LID. */
bool forwarding_reserve(struct forwarding *table, uint16_t top_lid, struct error *error);

/* Finds or adds the group with these ports. It is 0 if the switch could hold no more. */
bool forwarding_find_group(struct forwarding *table, const struct port_mask *mask, uint16_t *group,
                           struct error *error);

/*
 * Moves the groups past the first `old_count` into the places of those that no LID has any longer,
 * so that a group that loses a port keeps its number, and its LIDs need not be written again.
 */
void forwarding_pack_groups(struct forwarding *table, uint32_t old_count);
