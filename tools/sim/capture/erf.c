#include "tools/sim/capture/erf.h"

#include "pipeline/infiniband/format.h"

#define TYPE_AT 8
#define FLAGS_AT 9
#define RECORD_LENGTH_AT 10
#define LOSS_COUNTER_AT 12
#define WIRE_LENGTH_AT 14

#define TYPE_INFINIBAND 21
#define TYPE_INFINIBAND_LINK 25
#define TYPE_PROVENANCE 27
#define TYPE_PADDING 48
#define EXTENSION_FOLLOWS 0x80 /* in the type, and in the first byte of each extension */
#define EXTENSION_BYTES 8
#define FLAG_VARYING_LENGTH 0x04

/* Wireshark takes a flow-control packet for malformed unless it is padded to this. */
#define PADDED_CREDIT_BYTES 8

/* Seconds are the high half of a timestamp, and the low half is a binary fraction. */
#define FRACTION_BITS 32
#define FRACTION_ONE (UINT64_C(1) << FRACTION_BITS)

static unsigned type_of(const uint8_t *header)
{
    return header[TYPE_AT] & ~EXTENSION_FOLLOWS;
}

static bool holds_packet(const uint8_t *header)
{
    return type_of(header) == TYPE_INFINIBAND || type_of(header) == TYPE_INFINIBAND_LINK;
}

static bool is_filler(const uint8_t *header)
{
    return type_of(header) == TYPE_PROVENANCE || type_of(header) == TYPE_PADDING;
}

uint32_t erf_record_bytes(const uint8_t header[ERF_HEADER_BYTES])
{
    return load_be16(header + RECORD_LENGTH_AT);
}

bool erf_may_start_infiniband(const uint8_t header[ERF_HEADER_BYTES])
{
    /* Padding's type is also the digit 0, and would let text files in. */
    return (holds_packet(header) || type_of(header) == TYPE_PROVENANCE) &&
           erf_record_bytes(header) >= ERF_HEADER_BYTES;
}

static uint64_t time_ns_of(const uint8_t *header)
{
    uint64_t stamp = le64toh(load_raw64(header));

    return (stamp >> FRACTION_BITS) * NS_PER_S +
           (stamp % FRACTION_ONE * NS_PER_S + FRACTION_ONE / 2) / FRACTION_ONE;
}

static bool take_wire_length(const uint8_t *header, struct capture_frame *frame,
                             struct error *error)
{
    uint32_t bytes = load_be16(header + WIRE_LENGTH_AT);

    if (type_of(header) == TYPE_INFINIBAND) {
        frame->frame_bytes = bytes;
        return bytes || FAIL(error, STATUS_BAD_INPUT,
                             "its ERF wire length is 0 bytes; allowed: 1 to %u", UINT16_MAX);
    }
    frame->frame_bytes = CREDIT_PACKET_BYTES;
    return (bytes >= CREDIT_PACKET_BYTES && bytes <= PADDED_CREDIT_BYTES) ||
           FAIL(error, STATUS_BAD_INPUT,
                "it is a flow-control record of %u bytes; allowed: %u, or up to %u with padding",
                bytes, CREDIT_PACKET_BYTES, PADDED_CREDIT_BYTES);
}

bool erf_unwrap(const uint8_t *record, uint32_t stored_bytes, struct capture_frame *frame,
                struct error *error)
{
    uint32_t at = ERF_HEADER_BYTES;

    *frame = (struct capture_frame){0};
    if (stored_bytes < at)
        return FAIL(error, STATUS_BAD_INPUT, "it ends after %u of its ERF header's %u bytes",
                    stored_bytes, ERF_HEADER_BYTES);
    if (is_filler(record))
        return true;
    if (!holds_packet(record))
        return FAIL(error, STATUS_BAD_INPUT,
                    "its ERF type is %u; allowed: %u (InfiniBand) and %u (its flow control)",
                    type_of(record), TYPE_INFINIBAND, TYPE_INFINIBAND_LINK);
    for (uint8_t last = record[TYPE_AT]; last & EXTENSION_FOLLOWS; at += EXTENSION_BYTES) {
        if (stored_bytes < at + EXTENSION_BYTES)
            return FAIL(error, STATUS_BAD_INPUT, "it ends inside an ERF extension header");
        last = record[at];
    }
    if (!take_wire_length(record, frame, error))
        return false;
    /* Not the record length, which some writers round up past the bytes that they store. */
    stored_bytes -= at;
    frame->stored_bytes = stored_bytes < frame->frame_bytes ? stored_bytes : frame->frame_bytes;
    frame->data = record + at;
    frame->time_ns = time_ns_of(record);
    return true;
}

static uint16_t at_most_16_bits(uint32_t bytes)
{
    return bytes < UINT16_MAX ? (uint16_t)bytes : UINT16_MAX;
}

uint32_t erf_wrap(const struct capture_frame *frame, uint8_t header[ERF_HEADER_BYTES])
{
    bool is_credit = frame->frame_bytes == CREDIT_PACKET_BYTES;
    uint32_t wire_bytes = is_credit ? PADDED_CREDIT_BYTES : frame->frame_bytes;
    uint32_t padding_bytes =
        frame->stored_bytes == frame->frame_bytes ? wire_bytes - frame->frame_bytes : 0;
    /* Rounded up, so that a reader gets the same nanosecond whether it rounds or truncates. */
    uint64_t fraction = (frame->time_ns % NS_PER_S * FRACTION_ONE + NS_PER_S - 1) / NS_PER_S;
    uint64_t stamp = htole64(frame->time_ns / NS_PER_S << FRACTION_BITS | fraction);

    memcpy(header, &stamp, sizeof(stamp));
    header[TYPE_AT] = is_credit ? TYPE_INFINIBAND_LINK : TYPE_INFINIBAND;
    header[FLAGS_AT] = FLAG_VARYING_LENGTH;
    store_be16(header + RECORD_LENGTH_AT,
               at_most_16_bits(ERF_HEADER_BYTES + frame->stored_bytes + padding_bytes));
    store_be16(header + LOSS_COUNTER_AT, 0);
    store_be16(header + WIRE_LENGTH_AT, at_most_16_bits(wire_bytes));
    return padding_bytes;
}
