/* Nodes and cables in memory, over which MADs pass in no time. One thread owns it. */
#pragma once

#include "control/subnet/node.h"

#define NO_SUBNET_NODE UINT32_MAX

struct subnet;

/* A manager or a tool on a node. */
struct mad_client {
    void *context;
    /* Is offered what comes for its node's clients, and returns whether that was for it. */
    bool (*receive)(void *context, const struct mad *mad);
    struct mad_client *next; /* the subnet's */
};

struct subnet_port {
    uint32_t node; /* or NO_SUBNET_NODE */
    uint8_t port;
};

/* The caller then opens each node. They are closed with the subnet. */
struct subnet *subnet_create(uint32_t node_count, struct error *error);
void subnet_free(struct subnet *subnet);
uint32_t subnet_node_count(const struct subnet *subnet);
struct managed_node *subnet_node(const struct subnet *subnet, uint32_t node);

/* Lays a cable, which is down. */
bool subnet_join(struct subnet *subnet, struct subnet_port one, struct subnet_port other,
                 struct error *error);
struct subnet_port subnet_far_end(const struct subnet *subnet, struct subnet_port end);

/* Of the cable at this port. Its traps wait for subnet_send_traps. */
void subnet_set_link(struct subnet *subnet, struct subnet_port end, bool up, uint64_t speed_bps);

/* The client stays the caller's, who detaches it or lets it outlive the subnet. */
void subnet_attach(struct subnet *subnet, uint32_t node, struct mad_client *client);
void subnet_detach(struct subnet *subnet, uint32_t node, struct mad_client *client);

/*
 * Carries a MAD from a client on `node`, and the answer of an agent. Whichever client gets it does
 * so within this call. Returns false if it was lost, or no client took it.
 */
bool subnet_send(struct subnet *subnet, uint32_t node, const struct mad *mad);

/* Sends the traps that wait at any node. One that is lost is not sent again. */
void subnet_send_traps(struct subnet *subnet);
