#include "control/subnet/mad_packet.h"

#include <sys/utsname.h>

#include "control/config/hash_index.h"
#include "pipeline/infiniband/crc.h"

#define OPCODE_UD_SEND_ONLY 0x64
#define QUEUE_PAIR_MASK 0xffffff
#define MAD_AT (LRH_BYTES + BTH_BYTES + DETH_BYTES)

void mad_to_packet(const struct mad *mad, uint8_t packet[MAD_PACKET_BYTES])
{
    memset(packet, 0, MAD_AT);
    packet[LRH_LANE_AT] = MANAGEMENT_LANE << 4;
    packet[LRH_LEVEL_AT] = NEXT_BTH;
    store_be16(packet + LRH_DLID_AT, mad->dlid);
    store_be16(packet + LRH_WORDS_AT, (MAD_PACKET_BYTES - VCRC_BYTES) / 4);
    store_be16(packet + LRH_SLID_AT, mad->slid);
    packet[LRH_BYTES] = OPCODE_UD_SEND_ONLY;
    store_be16(packet + LRH_BYTES + BTH_PKEY_AT, DEFAULT_PKEY);
    memcpy(packet + MAD_AT, mad->bytes, MAD_BYTES);
    infiniband_seal(packet, MAD_PACKET_BYTES);
}

bool mad_from_packet(struct mad *mad, const uint8_t packet[MAD_PACKET_BYTES])
{
    if (lrh_lane(packet) != MANAGEMENT_LANE || lrh_next_header(packet) != NEXT_BTH ||
        packet[LRH_BYTES] != OPCODE_UD_SEND_ONLY ||
        load_be32(packet + LRH_BYTES + BTH_CONGESTION_AT) & QUEUE_PAIR_MASK)
        return false;
    memcpy(mad->bytes, packet + MAD_AT, MAD_BYTES);
    mad->dlid = lrh_dlid(packet);
    mad->slid = load_be16(packet + LRH_SLID_AT);
    return mad_is_smp(mad);
}

uint64_t guid_make_up(const char *name)
{
    struct utsname machine = {0};

    (void)uname(&machine); /* which cannot fail, given room */

    uint64_t hash =
        hash_bytes(hash_bytes(0, machine.nodename, strlen(machine.nodename)), name, strlen(name));

    /* Even, as an adapter's port has the next one. */
    return (uint64_t)SLUICE_VENDOR_ID << 40 | hash >> 25 << 1;
}
