/* The requests that look into the P4 program of a switch, or write what it keeps. */
#pragma once

#include "control/protocol/request.h"

/* Each takes the dataplane as its context. */
bool handle_p4_show(void *dataplane, const struct message *request, struct reply *reply,
                    struct error *error);
bool handle_p4_dump(void *dataplane, const struct message *request, struct reply *reply,
                    struct error *error);
bool handle_p4_read(void *dataplane, const struct message *request, struct reply *reply,
                    struct error *error);
bool handle_p4_write(void *dataplane, const struct message *request, struct reply *reply,
                     struct error *error);
bool handle_p4_reset(void *dataplane, const struct message *request, struct reply *reply,
                     struct error *error);
