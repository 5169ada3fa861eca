/* The ways to work out a packet's two CRCs, which all give the same results. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include <rte_mbuf_core.h>

#include "pipeline/infiniband/format.h"

/* The bits that a switch or router may change, which the ICRC takes as ones. First byte lowest. */
#define LOCAL_VARIANT_BITS_AT_0 UINT64_C(0x00000000000000f0)  /* the lane */
#define LOCAL_VARIANT_BITS_AT_8 UINT64_C(0x000000ff00000000)  /* FECN and BECN */
#define GLOBAL_VARIANT_BITS_AT_0 UINT64_C(0xffffffffffffffff) /* the LRH */
#define GLOBAL_VARIANT_BITS_AT_8 UINT64_C(0xff000000ffffff0f) /* class, flow label, hop limit */
#define GLOBAL_VARIANT_BITS_AT_48 LOCAL_VARIANT_BITS_AT_8
#define LOCAL_VARIANT_BYTES 16
#define GLOBAL_VARIANT_BYTES 56

/* What each CRC would be if it came next. */
struct crc_sums {
    uint32_t icrc;
    uint32_t vcrc;
};

static inline uint8_t *segment_data(const struct rte_mbuf *segment)
{
    return (uint8_t *)segment->buf_addr + segment->data_off;
}

/* Carries a VCRC on over more bytes. That of no bytes is 0. */
uint16_t crc16_continue(uint16_t crc, const uint8_t *bytes, uint32_t length);

/* Each sums the first `length` bytes of a chain that has so many, and the LRH in its first link. */
struct crc_sums crc_sums_portable(const struct rte_mbuf *first, uint32_t length);

#ifdef __x86_64__
struct crc_sums crc_sums_carryless(const struct rte_mbuf *first, uint32_t length);
struct crc_sums crc_sums_wide(const struct rte_mbuf *segment, uint32_t length);

static inline bool processor_has_carryless(void)
{
    return __builtin_cpu_supports("pclmul");
}

static inline bool processor_has_wide(void)
{
    return __builtin_cpu_supports("vpclmulqdq") && __builtin_cpu_supports("avx512vbmi") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
}
#endif
