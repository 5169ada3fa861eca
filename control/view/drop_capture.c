#include "control/view/drop_capture.h"

#include <string.h>

#include "control/view/erf.h"

/* From the IETF's draft-ietf-opsawg-pcapng. Fields are in the writer's byte order. */
#define BLOCK_SECTION 0x0a0d0d0a
#define BLOCK_INTERFACE 1
#define BLOCK_ENHANCED_PACKET 6
#define BYTE_ORDER_MAGIC 0x1a2b3c4d
#define OPTION_END 0
#define OPTION_COMMENT 1
#define OPTION_INTERFACE_NAME 2
#define OPTION_APPLICATION 4
#define OPTION_TIME_RESOLUTION 9
#define LINK_TYPE_ETHERNET 1
#define LINK_TYPE_ERF 197
#define NANOSECOND_DIGITS 9
#define PACKET_FIELD_COUNT 5

#define OWN_INTERFACE_NAME "(switch)"
#define TEXT_BYTES 320

/* What follows a block's fixed fields and frame: padding, options and the length again. */
struct trailer {
    uint8_t bytes[TEXT_BYTES + 32];
    size_t length;
};

struct text {
    char bytes[TEXT_BYTES];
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

/* Not snprintf, which would be most of the cost of a drop storm. */
static void add_text(struct text *text, const char *part)
{
    size_t count = strnlen(part, sizeof(text->bytes) - text->length);

    memcpy(text->bytes + text->length, part, count);
    text->length += count;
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

static bool put_interface(const struct drop_capture *capture, const char *name)
{
    const struct {
        uint16_t link_type;
        uint16_t reserved;
        uint32_t snap_bytes; /* 0 for no limit */
    } fields = {.link_type = capture->is_infiniband ? LINK_TYPE_ERF : LINK_TYPE_ETHERNET};
    static const uint8_t resolution = NANOSECOND_DIGITS;
    struct trailer trailer = {0};

    add_option(&trailer, OPTION_INTERFACE_NAME, name, strnlen(name, TEXT_BYTES));
    add_option(&trailer, OPTION_TIME_RESOLUTION, &resolution, sizeof(resolution));
    return put_block(capture->file, BLOCK_INTERFACE, &fields, sizeof(fields), NULL, 0, &trailer);
}

bool drop_capture_start(const struct drop_capture *capture)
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
    if (!put_block(capture->file, BLOCK_SECTION, &fields, sizeof(fields), NULL, 0, &trailer))
        return false;
    for (uint16_t port = 0; port < capture->port_count; port++)
        if (!put_interface(capture, capture->port_names[port]))
            return false;
    return put_interface(capture, OWN_INTERFACE_NAME);
}

/* As "tail_drop to swp3 at priority 0: The shared buffer refused a lossy packet". */
static void describe(const struct drop_capture *capture, const struct drop_record *record,
                     struct text *comment)
{
    const struct drop_reason_info *reason = drop_reason_info(record->reason);
    const char digits[] = {(char)('0' + record->priority / 10), (char)('0' + record->priority % 10),
                           '\0'};

    comment->length = 0;
    add_text(comment, drop_record_name(record));
    if (record->out_port < capture->port_count) {
        add_text(comment, " to ");
        add_text(comment, capture->port_names[record->out_port]);
    }
    add_text(comment, capture->is_infiniband ? " at service level " : " at priority ");
    add_text(comment, digits + (record->priority < 10));
    add_text(comment, ": ");
    add_text(comment, reason->description);
}

bool drop_capture_add(const struct drop_capture *capture, const struct drop_record *record,
                      const struct dropped_frame *frame)
{
    uint32_t fields[PACKET_FIELD_COUNT + ERF_HEADER_BYTES / sizeof(uint32_t)];
    uint32_t erf_bytes = capture->is_infiniband ? ERF_HEADER_BYTES : 0;
    uint32_t zeros = erf_bytes
                         ? erf_make_header((uint8_t *)&fields[PACKET_FIELD_COUNT], frame->time_ns,
                                           frame->stored_bytes, frame->frame_bytes)
                         : 0;
    const uint32_t packet_fields[PACKET_FIELD_COUNT] = {
        record->in_port < capture->port_count ? record->in_port : capture->port_count,
        (uint32_t)(frame->time_ns >> 32),
        (uint32_t)frame->time_ns,
        erf_bytes + frame->stored_bytes + zeros,
        erf_bytes + frame->frame_bytes + zeros,
    };
    struct text comment;
    struct trailer trailer;

    memcpy(fields, packet_fields, sizeof(packet_fields));
    describe(capture, record, &comment);
    trailer.length = 0;
    add_padding(&trailer, frame->stored_bytes); /* which are also those zeros */
    add_option(&trailer, OPTION_COMMENT, comment.bytes, comment.length);
    return put_block(capture->file, BLOCK_ENHANCED_PACKET, fields,
                     sizeof(packet_fields) + erf_bytes, frame->data, frame->stored_bytes, &trailer);
}
