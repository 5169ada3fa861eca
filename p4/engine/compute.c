/* The sites that work out what DPDK's own instructions cannot, or would get wrong. */
#include <rte_jhash.h>

#include "p4/engine/machine.h"

#ifdef __SSE4_2__
#include <nmmintrin.h>
#endif

#define CRC32C_POLYNOMIAL 0x82f63b78 /* reflected */

static p4_number read_number(const struct place *place)
{
    p4_number number = 0;

    if (place->bytes <= sizeof(uint64_t))
        return place_read(place);
    for (unsigned i = 0; i < place->bytes; i++)
        number = number << 8 | place_data(place)[i];
    return number;
}

static void write_number(const struct place *place, p4_number number)
{
    if (place->bytes <= sizeof(uint64_t)) {
        place_write(place, (uint64_t)number);
        return;
    }
    for (unsigned i = place->bytes; i--; number >>= 8)
        place_data(place)[i] = (uint8_t)number;
}

/* Of any widths: keeps the low bytes, and adds zeros above them. */
int site_move(void *object, void *mailbox __attribute__((unused)))
{
    const struct place *to = &((const struct site *)object)->operands[0];
    const struct place *from = to + 1;

    if (to->bytes <= sizeof(p4_number) || from->bytes <= sizeof(p4_number)) {
        write_number(to, read_number(from));
        return 1;
    }

    size_t bytes = to->bytes < from->bytes ? to->bytes : from->bytes;

    memmove(place_data(to) + to->bytes - bytes, place_data(from) + from->bytes - bytes, bytes);
    memset(place_data(to), 0, to->bytes - bytes);
    return 1;
}

static p4_number compute(const struct site *site)
{
    return p4_plan_compute(site->opcode, read_number(&site->operands[0]),
                           read_number(&site->operands[1]));
}

int site_compute(void *object, void *mailbox __attribute__((unused)))
{
    const struct site *site = object;

    write_number(&site->operands[0], compute(site));
    return 1;
}

int site_compare(void *object, void *mailbox __attribute__((unused)))
{
    const struct site *site = object;

    site->engine->controls[CONTROL_SCRATCH] = (uint64_t)compute(site);
    return 1;
}

/* What DPDK calls crc32: Castagnoli's, from 0 and with no final inversion. Of whole words. */
static uint32_t crc32c(const uint8_t *data, uint32_t bytes)
{
    uint64_t crc = 0;

#ifdef __SSE4_2__
    for (const uint8_t *end = data + bytes; data < end; data += 8)
        crc = _mm_crc32_u64(crc, load_raw64(data));
#else
    for (; bytes; bytes--) {
        crc ^= *data++;
        for (unsigned bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? CRC32C_POLYNOMIAL : 0);
    }
#endif
    return (uint32_t)crc;
}

int site_crc32(void *object, void *mailbox __attribute__((unused)))
{
    const struct site *site = object;

    gather(site);
    place_write(&site->operands[0], crc32c(site->gathered, site->gathered_bytes));
    return 1;
}

int site_jhash(void *object, void *mailbox __attribute__((unused)))
{
    const struct site *site = object;

    gather(site);
    place_write(&site->operands[0], rte_jhash(site->gathered, site->gathered_bytes, 0));
    return 1;
}

/* As DPDK's ckadd and cksub: a field counts from its first byte, and the result is never 0. */
int site_checksum(void *object, void *mailbox __attribute__((unused)))
{
    const struct site *site = object;
    const uint8_t *data = site->header ? site->header->data : place_data(&site->operands[1]);
    uint32_t bytes = site->header ? site->header->bytes : site->operands[1].bytes;
    uint32_t sum = 0;

    for (uint32_t at = 0; at + 1 < bytes; at += 2)
        sum += load_be16(data + at);
    if (bytes % 2)
        sum += data[bytes - 1] << 8;
    if (site->opcode == P4_CKSUB)
        sum = UINT16_MAX - sum % UINT16_MAX;
    sum += UINT16_MAX - place_read(&site->operands[0]);
    place_write(&site->operands[0], UINT16_MAX - sum % UINT16_MAX);
    return 1;
}
