#include "control/events/pcapng.h"

#include <string.h>
#include <sys/param.h>

#include "control/view/erf.h"

/* From the IETF's draft-ietf-opsawg-pcapng. Fields are in the writer's byte order. */
#define BLOCK_SECTION 0x0a0d0d0a
#define BLOCK_INTERFACE 1
#define BLOCK_STATISTICS 5
#define BLOCK_ENHANCED_PACKET 6
#define BYTE_ORDER_MAGIC 0x1a2b3c4d
#define OPTION_END 0
#define OPTION_COMMENT 1
#define OPTION_INTERFACE_NAME 2
#define OPTION_PACKET_FLAGS 2
#define OPTION_APPLICATION 4
#define OPTION_DROPPED 5
#define OPTION_TIME_RESOLUTION 9
#define LINK_TYPE_ETHERNET 1
#define LINK_TYPE_ERF 197
#define NANOSECOND_DIGITS 9
#define PACKET_FIELD_COUNT 5

/* What follows a block's fixed fields and frame: padding, options and the length again. */
struct trailer {
    uint8_t bytes[ERF_MAX_PADDING_BYTES + PCAPNG_COMMENT_BYTES + 64];
    size_t length;
};

static size_t padding_for(size_t bytes)
{
    return -bytes % 4;
}

static void add_bytes(struct trailer *trailer, const void *bytes, size_t count)
{
    memcpy(trailer->bytes + trailer->length, bytes, count);
    trailer->length += count;
}

static void add_padding(struct trailer *trailer, size_t after_bytes)
{
    add_bytes(trailer, "\0\0\0", padding_for(after_bytes));
}

static void add_option(struct trailer *trailer, uint16_t code, const void *value, size_t bytes)
{
    const uint16_t head[] = {code, (uint16_t)bytes};

    add_bytes(trailer, head, sizeof(head));
    add_bytes(trailer, value, bytes);
    add_padding(trailer, bytes);
}

static bool put(FILE *file, const void *bytes, size_t count)
{
    return count == 0 || fwrite_unlocked(bytes, count, 1, file) == 1;
}

static bool put_block(FILE *file, uint32_t type, const void *fields, size_t field_bytes,
                      const void *frame, size_t frame_bytes, struct trailer *trailer)
{
    uint32_t head[2] = {type};

    add_option(trailer, OPTION_END, "", 0);
    head[1] = sizeof(head) + field_bytes + frame_bytes + trailer->length + sizeof(head[1]);
    add_bytes(trailer, &head[1], sizeof(head[1]));
    return put(file, head, sizeof(head)) && put(file, fields, field_bytes) &&
           put(file, frame, frame_bytes) && put(file, trailer->bytes, trailer->length);
}

bool pcapng_put_section(FILE *file)
{
    static const struct {
        uint32_t magic;
        uint16_t major;
        uint16_t minor;
        int64_t section_bytes; /* -1 for not known */
    } fields = {.magic = BYTE_ORDER_MAGIC, .major = 1, .section_bytes = -1};
    static const char application[] = "Sluice";
    struct trailer trailer = {0};

    add_option(&trailer, OPTION_APPLICATION, application, strlen(application));
    return put_block(file, BLOCK_SECTION, &fields, sizeof(fields), NULL, 0, &trailer);
}

bool pcapng_put_interface(FILE *file, const char *name, bool is_infiniband)
{
    const struct {
        uint16_t link_type;
        uint16_t reserved;
        uint32_t snap_bytes; /* 0 for no limit */
    } fields = {.link_type = is_infiniband ? LINK_TYPE_ERF : LINK_TYPE_ETHERNET};
    static const uint8_t resolution = NANOSECOND_DIGITS;
    struct trailer trailer = {0};

    add_option(&trailer, OPTION_INTERFACE_NAME, name, strnlen(name, PCAPNG_COMMENT_BYTES));
    add_option(&trailer, OPTION_TIME_RESOLUTION, &resolution, sizeof(resolution));
    return put_block(file, BLOCK_INTERFACE, &fields, sizeof(fields), NULL, 0, &trailer);
}

bool pcapng_put_packet(FILE *file, const struct pcapng_packet *packet)
{
    uint32_t fields[PACKET_FIELD_COUNT + ERF_HEADER_BYTES / sizeof(uint32_t)];
    uint32_t erf_bytes = packet->is_infiniband ? ERF_HEADER_BYTES : 0;
    uint32_t zeros = erf_bytes
                         ? erf_make_header((uint8_t *)&fields[PACKET_FIELD_COUNT], packet->time_ns,
                                           packet->data, packet->stored_bytes, packet->frame_bytes)
                         : 0;
    const uint32_t packet_fields[PACKET_FIELD_COUNT] = {
        packet->interface,
        (uint32_t)(packet->time_ns >> 32),
        (uint32_t)packet->time_ns,
        erf_bytes + packet->stored_bytes + zeros,
        erf_bytes + packet->frame_bytes + zeros,
    };
    const uint32_t flags = packet->direction;
    struct trailer trailer;

    memcpy(fields, packet_fields, sizeof(packet_fields));
    memset(trailer.bytes, 0, zeros);
    trailer.length = zeros;
    add_padding(&trailer, packet->stored_bytes + zeros);
    if (flags)
        add_option(&trailer, OPTION_PACKET_FLAGS, &flags, sizeof(flags));
    if (packet->comment_bytes)
        add_option(&trailer, OPTION_COMMENT, packet->comment,
                   MIN(packet->comment_bytes, PCAPNG_COMMENT_BYTES));
    return put_block(file, BLOCK_ENHANCED_PACKET, fields, sizeof(packet_fields) + erf_bytes,
                     packet->data, packet->stored_bytes, &trailer);
}

bool pcapng_put_statistics(FILE *file, uint32_t interface, uint64_t time_ns, uint64_t missed)
{
    const uint32_t fields[] = {interface, (uint32_t)(time_ns >> 32), (uint32_t)time_ns};
    struct trailer trailer = {0};

    add_option(&trailer, OPTION_DROPPED, &missed, sizeof(missed));
    return put_block(file, BLOCK_STATISTICS, fields, sizeof(fields), NULL, 0, &trailer);
}
