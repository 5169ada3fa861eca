#include "tools/sim/fabric/captures.h"

#include <stdlib.h>

#include "control/config/text.h"
#include "control/config/units.h"
#include "control/view/build.h"
#include "control/view/view.h"
#include "pipeline/base/wire.h"
#include "tools/sim/capture/writer.h"
#include "tools/sim/fabric/link_ends.h"
#include "tools/sim/fabric/results_rows.h"
#include "tools/sim/files.h"
#include "tools/sim/output_folder.h"

#define CAPTURE_NAME_BYTES (2 * NODE_LABEL_BYTES + 16)

/* A frame that waits until the other direction can have no earlier one. */
struct held_frame {
    struct held_frame *next;
    uint64_t departure_ps;
    uint32_t frame_bytes;
    uint16_t stored_bytes;
    uint8_t buffer[]; /* as packet_attach takes it */
};

struct capture {
    char name[CAPTURE_NAME_BYTES];
    uint32_t end;
    uint64_t frames;
    struct capture_writer *writer;
    struct direction {
        struct held_frame *first;
        struct held_frame *last;
    } directions[2];
};

struct captures {
    const struct topology *topology;
    enum capture_kind kind;
    uint32_t snap_bytes;
    uint32_t count;
    uint16_t *of_end; /* the capture's index plus one, at both ends of its link */
    struct network_tap tap;
    const char *names[MAX_CAPTURES];
    struct capture items[MAX_CAPTURES];
    uint8_t frame[UINT16_MAX];
};

static bool is_taken(const struct captures *captures, const char *name)
{
    for (uint32_t index = 0; index < captures->count; index++)
        if (strcmp(captures->names[index], name) == 0)
            return true;
    return false;
}

static bool add_link(struct captures *captures, uint32_t end, struct error *error)
{
    const struct topology *topology = captures->topology;
    const struct link_end *link = &topology->ends[end];
    char plane[sizeof("plane4294967295-")] = "";

    if (captures->of_end[end])
        return true;
    if (captures->count == MAX_CAPTURES)
        return REFUSE(error, "at most %u links can be captured", MAX_CAPTURES);
    if (topology->plane_count > 1)
        snprintf(plane, sizeof(plane), "plane%u-", link_plane(topology, end));

    struct capture *capture = &captures->items[captures->count];
    int length = snprintf(capture->name, sizeof(capture->name), "%s%s-%s", plane,
                          topology->nodes[link->node].name,
                          topology->nodes[topology->ends[link->peer].node].name);

    for (unsigned ordinal = 2; is_taken(captures, capture->name); ordinal++)
        snprintf(capture->name + length, sizeof(capture->name) - length, "-%u", ordinal);
    capture->end = end;
    captures->names[captures->count++] = capture->name;
    captures->of_end[end] = captures->of_end[link->peer] = (uint16_t)captures->count;
    return true;
}

static bool add_choice(struct captures *captures, const char *text, struct error *error)
{
    struct link_choice choice;
    uint32_t count = 0;
    uint32_t *ends = link_choice_parse(text, &choice, error)
                         ? topology_choose_links(captures->topology, &choice, 0, &count, error)
                         : NULL;
    bool added = ends != NULL;

    for (uint32_t index = 0; added && index < count; index++)
        added = add_link(captures, ends[index], error);
    free(ends);
    if (!added)
        error_prepend(error, "--capture '%s': ", EXCERPT(text));
    return added;
}

struct captures *captures_choose(const struct topology *topology, const char *const *choices,
                                 size_t choice_count, uint32_t snap_bytes, struct error *error)
{
    struct captures *captures = calloc(1, sizeof(*captures));

    if (captures)
        captures->of_end = calloc(topology->end_count, sizeof(*captures->of_end));

    bool chosen = (captures && captures->of_end) || FAIL_NO_MEMORY(error);

    if (chosen) {
        captures->topology = topology;
        captures->snap_bytes = snap_bytes;
    }
    for (size_t index = 0; chosen && index < choice_count; index++)
        chosen = add_choice(captures, choices[index], error);
    if (chosen)
        return captures;
    captures_free(captures);
    return NULL;
}

const char *const *captures_names(const struct captures *captures, size_t *count)
{
    *count = captures->count;
    return captures->names;
}

static bool write_first(struct captures *captures, struct capture *capture,
                        struct direction *direction, struct error *error)
{
    struct held_frame *held = direction->first;
    struct capture_frame frame = {
        .time_ns = held->departure_ps / PS_PER_NS,
        .data = held->buffer + PACKET_MIN_HEADROOM_BYTES,
        .stored_bytes =
            held->frame_bytes < captures->snap_bytes ? held->frame_bytes : captures->snap_bytes,
        .frame_bytes = held->frame_bytes,
    };

