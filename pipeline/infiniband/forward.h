/* Finds the port or ports for a packet's destination LID. */
#pragma once

#include "pipeline/infiniband/link.h"

struct way_out {
    const struct link *link;
    const struct lane *lane;
    double busy_ps; /* for how long its wire is taken */
    uint16_t port;
    uint16_t lane_bit;
};

/*
 * The lanes by which adaptive routing may send one port's packets of one service level. A burst's
 * packets mostly ask the same at the same instant, and then only the queues differ between them.
 */
struct survey {
    const struct port_set_params *set; /* or NULL */
    uint16_t in_port;
    uint8_t level;
    unsigned way_count;

    /* The other ways that were as short as the last packet's. None if it was routed otherwise. */
    unsigned tie_count;
    uint16_t blocks;
    double least_ps;
    const struct way_out *chosen;
    uint16_t ties[MAX_PORTS];

    struct way_out ways[MAX_PORTS];
};

/* Before its first use, and whenever time has moved, a port has been served or has heard credit. */
static inline void survey_forget(struct survey *survey)
{
    survey->set = NULL;
}

/* Takes a packet that its lane's receive buffer has been charged for. */
void forward(struct pipeline *pipeline, struct packet *packet, struct survey *survey);
