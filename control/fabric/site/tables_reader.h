/* What reading a dump of forwarding tables leaves for finding whose its LIDs are. */
#pragma once

#include "control/fabric/site/reading.h"

/* What the dump says of one LID. */
struct lid_note {
    struct mention routed; /* first */
    struct fact guid;
    char description[SITE_TEXT_BYTES];
};

/* `notes` is by LID. Gives ports the LIDs and GUIDs that the topology lacks. */
bool inventory_bind_lids(struct inventory *inventory, const struct lid_note *notes,
                         const struct warning_sink *warnings, struct error *error);