    if (frame.stored_bytes > held->stored_bytes) {
        struct packet packet = {.next = NULL};

        packet_attach(&packet, held->buffer, held->stored_bytes, held->frame_bytes);
        if (captures->kind == CAPTURE_INFINIBAND)
            nic_complete_packet(&packet, captures->frame);
        else
            nic_complete_frame(&packet, captures->frame);
        frame.data = captures->frame;
    }

    bool written = capture_writer_add(capture->writer, &frame, error);

    capture->frames++;
    direction->first = held->next;
    free(held);
    return written;
}

/* Writes those that the other direction has passed, and those from before `until_ps`. */
static bool write_held(struct captures *captures, struct capture *capture, uint64_t until_ps,
                       struct error *error)
{
    for (;;) {
        const struct held_frame *out = capture->directions[0].first;
        const struct held_frame *back = capture->directions[1].first;
        bool is_back_first = back && (!out || back->departure_ps < out->departure_ps);
        const struct held_frame *first = is_back_first ? back : out;

        if (!first || (!(out && back) && first->departure_ps >= until_ps))
            return true;
        if (!write_first(captures, capture, &capture->directions[is_back_first], error))
            return false;
    }
}

static bool sees(void *context, uint32_t from_end, const struct packet *packet, struct error *error)
{
    struct captures *captures = context;
    struct capture *capture = &captures->items[captures->of_end[from_end] - 1];
    struct direction *direction = &capture->directions[from_end != capture->end];
    uint16_t stored_bytes = packet->mbuf.data_len;
    struct held_frame *held = malloc(sizeof(*held) + PACKET_MIN_HEADROOM_BYTES + stored_bytes);
    /* A node is never so far behind its neighbor that a frame of its would have arrived. */
    uint64_t lag_ps = captures->topology->ends[from_end].cable_mm * CABLE_PS_PER_MM + PS_PER_MS;

    if (!held)
        return FAIL_NO_MEMORY(error);
    *held = (struct held_frame){NULL, packet->departure_ps, packet_length(packet), stored_bytes};
    memcpy(held->buffer + PACKET_MIN_HEADROOM_BYTES, packet_data(packet), stored_bytes);
    if (direction->first)
        direction->last->next = held;
    else
        direction->first = held;
    direction->last = held;
    return write_held(captures, capture,
                      packet->departure_ps > lag_ps ? packet->departure_ps - lag_ps : 0, error);
}

bool captures_start(struct captures *captures, struct network *network, const char *folder,
                    struct error *error)
{
    captures->kind =
        network_mode(network) == MODE_INFINIBAND ? CAPTURE_INFINIBAND : CAPTURE_ETHERNET;
    captures->tap = (struct network_tap){captures, sees};
    for (uint32_t index = 0; index < captures->count; index++) {
        struct capture *capture = &captures->items[index];
        char *path = file_join(folder, capture->name, PORT_FILE_SUFFIX);

        if (!path)
            return FAIL_NO_MEMORY(error);
        capture->writer = capture_writer_create(path, captures->kind, error);
        free(path);
        if (!capture->writer)
            return false;
        network_tap_link(network, capture->end, &captures->tap);
    }
    return true;
}

bool captures_finish(struct captures *captures, struct error *error)
{
    for (uint32_t index = 0; index < captures->count; index++)
        if (!write_held(captures, &captures->items[index], UINT64_MAX, error) ||
            !capture_writer_flush(captures->items[index].writer, error))
            return false;
    return true;
}

json_t *captures_json(const struct captures *captures)
{
    const struct topology *topology = captures->topology;
    json_t *files = json_object();

    for (uint32_t index = 0; index < captures->count; index++) {
        const struct capture *capture = &captures->items[index];
        const struct link_end *link = &topology->ends[capture->end];
        json_t *ends = build_append(build_append(json_array(), label_json(topology, link->node)),
                                    label_json(topology, topology->ends[link->peer].node));

        files = build_set(files, capture->name,
                          BUILD_OBJECT(VALUE("ends", ends),
                                       NUMBER("plane", link_plane(topology, capture->end)),
                                       COUNTER(capture, frames)));
    }
    return BUILD_OBJECT(NUMBER("version", VIEW_JSON_VERSION), VALUE("captures", files));
}

static void drop_held(struct direction *direction)
{
    for (struct held_frame *held; (held = direction->first); free(held))
        direction->first = held->next;
}

void captures_free(struct captures *captures)
{
    if (!captures)
        return;
    for (uint32_t index = 0; index < captures->count; index++) {
        drop_held(&captures->items[index].directions[0]);
        drop_held(&captures->items[index].directions[1]);
        capture_writer_free(captures->items[index].writer);
    }
    free(captures->of_end);
    free(captures);
}
