/* An IP address and a port, as sockets take them. */
#pragma once

#include <netinet/in.h>

#include "pipeline/base/address.h"
#include "pipeline/base/error.h"

#define ENDPOINT_TEXT_BYTES (IP_TEXT_BYTES + sizeof("[]:65535"))

struct endpoint {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    };
    socklen_t bytes;
    char text[ENDPOINT_TEXT_BYTES]; /* as in a URL */
};

struct endpoint endpoint_make(const struct ip_address *address, uint16_t port);

/*
 * Returns a TCP socket that listens there, or -1. `predecessor` is -1, or a socket of ours that
 * may be in the way, and that goes on listening.
 */
int endpoint_listen(const struct endpoint *endpoint, int predecessor, struct error *error);

/* The address from which datagrams would go there. Sends nothing. Sets errno on failure. */
bool endpoint_find_source(const struct endpoint *endpoint, struct ip_address *source);
