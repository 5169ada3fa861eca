/* InfiniBand's CRCs a bit at a time, sharing nothing with the pipeline's. */
#pragma once

#include <stdint.h>

uint16_t bitwise_crc16(const uint8_t *bytes, uint32_t length);

/* Of a packet's first `length` bytes. */
uint32_t bitwise_icrc(const uint8_t *packet, uint32_t length);
