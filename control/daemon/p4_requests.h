/* The requests that change a switch's P4 program or its entries, and so its configuration. */
#pragma once

#include "control/protocol/request.h"

/* Each takes a struct running as its context. */
bool handle_p4_load(void *context, const struct message *request, struct reply *reply,
                    struct error *error);
bool handle_p4_unload(void *context, const struct message *request, struct reply *reply,
                      struct error *error);
bool handle_p4_edit(void *context, const struct message *request, struct reply *reply,
                    struct error *error);
