#include "tools/sim/capture/pcapng.h"

#include <limits.h>
#include <stdlib.h>

#include "pipeline/base/bits.h"
#include "tools/sim/capture/frame.h"

#define BYTE_ORDER_MAGIC 0x1a2b3c4d
#define VERSION 1
#define WORD_BYTES 4

/* Offsets count from the start of the block. */
enum {
    BLOCK_LENGTH_AT = 4,
    BLOCK_TRAILER_BYTES = 4, /* the length again */
    BLOCK_LEAST_BYTES = 12,

    SECTION_BYTE_ORDER_AT = 8,
    SECTION_VERSION_AT = 12,
    SECTION_OPTIONS_AT = 24,

    TYPE_INTERFACE = 1,
    INTERFACE_LINK_TYPE_AT = 8,
    INTERFACE_SNAP_AT = 12,
    INTERFACE_OPTIONS_AT = 16,

    TYPE_OBSOLETE_PACKET = 2, /* as the next, but its interface has 16 bits */
    TYPE_PACKET = 6,
    PACKET_INTERFACE_AT = 8,
    PACKET_TIME_AT = 12,
    PACKET_STORED_AT = 20,
    PACKET_LENGTH_AT = 24,
    PACKET_DATA_AT = 28,

    TYPE_SIMPLE_PACKET = 3,
    SIMPLE_LENGTH_AT = 8,
    SIMPLE_DATA_AT = 12,
};

enum {
    OPTION_END = 0,
    OPTION_FLAGS = 2,
    OPTION_RESOLUTION = 9,
    OPTION_FCS_LENGTH = 13,
    OPTION_TIME_OFFSET = 14,

    RESOLUTION_IS_BINARY = 0x80,
    FLAGS_FCS_SHIFT = 5,
    FLAGS_FCS_MASK = 0xf,
    FLAGS_CRC_ERROR = 1 << 24,
};

struct pcapng_interface {
    uint64_t ticks_per_s;
    int64_t offset_s;
    uint32_t snap_bytes; /* 0 for no limit */
    uint16_t link_type;
    int16_t fcs_bytes;
};

struct block {
    const uint8_t *bytes;
    uint32_t type;
    uint32_t end; /* where its trailer starts */
};

struct option {
    uint16_t code;
    uint16_t bytes;
    const uint8_t *value;
};

static uint16_t get16(const struct pcapng *file, const uint8_t *at)
{
    return file->is_big_endian ? load_be16(at) : __builtin_bswap16(load_be16(at));
}

static uint32_t get32(const struct pcapng *file, const uint8_t *at)
{
    return file->is_big_endian ? load_be32(at) : le32toh(load_raw32(at));
}

static uint64_t get64(const struct pcapng *file, const uint8_t *at)
{
    return file->is_big_endian ? load_be64(at) : le64toh(load_raw64(at));
}

static uint32_t padded(uint32_t bytes)
{
    return (bytes + WORD_BYTES - 1) / WORD_BYTES * WORD_BYTES;
}

static bool refuse_end(const struct lookahead *ahead, struct error *error)
{
    return !ahead->has_failed &&
           FAIL(error, STATUS_BAD_INPUT, "truncated: the file ends inside a pcapng block");
}

/* Copies so many bytes, or without `to` passes over them. */
static bool pass(struct lookahead *ahead, uint8_t *to, uint32_t bytes, struct error *error)
{
    for (size_t done = 0, step; done < bytes; done += step) {
        if (!lookahead_reach(ahead, 1, error))
            return refuse_end(ahead, error);
        step = lookahead_count(ahead) < bytes - done ? lookahead_count(ahead) : bytes - done;
        if (to)
            memcpy(to + done, lookahead_next(ahead), step);
        ahead->start += step;
    }
    return true;
}

