#include "tools/sim/gate/difference.h"

#include <inttypes.h>
#include <string.h>

#include "control/config/text.h"
#include "pipeline/base/address.h"
#include "pipeline/infiniband/format.h"

#define FIELDS_TO_SHOW 4

/* One layer of one frame. */
struct part {
    const uint8_t *data;
    uint32_t at;
    uint32_t bytes;
    uint32_t stored_bytes;
};

struct comparison {
    const struct leniency *leniency;
    FILE *out;
    bool of_checksums;
    unsigned count; /* of the differences that matter */
    bool has_allowed_difference;
};

static struct part part_of(const struct capture_frame *frame, const struct layer *layer)
{
    uint32_t at = layer->at < frame->stored_bytes ? layer->at : frame->stored_bytes;
    uint32_t rest = frame->stored_bytes - at;

    return (struct part){frame->data + at, layer->at, layer->bytes,
                         rest < layer->bytes ? rest : layer->bytes};
}

static bool is_stored(const struct field *field, const struct part *part)
{
    return field->first_bit + field->bits <= part->stored_bytes * 8;
}

static uint64_t number_of(const struct field *field, const struct part *part)
{
    uint64_t number = 0;

    for (unsigned bit = field->first_bit; bit < field->first_bit + field->bits; bit++)
        number = number << 1 | (part->data[bit / 8] >> (7 - bit % 8) & 1);
    return number;
}

static void print_value(const struct field *field, const struct part *part, FILE *out)
{
    const uint8_t *bytes = part->data + field->first_bit / 8;
    char text[IP_TEXT_BYTES];

    if (field->form == FORM_MAC) {
        fputs(mac_format((const struct mac *)bytes, text), out);
    } else if (field->form == FORM_IP) {
        struct ip_address address = ip_from_bytes(field->bits == 32 ? IP_V4 : IP_V6, bytes);

        fputs(ip_format(&address, text), out);
    } else if (field->form == FORM_DECIMAL) {
        fprintf(out, "%" PRIu64, number_of(field, part));
    } else {
        fprintf(out, "0x%0*" PRIx64, (field->bits + 3) / 4, number_of(field, part));
    }
}

/* Notes a difference, and returns whether to print it. */
static bool note(struct comparison *comparison, size_t field, uint64_t distance)
{
    if (distance <= comparison->leniency->tolerances[field]) {
        comparison->has_allowed_difference |= distance != 0;
        return false;
    }
    return ++comparison->count <= FIELDS_TO_SHOW && comparison->out;
}

static uint64_t distance_of(uint64_t a, uint64_t b)
{
    return a < b ? b - a : a - b;
}

static void compare_bytes(struct comparison *comparison, size_t index, const struct part *actual,
                          const struct part *golden)
{
    uint32_t start = fields[index].first_bit / 8;
    uint32_t end =
        actual->stored_bytes < golden->stored_bytes ? actual->stored_bytes : golden->stored_bytes;
    uint32_t at = start;

    while (at < end && actual->data[at] == golden->data[at])
        at++;
    if (at < end && note(comparison, index, 1))
        fprintf(comparison->out,
                "%s at offset %u (byte %u of the frame) is 0x%02x; the golden has 0x%02x\n",
                fields[index].name, at - start, actual->at + at, actual->data[at],
                golden->data[at]);
}

static void compare_field(struct comparison *comparison, size_t index, const struct part *actual,
                          const struct part *golden)
{
    const struct field *field = &fields[index];
    unsigned at = field->first_bit / 8;

    if (field->form == FORM_BYTES) {
        compare_bytes(comparison, index, actual, golden);
        return;
    }
    if (!is_stored(field, actual) || !is_stored(field, golden))
        return;

    uint64_t distance = field->form <= FORM_HEX
                            ? distance_of(number_of(field, actual), number_of(field, golden))
                            : memcmp(actual->data + at, golden->data + at, field->bits / 8) != 0;

    if (!note(comparison, index, distance))
        return;
    fprintf(comparison->out, "%s is ", field->name);
    print_value(field, actual, comparison->out);
    fputs("; the golden has ", comparison->out);
    print_value(field, golden, comparison->out);
    fputc('\n', comparison->out);
}

static void compare_layer(struct comparison *comparison, enum layer_kind kind,
                          const struct part *actual, const struct part *golden)
{
    if (actual->stored_bytes == golden->stored_bytes &&
        memcmp(actual->data, golden->data, golden->stored_bytes) == 0)
        return;
    for (size_t index = 0; index < field_count; index++)
        if (fields[index].layer == kind &&
            (fields[index].form == FORM_CHECKSUM) == comparison->of_checksums)
            compare_field(comparison, index, actual, golden);
}

/* A layer that only one frame has. A trailer or payload that is missing shows in the length. */
static void note_lone_layer(struct comparison *comparison, enum layer_kind kind, bool in_golden)
{
    size_t first = 0;
    bool is_ignored = true;

    for (size_t index = field_count; index-- > 0;) {
        first = fields[index].layer == kind ? index : first;
        is_ignored &= fields[index].layer != kind ||
                      comparison->leniency->tolerances[index] == ANY_DIFFERENCE;
    }
    comparison->has_allowed_difference = true;
    if (!is_ignored && kind != LAYER_PADDING && ++comparison->count <= FIELDS_TO_SHOW &&
        comparison->out)
        fprintf(comparison->out, "%.*s is %s\n", (int)strcspn(fields[first].name, "."),
                fields[first].name,
                in_golden ? "missing; the golden has it" : "there, and not in the golden");
}

