#include "tools/sim/capture/erf.h"

#define TYPE_PROVENANCE 27
#define TYPE_PADDING 48
#define EXTENSION_FOLLOWS 0x80 /* in the type, and in the first byte of each extension */
#define EXTENSION_BYTES 8

static unsigned type_of(const uint8_t *header)
{
    return header[ERF_TYPE_AT] & ~EXTENSION_FOLLOWS;
}

static bool holds_packet(const uint8_t *header)
{
    return type_of(header) == ERF_TYPE_INFINIBAND || type_of(header) == ERF_TYPE_INFINIBAND_LINK;
}

static bool is_filler(const uint8_t *header)
{
    return type_of(header) == TYPE_PROVENANCE || type_of(header) == TYPE_PADDING;
}

uint32_t erf_record_bytes(const uint8_t header[ERF_HEADER_BYTES])
{
    return load_be16(header + ERF_RECORD_LENGTH_AT);
}

bool erf_may_start_infiniband(const uint8_t header[ERF_HEADER_BYTES])
{
    /* Padding's type is also the digit 0, and would let text files in. */
    return (holds_packet(header) || type_of(header) == TYPE_PROVENANCE) &&
           erf_record_bytes(header) >= ERF_HEADER_BYTES;
}

static bool take_wire_length(const uint8_t *header, struct capture_frame *frame,
                             struct error *error)
{
    uint32_t bytes = load_be16(header + ERF_WIRE_LENGTH_AT);

    if (type_of(header) == ERF_TYPE_INFINIBAND) {
        frame->frame_bytes = bytes;
        return bytes || FAIL(error, STATUS_BAD_INPUT,
                             "its ERF wire length is 0 bytes; allowed: 1 to %u", UINT16_MAX);
    }
    frame->frame_bytes = CREDIT_PACKET_BYTES;
    return (bytes >= CREDIT_PACKET_BYTES && bytes <= ERF_CREDIT_BYTES) ||
           bytes == ERF_LONG_CREDIT_BYTES ||
           FAIL(error, STATUS_BAD_INPUT,
                "it is a flow-control record of %u bytes; allowed: %u, or with padding up to %u or "
                "just %u",
                bytes, CREDIT_PACKET_BYTES, ERF_CREDIT_BYTES, ERF_LONG_CREDIT_BYTES);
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
                    type_of(record), ERF_TYPE_INFINIBAND, ERF_TYPE_INFINIBAND_LINK);
    for (uint8_t last = record[ERF_TYPE_AT]; last & EXTENSION_FOLLOWS; at += EXTENSION_BYTES) {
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
    frame->time_ns = erf_time_ns(record);
    return true;
}