/* Up to where its options or its packet start; 0 for a type that is passed over. */
static uint32_t fixed_bytes(uint32_t type)
{
    switch (type) {
    case TYPE_PACKET:
    case TYPE_OBSOLETE_PACKET:
        return PACKET_DATA_AT;
    case TYPE_SIMPLE_PACKET:
        return SIMPLE_DATA_AT;
    case TYPE_INTERFACE:
        return INTERFACE_OPTIONS_AT;
    case PCAPNG_MAGIC:
        return SECTION_OPTIONS_AT;
    default:
        return 0;
    }
}

static bool read_head(struct pcapng *file, const uint8_t *head, struct block *block,
                      struct error *error)
{
    if (load_be32(head) == PCAPNG_MAGIC) {
        file->is_big_endian = load_be32(head + SECTION_BYTE_ORDER_AT) == BYTE_ORDER_MAGIC;
        if (get32(file, head + SECTION_BYTE_ORDER_AT) != BYTE_ORDER_MAGIC)
            return FAIL(error, STATUS_BAD_INPUT, "a pcapng section has no byte-order mark");
    }

    uint32_t type = get32(file, head), bytes = get32(file, head + BLOCK_LENGTH_AT);
    uint32_t least =
        fixed_bytes(type) ? fixed_bytes(type) + BLOCK_TRAILER_BYTES : BLOCK_LEAST_BYTES;
    uint32_t most = fixed_bytes(type) ? PCAPNG_MAX_BLOCK_BYTES : UINT32_MAX;

    *block = (struct block){.type = type, .end = bytes - BLOCK_TRAILER_BYTES};
    return (bytes >= least && bytes <= most && bytes % WORD_BYTES == 0) ||
           FAIL(error, STATUS_BAD_INPUT,
                "a pcapng block of type %u claims %u bytes; allowed: a multiple of 4 from %u to %u",
                type, bytes, least, most);
}

static bool read_body(struct pcapng *file, struct lookahead *ahead, struct block *block,
                      struct error *error)
{
    uint32_t bytes = block->end + BLOCK_TRAILER_BYTES;
    uint8_t trailer[BLOCK_TRAILER_BYTES];

    if (bytes <= LOOKAHEAD_BYTES) {
        if (!lookahead_reach(ahead, bytes, error))
            return refuse_end(ahead, error);
        block->bytes = lookahead_next(ahead);
        memcpy(trailer, block->bytes + block->end, sizeof(trailer));
        ahead->start += bytes;
    } else {
        if (!file->long_block && !(file->long_block = malloc(PCAPNG_MAX_BLOCK_BYTES)))
            return FAIL_NO_MEMORY(error);
        block->bytes = file->long_block;
        if (!pass(ahead, fixed_bytes(block->type) ? file->long_block : NULL, block->end, error) ||
            !pass(ahead, trailer, sizeof(trailer), error))
            return false;
    }
    return get32(file, trailer) == bytes ||
           FAIL(error, STATUS_BAD_INPUT,
                "a pcapng block claims %u bytes at its start and %u at its end", bytes,
                get32(file, trailer));
}

/* Gives OPTION_END after the last. */
static bool read_option(const struct pcapng *file, const struct block *block, uint32_t *at,
                        struct option *option, struct error *error)
{
    option->code = *at < block->end ? get16(file, block->bytes + *at) : OPTION_END;
    if (option->code == OPTION_END)
        return true;
    option->bytes = get16(file, block->bytes + *at + sizeof(uint16_t));
    option->value = block->bytes + *at + WORD_BYTES;
    *at += WORD_BYTES + padded(option->bytes);
    return *at <= block->end ||
           FAIL(error, STATUS_BAD_INPUT, "pcapng option %u of %u bytes runs past its block's end",
                option->code, option->bytes);
}

static bool check_size(const struct option *option, unsigned bytes, struct error *error)
{
    return option->bytes == bytes ||
           FAIL(error, STATUS_BAD_INPUT, "pcapng option %u has %u bytes; allowed: %u", option->code,
                option->bytes, bytes);
}