/* Layers are in the order of their kinds, so one that a frame lacks is stepped over. */
static void compare_layers(struct comparison *comparison, const struct capture_frame *actual,
                           const struct capture_frame *golden, enum capture_kind kind)
{
    struct layer own[MAX_LAYERS];
    struct layer theirs[MAX_LAYERS];
    /* Cut short alike, they are taken apart alike. */
    struct capture_frame shortened = *actual;

    if (golden->stored_bytes < golden->frame_bytes && golden->stored_bytes < actual->stored_bytes)
        shortened.stored_bytes = golden->stored_bytes;

    size_t own_count = frame_layers(&shortened, kind, own);
    size_t their_count = frame_layers(golden, kind, theirs);

    for (size_t a = 0, g = 0; a < own_count || g < their_count;) {
        if (g == their_count || (a < own_count && own[a].kind < theirs[g].kind)) {
            note_lone_layer(comparison, own[a++].kind, false);
        } else if (a == own_count || theirs[g].kind < own[a].kind) {
            note_lone_layer(comparison, theirs[g++].kind, true);
        } else {
            struct part own_part = part_of(&shortened, &own[a++]);
            struct part their_part = part_of(golden, &theirs[g]);

            compare_layer(comparison, theirs[g++].kind, &own_part, &their_part);
        }
    }
}

bool frames_differ(const struct capture_frame *actual, const struct capture_frame *golden,
                   enum capture_kind kind, const struct leniency *leniency, FILE *out)
{
    struct comparison comparison = {.leniency = leniency, .out = out};
    bool is_short =
        actual->stored_bytes < golden->stored_bytes && actual->stored_bytes < actual->frame_bytes;

    if (actual->frame_bytes == golden->frame_bytes && !is_short &&
        memcmp(actual->data, golden->data, golden->stored_bytes) == 0)
        return false;
    compare_layers(&comparison, actual, golden, kind);
    if (note(&comparison, FIELD_LENGTH, distance_of(actual->frame_bytes, golden->frame_bytes)))
        fprintf(out, "length is %u bytes; the golden has %u\n", actual->frame_bytes,
                golden->frame_bytes);
    if (is_short && note(&comparison, FIELD_LENGTH, 1))
        fprintf(out, "length: only %u bytes are stored; the golden stores %u\n",
                actual->stored_bytes, golden->stored_bytes);
    comparison.of_checksums = true;
    if (!comparison.count && !comparison.has_allowed_difference)
        compare_layers(&comparison, actual, golden, kind);
    /* All that is left is a field of which the golden stores a part. */
    if (!comparison.count && !comparison.has_allowed_difference && ++comparison.count && out)
        fprintf(out, "the last of the %u bytes that the golden stores differ\n",
                golden->stored_bytes);
    if (out && comparison.count > FIELDS_TO_SHOW)
        fprintf(out, "and %u more\n", comparison.count - FIELDS_TO_SHOW);
    return comparison.count;
}

bool frame_is_flow_control(const struct capture_frame *frame, enum capture_kind kind)
{
    if (kind == CAPTURE_INFINIBAND)
        return frame->frame_bytes == CREDIT_PACKET_BYTES;
    return frame->stored_bytes >= ETHERNET_HEADER_BYTES &&
           load_be16(frame->data + ETHERNET_TYPE_AT) == TYPE_MAC_CONTROL;
}

static bool is_telling(const struct field *field, bool has_ip)
{
    static const char *const names[] = {"vlan.id",
                                        "arp.target_ip",
                                        "pause.quanta",
                                        "pfc.priorities",
                                        "ip.source",
                                        "ip.destination",
                                        "udp.destination_port",
                                        "tcp.destination_port",
                                        "tcp.sequence",
                                        "icmp.type",
                                        "lrh.vl",
                                        "lrh.slid",
                                        "lrh.dlid",
                                        "flow_control.vl",
                                        "flow_control.fccl",
                                        "bth.queue_pair",
                                        "bth.psn"};

    for (size_t index = 0; index < COUNT_OF(names); index++)
        if (strcmp(field->name, names[index]) == 0)
            return true;
    return field->layer == LAYER_ETHERNET && !has_ip;
}

void frame_describe(const struct capture_frame *frame, enum capture_kind kind, FILE *out)
{
    struct layer layers[MAX_LAYERS];
    size_t count = frame_layers(frame, kind, layers);
    bool has_ip = false;

    for (size_t index = 0; index < count; index++)
        has_ip |= layers[index].kind == LAYER_IPV4 || layers[index].kind == LAYER_IPV6;
    fprintf(out, "%u bytes", frame->frame_bytes);
    for (const struct layer *layer = layers; layer < layers + count; layer++) {
        struct part part = part_of(frame, layer);

        for (const struct field *field = fields; field < fields + field_count; field++) {
            if (field->layer != layer->kind || !is_telling(field, has_ip) ||
                !is_stored(field, &part))
                continue;
            fprintf(out, ", %s ", field->name);
            print_value(field, &part, out);
        }
    }
}
