#include "tools/sim/capture/offloaded.h"

#include <netinet/in.h>
#include <sys/param.h>

#include "pipeline/packet/checksum.h"
#include "pipeline/params.h"
#include "tools/sim/capture/handshakes.h"

#define NO_MTU UINT32_MAX
#define USUAL_MTU_BYTES 1500
#define LEAST_LARGE_SEND_BYTES 1280 /* a smaller packet with no length is simply malformed */
#define JUMBO_HEADER_BYTES 8

/* A copy of a frame, with zeros for what was not captured. */
struct draft {
    uint8_t *data;
    uint32_t stored_bytes;
    uint32_t frame_bytes;
    uint32_t ip_at;
    uint32_t ip_end; /* before any padding */
    bool had_no_length;
};

void offloaded_start(struct offloaded *offloaded, const struct cleanup_rules *rules)
{
    offloaded->rules = rules;
    offloaded->least_mtu_bytes =
        MIN(rules->host_mtu_bytes ? rules->host_mtu_bytes : NO_MTU, rules->port_mtu_bytes);
}

void offloaded_free(struct offloaded *offloaded)
{
    recall_free(&offloaded->handshakes);
    free(offloaded->room.bytes);
}

static bool is_ipv6(const uint8_t *ip)
{
    return ip[0] >> 4 == IP_V6;
}

static uint32_t ip_header_bytes(const uint8_t *ip)
{
    return is_ipv6(ip) ? IPV6_HEADER_BYTES : (ip[0] & 0xf) * 4U;
}

static uint32_t length_at(const uint8_t *ip)
{
    return is_ipv6(ip) ? IPV6_LENGTH_AT : IPV4_LENGTH_AT;
}

/* What the length field does not count. */
static uint32_t uncounted_bytes(const uint8_t *ip)
{
    return is_ipv6(ip) ? IPV6_HEADER_BYTES : 0;
}

/* BIG TCP states an IPv6 packet's length in a header that never reaches the wire. */
static void remove_jumbo_header(struct draft *draft)
{
    static const uint8_t start[] = {IPPROTO_TCP, 0, 0xc2, 4};
    uint32_t end = draft->ip_at + IPV6_HEADER_BYTES;
    uint8_t *ip = draft->data + draft->ip_at;

    if (!is_ipv6(ip) || ip[IPV6_NEXT_HEADER_AT] != IPPROTO_HOPOPTS ||
        memcmp(draft->data + end, start, sizeof(start)) != 0)
        return;
    ip[IPV6_NEXT_HEADER_AT] = IPPROTO_TCP;
    draft->data = memmove(draft->data + JUMBO_HEADER_BYTES, draft->data, end);
    draft->stored_bytes -= JUMBO_HEADER_BYTES;
    draft->frame_bytes -= JUMBO_HEADER_BYTES;
}

/* Windows leaves the length of a large send at 0, and Linux does where it does not fit. */
static void find_ip_end(struct draft *draft)
{
    uint8_t *ip = draft->data + draft->ip_at;
    uint32_t stated_bytes = load_be16(ip + length_at(ip));

    draft->had_no_length =
        !stated_bytes && draft->frame_bytes - draft->ip_at > LEAST_LARGE_SEND_BYTES;
    if (!draft->had_no_length) {
        draft->ip_end = MIN(draft->frame_bytes, draft->ip_at + uncounted_bytes(ip) + stated_bytes);
        return;
    }
    remove_jumbo_header(draft);
    ip = draft->data + draft->ip_at;
    draft->ip_end = draft->frame_bytes;
    stated_bytes = draft->ip_end - draft->ip_at - uncounted_bytes(ip);
    if (stated_bytes <= UINT16_MAX)
        store_be16(ip + length_at(ip), (uint16_t)stated_bytes);
}

static void make_draft(uint8_t *room, const struct capture_frame *frame, struct draft *draft)
{
    *draft = (struct draft){.data = memcpy(room, frame->data, frame->stored_bytes),
                            .stored_bytes = frame->stored_bytes,
                            .frame_bytes = frame->frame_bytes,
                            .ip_at = offloads_find_ip(frame->data, frame->stored_bytes)};
    memset(room + frame->stored_bytes, 0, frame->frame_bytes - frame->stored_bytes);
    find_ip_end(draft);
}

/* An MSS leaves out the fixed IP and TCP headers, and knows nothing of a tunnel's. */
static uint32_t mtu_of_mss(const struct draft *draft, const struct tcp_place *place, uint32_t bytes)
{
    uint32_t ip_bytes = is_ipv6(draft->data + place->ip_at) ? IPV6_HEADER_BYTES : IPV4_HEADER_BYTES;

    return bytes ? place->ip_at - draft->ip_at + ip_bytes + TCP_HEADER_BYTES + bytes : NO_MTU;
}

/*
 * A packet with a finished checksum may well have been on a wire as it is, and is cut only if it
 * cannot have been. A sender may exceed its own MSS, but not the receiver's.
 */