static bool take_resolution(struct pcapng_interface *interface, uint8_t value, struct error *error)
{
    unsigned base = value & RESOLUTION_IS_BINARY ? 2 : 10;
    unsigned exponent = value & ~RESOLUTION_IS_BINARY;

    interface->ticks_per_s = 1;
    for (unsigned step = 0; step < exponent; step++)
        if (__builtin_mul_overflow(interface->ticks_per_s, base, &interface->ticks_per_s))
            return FAIL(error, STATUS_BAD_INPUT,
                        "an interface counts time in %u^-%u s; allowed: down to 10^-19 or 2^-63",
                        base, exponent);
    return true;
}

static bool take_interface_option(const struct pcapng *file, struct pcapng_interface *interface,
                                  const struct option *option, struct error *error)
{
    switch (option->code) {
    case OPTION_RESOLUTION:
        return check_size(option, 1, error) && take_resolution(interface, *option->value, error);
    case OPTION_FCS_LENGTH:
        if (!check_size(option, 1, error))
            return false;
        /* The specification says bits, but its example and many writers have bytes. */
        interface->fcs_bytes =
            (int16_t)(*option->value < CHAR_BIT ? *option->value : *option->value / CHAR_BIT);
        return true;
    case OPTION_TIME_OFFSET:
        if (!check_size(option, sizeof(int64_t), error))
            return false;
        interface->offset_s = (int64_t)get64(file, option->value);
        return true;
    default:
        return true;
    }
}

static bool add_interface(struct pcapng *file, const struct block *block, struct error *error)
{
    uint32_t count = file->interface_count, at = INTERFACE_OPTIONS_AT;
    struct option option;

    if (count == PCAPNG_MAX_INTERFACES)
        return FAIL(error, STATUS_BAD_INPUT, "a pcapng section has more than %u interfaces", count);
    if ((count & (count - 1)) == 0) {
        void *more = reallocarray(file->interfaces, 2 * count + 1, sizeof(*file->interfaces));

        if (!more)
            return FAIL_NO_MEMORY(error);
        file->interfaces = more;
    }
    file->interfaces[file->interface_count++] = (struct pcapng_interface){
        .ticks_per_s = 1000000,
        .snap_bytes = get32(file, block->bytes + INTERFACE_SNAP_AT),
        .link_type = get16(file, block->bytes + INTERFACE_LINK_TYPE_AT),
        .fcs_bytes = FCS_UNDECLARED,
    };
    do {
        if (!read_option(file, block, &at, &option, error) ||
            !take_interface_option(file, &file->interfaces[count], &option, error))
            return false;
    } while (option.code != OPTION_END);
    return true;
}

static bool start_section(struct pcapng *file, const struct block *block, struct error *error)
{
    unsigned version = get16(file, block->bytes + SECTION_VERSION_AT);

    file->interface_count = 0;
    return version == VERSION ||
           FAIL(error, STATUS_BAD_INPUT, "its pcapng version is %u; allowed: %u", version, VERSION);
}

static const struct pcapng_interface *take_interface(const struct pcapng *file, uint32_t number,
                                                     struct capture_record *record,
                                                     struct error *error)
{
    if (number >= file->interface_count) {
        error_format(error, STATUS_BAD_INPUT,
                     "it is of interface %u, which the file has not described", number);
        return NULL;
    }
    record->link_type = file->interfaces[number].link_type;
    record->fcs_bytes = file->interfaces[number].fcs_bytes;
    record->has_crc_error = false;
    return &file->interfaces[number];
}

static bool take_data(const struct block *block, uint32_t at, struct capture_record *record,
                      struct error *error)
{
    record->data = block->bytes + at;
    return record->stored_bytes <= block->end - at ||
           FAIL(error, STATUS_BAD_INPUT, "it claims %u captured bytes, and its block holds only %u",
                record->stored_bytes, block->end - at);
}

