#include "control/view/drop_capture.h"

#include "control/events/pcapng.h"

#define OWN_INTERFACE_NAME "(switch)"

bool drop_capture_start(const struct drop_capture *capture)
{
    if (!pcapng_put_section(capture->file))
        return false;
    for (uint16_t port = 0; port < capture->port_count; port++)
        if (!pcapng_put_interface(capture->file, capture->port_names[port], capture->is_infiniband))
            return false;
    return pcapng_put_interface(capture->file, OWN_INTERFACE_NAME, capture->is_infiniband);
}

bool drop_capture_add_event(const struct drop_capture *capture, const struct wjh_event *event,
                            const struct dropped_frame *frame)
{
    char comment[EVENT_TEXT_BYTES];
    struct pcapng_packet packet = {
        .time_ns = frame->time_ns,
        .data = frame->data,
        .stored_bytes = frame->stored_bytes,
        .frame_bytes = frame->frame_bytes,
        .is_infiniband = capture->is_infiniband,
        .comment = comment,
        .comment_bytes = event_write_comment(event, comment),
    };

    while (packet.interface < capture->port_count &&
           strcmp(capture->port_names[packet.interface], event->in_port) != 0)
        packet.interface++;
    return pcapng_put_packet(capture->file, &packet);
}
