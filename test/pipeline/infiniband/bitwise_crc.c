#include "test/pipeline/infiniband/bitwise_crc.h"

#include <stdbool.h>

static uint32_t shift_in(uint32_t remainder, uint8_t byte, uint32_t reflected_polynomial)
{
    remainder ^= byte;
    for (int bit = 0; bit < 8; bit++)
        remainder = remainder >> 1 ^ (remainder & 1 ? reflected_polynomial : 0);
    return remainder;
}

uint16_t bitwise_crc16(const uint8_t *bytes, uint32_t length)
{
    uint32_t remainder = 0xffff;

    for (uint32_t i = 0; i < length; i++)
        remainder = shift_in(remainder, bytes[i], 0xd008);
    return (uint16_t)~remainder;
}

static uint8_t variant_bits(bool has_grh, uint32_t at)
{
    if (!has_grh)
        return at == 0 ? 0xf0 : at == 8 + 4 ? 0xff : 0;
    if (at == 8)
        return 0x0f;
    return at < 8 + 4 || at == 8 + 7 || at == 8 + 40 + 4 ? 0xff : 0;
}

uint32_t bitwise_icrc(const uint8_t *packet, uint32_t length)
{
    bool has_grh = (packet[1] & 3) == 3;
    uint32_t remainder = 0xffffffff;

    for (uint32_t i = 0; i < length; i++)
        remainder = shift_in(remainder, packet[i] | variant_bits(has_grh, i), 0xedb88320);
    return ~remainder;
}