static void take_time(const struct pcapng_interface *interface, uint64_t ticks,
                      struct capture_record *record)
{
    uint64_t per_s = interface->ticks_per_s, rest = ticks % per_s;

    if (__builtin_add_overflow(ticks / per_s, interface->offset_s, &record->seconds))
        record->seconds = INT64_MAX;
    record->fraction_ns = (int64_t)(per_s <= NS_PER_S ? rest * NS_PER_S / per_s
                                                      : (unsigned __int128)rest * NS_PER_S / per_s);
}

static bool take_flags(const struct pcapng *file, const struct option *option,
                       struct capture_record *record, struct error *error)
{
    if (!check_size(option, sizeof(uint32_t), error))
        return false;

    uint32_t flags = get32(file, option->value);
    int fcs_bytes = (int)(flags >> FLAGS_FCS_SHIFT & FLAGS_FCS_MASK); /* 0 if it is not known */

    record->fcs_bytes = fcs_bytes ? fcs_bytes : record->fcs_bytes;
    record->has_crc_error = flags & FLAGS_CRC_ERROR;
    return true;
}

static bool take_packet(const struct pcapng *file, const struct block *block,
                        struct capture_record *record, struct error *error)
{
    const uint8_t *number = block->bytes + PACKET_INTERFACE_AT,
                  *time = block->bytes + PACKET_TIME_AT;
    const struct pcapng_interface *interface =
        take_interface(file, block->type == TYPE_PACKET ? get32(file, number) : get16(file, number),
                       record, error);
    struct option option;

    record->stored_bytes = get32(file, block->bytes + PACKET_STORED_AT);
    record->frame_bytes = get32(file, block->bytes + PACKET_LENGTH_AT);
    if (!interface || !take_data(block, PACKET_DATA_AT, record, error))
        return false;
    take_time(interface, (uint64_t)get32(file, time) << 32 | get32(file, time + WORD_BYTES),
              record);

    uint32_t at = PACKET_DATA_AT + padded(record->stored_bytes);

    do {
        if (!read_option(file, block, &at, &option, error) ||
            (option.code == OPTION_FLAGS && !take_flags(file, &option, record, error)))
            return false;
    } while (option.code != OPTION_END);
    return true;
}

static bool take_simple_packet(const struct pcapng *file, const struct block *block,
                               struct capture_record *record, struct error *error)
{
    const struct pcapng_interface *interface = take_interface(file, 0, record, error);

    if (!interface)
        return false;
    record->stored_bytes = record->frame_bytes = get32(file, block->bytes + SIMPLE_LENGTH_AT);
    if (interface->snap_bytes && interface->snap_bytes < record->stored_bytes)
        record->stored_bytes = interface->snap_bytes;
    return take_data(block, SIMPLE_DATA_AT, record, error);
}

bool pcapng_read(struct pcapng *file, struct lookahead *ahead, struct capture_record *record,
                 bool *ended, struct error *error)
{
    for (struct block block; lookahead_reach(ahead, BLOCK_LEAST_BYTES, error);) {
        if (!read_head(file, lookahead_next(ahead), &block, error) ||
            !read_body(file, ahead, &block, error))
            return false;
        if (block.type == TYPE_PACKET || block.type == TYPE_OBSOLETE_PACKET)
            return take_packet(file, &block, record, error);
        if (block.type == TYPE_SIMPLE_PACKET)
            return take_simple_packet(file, &block, record, error);
        if ((block.type == TYPE_INTERFACE && !add_interface(file, &block, error)) ||
            (block.type == PCAPNG_MAGIC && !start_section(file, &block, error)))
            return false;
    }
    *ended = !ahead->has_failed && !lookahead_count(ahead);
    return *ended || refuse_end(ahead, error);
}

void pcapng_free(struct pcapng *file)
{
    free(file->interfaces);
    free(file->long_block);
}
