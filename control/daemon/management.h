/*
 * A managed InfiniBand switch: its agent, and perhaps a subnet manager, on the dataplane's links.
 * What a manager sets is sent with the configuration, and never stored. The control process's one
 * thread owns it.
 */
#pragma once

#include <jansson.h>

#include "control/config/config.h"

struct running;
struct management;

/* It does nothing until there is a configuration that is managed. */
struct management *management_open(struct running *running, struct error *error);
void management_close(struct management *management); /* takes NULL */

/* Has it look at the running configuration, from the loop. */
void management_note_change(struct management *management);

/*
 * Adds what a manager has set to the params of a managed switch. If they are for other ports than
 * it set them for, it disables the ports instead, so that the far ends see their links train anew.
 */
bool management_write_params(const struct management *management, struct switch_params *params,
                             const struct live_params *live, struct error *error);

/* Whether the switch is managed, in which case this gives `swctl show subnet`. */
bool management_is_on(const struct management *management);
json_t *management_describe(const struct management *management);
