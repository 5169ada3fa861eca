#include "tools/sim/capture/cleaner.h"

#include <inttypes.h>

#include <pcap/pcap.h>
#include <zlib.h>

#include "pipeline/base/wire.h"
#include "tools/sim/capture/suspects.h"

#define LINKTYPE_RAW 101 /* in files; libpcap knows it by another number */

void cleaner_start(struct cleaner *cleaner, enum capture_kind kind,
                   const struct cleanup_rules *rules)
{
    cleaner->rules = rules;
    cleaner->kind = kind;
    offloaded_start(&cleaner->offloaded, rules);
}

void cleaner_free(struct cleaner *cleaner)
{
    cooked_free(&cleaner->cooked);
    offloaded_free(&cleaner->offloaded);
}

static bool is_cooked(int link_type)
{
    return link_type == DLT_LINUX_SLL || link_type == DLT_LINUX_SLL2;
}

bool link_type_suits(int link_type, enum capture_kind kind)
{
    return kind == CAPTURE_INFINIBAND ? link_type == DLT_ERF || link_type == DLT_INFINIBAND
                                      : link_type == DLT_EN10MB || is_cooked(link_type);
}

const char *link_type_name(int link_type)
{
    if (link_type == DLT_INFINIBAND)
        return "InfiniBand";
    return pcap_datalink_val_to_description_or_dlt(link_type == LINKTYPE_RAW ? DLT_RAW : link_type);
}

bool link_type_refuse(int link_type, enum capture_kind kind, struct error *error)
{
    error_format(error, STATUS_BAD_INPUT, "the link type is %d (%s), ",
                 link_type == DLT_RAW ? LINKTYPE_RAW : link_type, link_type_name(link_type));
    if (kind == CAPTURE_INFINIBAND)
        error_append(error, "and an InfiniBand link takes only %d (ERF) and %d (InfiniBand)",
                     DLT_ERF, DLT_INFINIBAND);
    else
        error_append(error, "and only Ethernet and Linux cooked captures can be replayed%s",
                     link_type_suits(link_type, CAPTURE_INFINIBAND)
                         ? " without 'mode = infiniband' in [switch]"
                         : "");
    return false;
}

/* Of a frame that is stored whole. */
static bool ends_in_its_fcs(const struct capture_frame *frame)
{
    uint32_t bytes = frame->frame_bytes - ETHERNET_FCS_BYTES;

    return frame->frame_bytes > ETHERNET_FCS_BYTES &&
           crc32(0, frame->data, bytes) == le32toh(load_raw32(frame->data + bytes));
}

static bool remove_fcs(struct cleaner *cleaner, const struct capture_record *record,
                       struct capture_frame *frame, struct error *error)
{
    struct capture_changes *changes = &cleaner->changes;
    bool is_declared = record->fcs_bytes != FCS_UNDECLARED;
    bool has_fcs = is_declared ? record->fcs_bytes != 0 : cleaner->rules->has_fcs;
    bool is_whole = frame->stored_bytes == frame->frame_bytes;

    if (has_fcs && is_declared && record->fcs_bytes != ETHERNET_FCS_BYTES)
        return FAIL(error, STATUS_BAD_INPUT, "its FCS is declared as %d bytes; allowed: 0 or %d",
                    record->fcs_bytes, ETHERNET_FCS_BYTES);
    if (record->has_crc_error ||
        (has_fcs &&
         (is_whole ? !ends_in_its_fcs(frame) : frame->frame_bytes <= ETHERNET_FCS_BYTES))) {
        changes_note(changes, CHANGE_BAD_FCS);
        frame->frame_bytes = 0;
    } else if (has_fcs) {
        changes_note(changes, CHANGE_FCS_REMOVED);
        frame->frame_bytes -= ETHERNET_FCS_BYTES;
        if (frame->stored_bytes > frame->frame_bytes)
            frame->stored_bytes = frame->frame_bytes;
    } else if (!is_declared && is_whole && changes->captured_packets == 1) {
        changes->seems_to_have_fcs = ends_in_its_fcs(frame);
    }
    return true;
}

