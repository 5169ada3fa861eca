#include "control/view/drops.h"

#include <errno.h>
#include <string.h>

#include "control/view/drop_capture.h"
#include "control/view/view.h"

/* The ports that received the frames, as they first appear. */
struct port_names {
    const char *names[MAX_PORTS];
    uint16_t count;
};

static void note_port(struct port_names *ports, const char *name)
{
    if (!name || ports->count == MAX_PORTS)
        return;
    for (uint16_t port = 0; port < ports->count; port++)
        if (strcmp(ports->names[port], name) == 0)
            return;
    ports->names[ports->count++] = name;
}

static bool fail_to_write(struct error *error)
{
    return FAIL(error, STATUS_SYSTEM, "%s", strerror(errno));
}

static bool add_event(const struct drop_capture *capture, const json_t *json, struct error *error)
{
    struct wjh_event event;

    if (!event_from_json(&event, json, capture->is_infiniband))
        return FAIL(error, STATUS_SYSTEM,
                    "there is a record that version " SLUICE_VERSION " cannot read");

    const struct dropped_frame frame = {event.unix_time_ns, event.bytes, event.stored_bytes,
                                        event.frame_bytes};

    return !event.frame_bytes || drop_capture_add_event(capture, &event, &frame) ||
           fail_to_write(error);
}

bool events_write_capture(const json_t *events, bool is_infiniband, FILE *out, struct error *error)
{
    struct port_names ports = {0};
    json_t *event;
    size_t index;

    json_array_foreach (events, index, event)
        note_port(&ports, json_string_value(json_object_get(event, "in_port")));

    struct drop_capture capture = {out, ports.names, ports.count, is_infiniband};

    if (!drop_capture_start(&capture))
        return fail_to_write(error);
    json_array_foreach (events, index, event)
        if (!add_event(&capture, event, error))
            return false;
    return true;
}

bool drops_write_capture(const json_t *page, FILE *out, struct error *error)
{
    return events_write_capture(json_object_get(page, "recent"),
                                view_page_mode(page) == MODE_INFINIBAND, out, error);
}
