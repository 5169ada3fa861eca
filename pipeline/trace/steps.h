/* Puts into words what the stages do with a packet. None of these changes the pipeline. */
#pragma once

#include "pipeline/infiniband/link.h"
#include "pipeline/trace/trace.h"

__attribute__((format(printf, 3, 4))) void trace_say(struct trace *trace, const char *stage,
                                                     const char *format, ...);

/* Adds to the last step. */
__attribute__((format(printf, 2, 3))) void trace_add(struct trace *trace, const char *format, ...);

/* What was said before the packet went in. */
struct forecast {
    unsigned first_lookup; /* the step from which on it holds only if the port accepts the packet */
    unsigned rule_count;
    uint32_t rules[2]; /* of the port's ingress list, and the router's */
};

/* Before the packet goes in: its headers, and the tables that it will meet. */
void say_ethernet_lookups(struct trace *trace, struct pipeline *pipeline, struct packet *packet,
                          struct forecast *forecast);
void say_infiniband_lookups(struct trace *trace, const struct pipeline *pipeline,
                            const struct packet *packet, struct forecast *forecast);

/* `index` is into acl_rules. */
void say_rule(struct trace *trace, const struct switch_params *params,
              const struct acl_params *list, uint32_t index);

/* What an egress queue or lane holds, in cells or blocks. */
static inline uint32_t depth_of(const struct port *port, unsigned number)
{
    if (port->link)
        return port->link->lanes[number].queued_blocks;
    return number < QUEUE_COUNT ? (uint32_t)port->queues[number].account.own.used[CELLS] : 0;
}

/* After it has joined a queue that held `ahead_cells`. */
void say_ethernet_queue(struct trace *trace, const struct pipeline *pipeline,
                        const struct port *port, unsigned number, uint32_t ahead_cells);
void say_infiniband_queue(struct trace *trace, const struct port *port, unsigned number,
                          uint32_t ahead_blocks);

/* After it has been admitted, given the port's groups as they were before. */
void say_ethernet_ingress(struct trace *trace, const struct pipeline *pipeline,
                          const struct port *port, const struct group before[GROUP_COUNT]);

/* The start of a packet, and its length. */
#define HEAD_BYTES 128
struct head {
    uint8_t bytes[HEAD_BYTES];
    uint32_t stored_bytes;
    uint32_t frame_bytes;
};

/* As it leaves. Each returns whether this switch has marked it. */
bool say_ethernet_edits(struct trace *trace, const struct head *in, const struct head *out);
bool say_infiniband_edits(struct trace *trace, const struct head *in, const struct head *out);
