#include "tools/sim/capture/handshakes.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "control/config/hash_index.h"
#include "pipeline/base/random.h"
#include "pipeline/packet/formats.h"
#include "pipeline/params.h"

#define TCP_OFFSET_AT 12
#define LEAST_MSS_BYTES 88 /* Linux takes none smaller */
#define MSS_BITS 16

/* The same in both directions. An entry's value has each end's MSS, the sender's at `shift`. */
static uint64_t key_of(const uint8_t *frame, const struct tcp_place *place, unsigned *shift)
{
    const uint8_t *ip = frame + place->ip_at, *tcp = frame + place->tcp_at;
    bool is_ipv6 = ip[0] >> 4 == IP_V6;
    const uint8_t *source = ip + (is_ipv6 ? IPV6_SOURCE_AT : IPV4_SOURCE_AT);
    uint32_t bytes = is_ipv6 ? sizeof(struct in6_addr) : sizeof(struct in_addr);
    uint64_t sender = hash_bytes(load_be16(tcp), source, bytes);
    uint64_t receiver = hash_bytes(load_be16(tcp + sizeof(uint16_t)), source + bytes, bytes);

    *shift = sender < receiver ? 0 : MSS_BITS;
    return sender < receiver ? hash_mix(sender, receiver) : hash_mix(receiver, sender);
}

static uint16_t announced_bytes(const uint8_t *tcp, uint32_t stored_bytes)
{
    uint32_t header_bytes = (tcp[TCP_OFFSET_AT] >> 4) * 4U;
    uint32_t end = header_bytes < stored_bytes ? header_bytes : stored_bytes;

    for (uint32_t at = TCP_HEADER_BYTES; at + TCPOLEN_MAXSEG <= end && tcp[at] != TCPOPT_EOL;) {
        if (tcp[at] == TCPOPT_MAXSEG && tcp[at + 1] == TCPOLEN_MAXSEG) {
            uint16_t bytes = load_be16(tcp + at + 2);

            return bytes >= LEAST_MSS_BYTES && bytes < MAX_MTU_BYTES ? bytes : 0;
        }
        at += tcp[at] == TCPOPT_NOP || !tcp[at + 1] ? 1 : tcp[at + 1];
    }
    return 0;
}

bool handshakes_note(struct recall *handshakes, const uint8_t *frame, uint32_t stored_bytes,
                     const struct tcp_place *place, struct error *error)
{
    uint64_t bytes = announced_bytes(frame + place->tcp_at, stored_bytes - place->tcp_at);
    unsigned shift;
    struct recalled *entry = recall_add(handshakes, key_of(frame, place, &shift), error);

    if (entry)
        entry->value = (entry->value & ~((uint64_t)UINT16_MAX << shift)) | bytes << shift;
    return entry != NULL;
}

struct segment_sizes handshakes_find(struct recall *handshakes, const uint8_t *frame,
                                     const struct tcp_place *place)
{
    unsigned shift;
    const struct recalled *entry = recall_find(handshakes, key_of(frame, place, &shift));
    uint64_t both = entry ? entry->value : 0;

    return (struct segment_sizes){(uint16_t)(both >> shift),
                                  (uint16_t)(both >> (MSS_BITS - shift))};
}