static uint32_t choose_mtu(struct offloaded *offloaded, const struct draft *draft,
                           const struct tcp_place *place, struct capture_changes *changes)
{
    const struct cleanup_rules *rules = offloaded->rules;
    struct segment_sizes sizes = handshakes_find(&offloaded->handshakes, draft->data, place);
    uint32_t most_bytes = MIN(mtu_of_mss(draft, place, sizes.receiver_bytes),
                              rules->host_mtu_bytes ? rules->host_mtu_bytes : NO_MTU);
    uint32_t mtu_bytes = MIN(most_bytes, mtu_of_mss(draft, place, sizes.sender_bytes));
    uint32_t bytes = draft->ip_end - draft->ip_at;

    offloaded->least_mtu_bytes = MIN(offloaded->least_mtu_bytes, mtu_bytes);
    if (bytes <= MIN(most_bytes, MAX_MTU_BYTES) && !draft->had_no_length &&
        !offloads_infer(draft->data, draft->ip_end, 0).flags)
        return NO_MTU;
    if (mtu_bytes != NO_MTU)
        return mtu_bytes;
    if (bytes > MIN(USUAL_MTU_BYTES, rules->port_mtu_bytes))
        changes_note(changes, CHANGE_GUESSED_MTU);
    return rules->port_mtu_bytes;
}

static bool start_cutting(struct offloaded *offloaded, const struct draft *draft,
                          uint32_t mtu_bytes)
{
    offloads_unfinish_tcp(draft->data, draft->ip_end);

    struct virtio_net_hdr offloads = offloads_infer(draft->data, draft->ip_end, mtu_bytes);

    offloaded->stored_bytes = draft->stored_bytes;
    return offloads.gso_type != VIRTIO_NET_HDR_GSO_NONE &&
           segmenter_start(&offloaded->segmenter, &offloads, draft->data, draft->ip_end);
}

void offloaded_next(struct offloaded *offloaded, struct capture_frame *frame)
{
    struct segmenter *segmenter = &offloaded->segmenter;
    uint32_t earlier_bytes = segmenter->next_segment * segmenter->segment_bytes;
    uint32_t stored_bytes = offloaded->stored_bytes;

    if (!segmenter_next(segmenter, &frame->data, &frame->frame_bytes))
        return;
    /* It keeps the headers, and as much of its own payload as was captured. */
    stored_bytes = stored_bytes > segmenter->header_bytes + earlier_bytes
                       ? stored_bytes - earlier_bytes
                       : MIN(stored_bytes, segmenter->header_bytes);
    frame->stored_bytes = MIN(stored_bytes, frame->frame_bytes);
}

/* Linux never leaves this one to the NIC, but Windows and the BSDs do, as 0. */
static void finish_ipv4_header(const struct draft *draft)
{
    uint8_t *ip = draft->data + draft->ip_at;

    if (is_ipv6(ip) || (load_be16(ip + IPV4_CHECKSUM_AT) && !draft->had_no_length))
        return;
    store_be16(ip + IPV4_CHECKSUM_AT, 0);
    checksum_store(ip + IPV4_CHECKSUM_AT, checksum_add(0, ip, ip_header_bytes(ip)));
}

/* False if nothing was left to the NIC. A sum over bytes that were not captured stays as it is. */
static bool finish_checksums(const struct draft *draft)
{
    struct virtio_net_hdr offloads = offloads_infer(draft->data, draft->ip_end, 0);
    struct segmenter segmenter;

    if (!offloads.flags)
        return false;
    finish_ipv4_header(draft);
    if (draft->stored_bytes < draft->ip_end ||
        !segmenter_start(&segmenter, &offloads, draft->data, draft->ip_end))
        return true;
    /* That was the inner one, if a tunnel's is unfinished too. */
    offloads = offloads_infer(draft->data, draft->ip_end, NO_MTU);
    return segmenter_start(&segmenter, &offloads, draft->data, draft->ip_end);
}

bool offloaded_take(struct offloaded *offloaded, struct capture_frame *frame,
                    struct capture_changes *changes, struct error *error)
{
    struct draft draft;
    struct tcp_place place;

    if (!frame_room_reserve(&offloaded->room, frame->frame_bytes, error))
        return false;
    make_draft(offloaded->room.bytes, frame, &draft);
    if (offloads_find_tcp(draft.data, draft.ip_end, &place) &&
        place.tcp_at + TCP_HEADER_BYTES <= draft.stored_bytes) {
        if (draft.data[place.tcp_at + TCP_FLAGS_AT] & TCP_SYN &&
            !handshakes_note(&offloaded->handshakes, draft.data, draft.stored_bytes, &place, error))
            return false;

        uint32_t mtu_bytes = choose_mtu(offloaded, &draft, &place, changes);

        if (draft.ip_end - draft.ip_at > mtu_bytes) {
            if (start_cutting(offloaded, &draft, mtu_bytes)) {
                changes_note(changes, CHANGE_SEGMENTED);
                changes->segments += offloaded->segmenter.segment_count;
                offloaded_next(offloaded, frame);
                return true;
            }
            make_draft(offloaded->room.bytes, frame, &draft);
        }
        if (draft.had_no_length)
            offloads_unfinish_tcp(draft.data, draft.ip_end);
    }
    if (finish_checksums(&draft) && memcmp(draft.data, frame->data, draft.stored_bytes) != 0) {
        changes_note(changes, CHANGE_CHECKSUM_FINISHED);
        *frame = (struct capture_frame){frame->time_ns, draft.data, draft.stored_bytes,
                                        draft.frame_bytes};
    }
    return true;
}
