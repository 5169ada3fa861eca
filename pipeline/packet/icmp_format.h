/* Checks and writes the IP header and checksum of ICMP and ICMPv6 messages. */
#pragma once

#include "pipeline/packet/envelope.h"
#include "pipeline/packet/parser.h"

/* The type of the family's ICMP message that starts in this frame, or -1 if none can be seen. */
int icmp_type_of(const struct packet *packet, const struct headers *headers);

/* For a frame that has a type: whether the message has its header and a right checksum. */
bool icmp_is_sound(const struct packet *packet, const struct headers *headers);

/* Writes the EtherType, the IP header and the checksum around a message. */
void icmp_seal(struct packet *packet, const struct envelope *envelope);
