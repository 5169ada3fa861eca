#include "control/view/drops.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "control/view/drop_capture.h"
#include "control/view/view.h"

/* The ports that the records name, numbered as they first appear. */
struct port_names {
    const char *names[MAX_PORTS];
    uint16_t count;
};

static uint16_t number_port(struct port_names *ports, const json_t *record, const char *field)
{
    const char *name = json_string_value(json_object_get(record, field));

    if (!name)
        return NO_PORT;
    for (uint16_t port = 0; port < ports->count; port++)
        if (strcmp(ports->names[port], name) == 0)
            return port;
    if (ports->count == MAX_PORTS)
        return NO_PORT;
    ports->names[ports->count] = name;
    return ports->count++;
}

static uint8_t hex_value(char digit)
{
    return isdigit((unsigned char)digit) ? digit - '0' : tolower((unsigned char)digit) - 'a' + 10;
}

static bool read_hex(const char *hex, uint8_t bytes[DROP_SAMPLE_BYTES], uint32_t *count)
{
    size_t length = strlen(hex);

    if (length % 2 || length > 2 * DROP_SAMPLE_BYTES || hex[strspn(hex, "0123456789abcdef")])
        return false;
    for (*count = 0; *hex; hex += 2)
        bytes[(*count)++] = hex_value(hex[0]) << 4 | hex_value(hex[1]);
    return true;
}

static bool fail_to_write(struct error *error)
{
    return FAIL(error, STATUS_SYSTEM, "%s", strerror(errno));
}

static bool add_record(const struct drop_capture *capture, struct port_names *ports, json_t *json,
                       struct error *error)
{
    uint8_t bytes[DROP_SAMPLE_BYTES];
    struct dropped_frame frame = {.data = bytes};
    json_int_t time_ns;
    const char *reason;
    const char *hex;
    int priority;
    int frame_bytes;

    if (json_unpack(json, "{s:I, s:s, s:i, s:i, s:s}", "unix_time_ns", &time_ns, "reason", &reason,
                    "priority", &priority, "frame_bytes", &frame_bytes, "frame_hex", &hex) != 0 ||
        !read_hex(hex, bytes, &frame.stored_bytes))
        return FAIL(error, STATUS_SYSTEM,
                    "the switch sent a drop record that version " SLUICE_VERSION " cannot read");
    frame.time_ns = (uint64_t)time_ns;
    frame.frame_bytes = (uint32_t)frame_bytes;

    enum drop_reason known = drop_reason_named(reason);
    struct drop_record record = {
        .reason = known != DROP_NONE ? known : DROP_P4_DROP,
        .own_name = known != DROP_NONE ? NULL : reason,
        .in_port = number_port(ports, json, "in_port"),
        .out_port = number_port(ports, json, "out_port"),
        .priority = (uint8_t)priority,
    };

    return drop_capture_add(capture, &record, &frame) || fail_to_write(error);
}

bool drops_write_capture(const json_t *page, FILE *out, struct error *error)
{
    const json_t *recent = json_object_get(page, "recent");
    struct port_names ports = {0};
    json_t *record;
    size_t index;

    json_array_foreach (recent, index, record) {
        number_port(&ports, record, "in_port");
        number_port(&ports, record, "out_port");
    }

    struct drop_capture capture = {out, ports.names, ports.count,
                                   view_page_mode(page) == MODE_INFINIBAND};

    if (!drop_capture_start(&capture))
        return fail_to_write(error);
    json_array_foreach (recent, index, record)
        if (!add_record(&capture, &ports, record, error))
            return false;
    return true;
}
