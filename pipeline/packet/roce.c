#include "pipeline/packet/roce.h"

#include "pipeline/infiniband/crc.h"
#include "pipeline/packet/edit.h"

/* What may change on the way counts as ones. It is set so for the sum, and then put back. */
void roce_seal(uint8_t *ip, uint32_t ip_bytes, uint32_t bth_at)
{
    uint8_t *udp_checksum = ip + bth_at - UDP_HEADER_BYTES + UDP_CHECKSUM_AT;
    uint8_t *congestion_bits = ip + bth_at + ROCE_QP_AT;
    uint16_t kept_checksum = load_be16(udp_checksum);
    uint8_t kept_bits = *congestion_bits;
    uint8_t kept_start[IPV4_SOURCE_AT];

    memcpy(kept_start, ip, sizeof(kept_start));
    if (is_ipv4_header(ip)) {
        ip[IPV4_TOS_AT] = ip[IPV4_TTL_AT] = UINT8_MAX;
        store_be16(ip + IPV4_CHECKSUM_AT, UINT16_MAX);
    } else {
        store_be32(ip, load_be32(ip) | UINT32_MAX >> 4);
        ip[IPV6_HOP_LIMIT_AT] = UINT8_MAX;
    }
    store_be16(udp_checksum, UINT16_MAX);
    *congestion_bits = UINT8_MAX;

    uint32_t icrc = htole32(crc32_behind_ones(ip, (uint16_t)(ip_bytes - ROCE_ICRC_BYTES)));

    memcpy(ip + ip_bytes - ROCE_ICRC_BYTES, &icrc, sizeof(icrc));
    memcpy(ip, kept_start, sizeof(kept_start));
    store_be16(udp_checksum, kept_checksum);
    *congestion_bits = kept_bits;
}
