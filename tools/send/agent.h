/* A host's management agent, by which a subnet manager finds it and gives it a LID. */
#pragma once

#include "control/subnet/mad_packet.h"
#include "control/subnet/node.h"
#include "pipeline/packet/packet.h"
#include "tools/send/options.h"

/* Close the node whatever the outcome. */
bool agent_open(struct managed_node *node, const struct send_options *options, struct error *error);

enum agent_verdict {
    AGENT_PASSES, /* it is not the agent's */
    AGENT_KEEPS,
    AGENT_ANSWERS,
};

enum agent_verdict agent_take(struct managed_node *node, const struct packet *packet,
                              uint8_t answer[MAD_PACKET_BYTES]);

/* A link that trains anew is no longer active. */
void agent_follow_link(struct managed_node *node, bool is_trained);

static inline bool agent_is_active(const struct managed_node *node)
{
    return node->ports[1].state == LINK_ACTIVE;
}