static bool unwrap(struct cleaner *cleaner, const struct capture_record *record,
                   struct capture_frame *frame, struct error *error)
{
    struct capture_changes *changes = &cleaner->changes;

    if (!link_type_suits(record->link_type, cleaner->kind)) {
        changes_note(changes, CHANGE_OTHER_LINK);
        frame->frame_bytes = 0;
        return true;
    }
    if (is_cooked(record->link_type))
        return cooked_unwrap(&cleaner->cooked, record->link_type, cleaner->rules, frame, changes,
                             error);
    return record->link_type != DLT_EN10MB || remove_fcs(cleaner, record, frame, error);
}

static void note_time(struct cleaner *cleaner, uint64_t time_ns)
{
    struct capture_changes *changes = &cleaner->changes;

    if (time_ns >= cleaner->latest_ns) {
        cleaner->latest_ns = time_ns;
        return;
    }
    changes_note(changes, CHANGE_STEPPED_BACK);
    if (cleaner->latest_ns - time_ns > changes->longest_step_back_ns)
        changes->longest_step_back_ns = cleaner->latest_ns - time_ns;
}

bool cleaner_take(struct cleaner *cleaner, const struct capture_record *record,
                  struct capture_frame *frame, struct error *error)
{
    struct capture_changes *changes = &cleaner->changes;

    changes->captured_packets++;
    if (!changes->packets[CHANGE_OTHER_LINK])
        changes->first_other_link_type = record->link_type;
    if (!unwrap(cleaner, record, frame, error))
        return false;
    if (!frame->frame_bytes)
        return true;
    note_time(cleaner, frame->time_ns);
    changes->packets[CHANGE_HEADERS_ONLY] += frame->stored_bytes < frame->frame_bytes;
    cleaner->is_cooked = is_cooked(record->link_type);
    if (cleaner->kind == CAPTURE_ETHERNET && !cleaner->rules->keeps_offloads &&
        is_suspect_frame(frame, cleaner->offloaded.least_mtu_bytes) &&
        !offloaded_take(&cleaner->offloaded, frame, changes, error))
        return false;
    return !cleaner->is_cooked || cooked_leave_out_copy(&cleaner->cooked, frame, changes, error);
}

bool cleaner_next(struct cleaner *cleaner, struct capture_frame *frame, struct error *error)
{
    offloaded_next(&cleaner->offloaded, frame);
    return !cleaner->is_cooked ||
           cooked_leave_out_copy(&cleaner->cooked, frame, &cleaner->changes, error);
}

bool cleaner_finish(const struct cleaner *cleaner, struct error *error)
{
    const struct capture_changes *changes = &cleaner->changes;
    const uint64_t *packets = changes->packets;

    if (!changes->captured_packets ||
        packets[CHANGE_OTHER_LINK] + packets[CHANGE_LOOPBACK] + packets[CHANGE_BAD_FCS] <
            changes->captured_packets)
        return true;
    if (packets[CHANGE_BAD_FCS])
        error_format(error, STATUS_BAD_INPUT, "every Ethernet frame has a wrong FCS%s",
                     cleaner->rules->has_fcs ? ", or has none in spite of --fcs" : "");
    else if (packets[CHANGE_LOOPBACK])
        error_format(error, STATUS_BAD_INPUT,
                     "its frames stayed on the host's loopback interface; to replay those, capture "
                     "with 'tcpdump -i lo'");
    else if (link_type_suits(changes->first_other_link_type, cleaner->kind))
        error_format(error, STATUS_BAD_INPUT, "its cooked headers are of neither Ethernet nor IP");
    else
        link_type_refuse(changes->first_other_link_type, cleaner->kind, error);
    error_prepend(error,
                  "all of its packets (%" PRIu64 ") are left out: ", changes->captured_packets);
    return false;
}
