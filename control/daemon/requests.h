/* What the control process answers on its socket. */
#pragma once

#include "control/daemon/running.h"
#include "control/protocol/request.h"

struct request_table control_requests(struct running *running);

/* The request's field `directory`, or NULL if it is not absolute. */
const char *request_directory(const struct message *request, struct error *error);

/* Takes `config`, which is NULL or not `is_valid` if the request has failed already. */
bool request_finish_edit(struct running *running, struct config *config, bool is_valid,
                         struct reply *reply, struct error *error);
