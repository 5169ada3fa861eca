/* Cuts up and joins the long messages of a subnet administrator, as the kernel would. */
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "tools/sim/serve/preload.h"
#include "tools/sim/serve/table_segments.h"

#define MAD_BYTES ((int)SA_MAD_BYTES)
#define HEADER_BYTES ((int)SA_HEADER_BYTES)

/* The table that this thread is receiving, or has yet to be given room for. */
static __thread struct {
    char *umad;
    int fd;
    int agent;
    int bytes; /* of the MAD so far */
    int whole_bytes;
} table;

/* libumad2sim brings libibumad into every process, so these calls always have a next. */

int umad_send(int fd, int agent, void *umad, int bytes, int timeout_ms, int retries)
{
    const struct umad_sa_packet *whole = umad_get_mad(umad);
    typeof(&umad_send) send = NEXT(umad_send);

    if (bytes <= MAD_BYTES || whole->mad_hdr.mgmt_class != UMAD_CLASS_SUBN_ADM)
        return send(fd, agent, umad, bytes, timeout_ms, retries);

    void *piece = malloc(umad_size() + MAD_BYTES);
    int result = piece ? 0 : -ENOMEM;

    for (size_t index = 0; !result && index < table_segment_count((size_t)bytes); index++) {
        size_t piece_bytes = table_segment_cut(whole, (size_t)bytes, index, umad_get_mad(piece));

        memcpy(piece, umad, umad_size());
        result = send(fd, agent, piece, (int)piece_bytes, timeout_ms, retries);
    }
    free(piece);
    return result;
}

static bool is_segment(void *umad, int bytes)
{
    const struct umad_sa_packet *mad = umad_get_mad(umad);

    return bytes > HEADER_BYTES && mad->mad_hdr.mgmt_class == UMAD_CLASS_SUBN_ADM &&
           mad->rmpp_hdr.rmpp_type == SEGMENT_DATA &&
           be32toh(mad->rmpp_hdr.paylen_newwin) > MAD_BYTES &&
           be32toh(mad->rmpp_hdr.paylen_newwin) <= MAX_TABLE_BYTES;
}

/* A segment that does not follow on is dropped, and its table then never comes. */
static void join(int fd, int agent, void *umad, int bytes)
{
    const struct umad_sa_packet *segment = umad_get_mad(umad);
    int data_bytes = bytes - HEADER_BYTES;

    if (segment->rmpp_hdr.rmpp_rtime_flags & SEGMENT_FIRST) {
        free(table.umad);
        table.fd = fd;
        table.agent = agent;
        table.bytes = HEADER_BYTES;
        table.whole_bytes = (int)be32toh(segment->rmpp_hdr.paylen_newwin);
        table.umad = malloc(umad_size() + (size_t)table.whole_bytes);
        if (table.umad)
            memcpy(table.umad, umad, umad_size() + HEADER_BYTES);
    }
    if (!table.umad)
        return;

    struct umad_sa_packet *whole = umad_get_mad(table.umad);

    if (whole->mad_hdr.tid != segment->mad_hdr.tid ||
        data_bytes > table.whole_bytes - table.bytes ||
        be32toh(segment->rmpp_hdr.seg_num) !=
            (uint32_t)(table.bytes - HEADER_BYTES) / UMAD_LEN_SA_DATA + 1)
        return;
    memcpy((char *)whole + table.bytes, segment->data, (size_t)data_bytes);
    table.bytes += data_bytes;
}

/* A caller whose buffer is too small gets the first MAD and the length, and asks again. */
static int hand_over(void *umad, int *bytes)
{
    bool fits = *bytes >= table.bytes;

    memcpy(umad, table.umad, umad_size() + (size_t)(fits ? table.bytes : *bytes));
    ((struct ib_user_mad *)umad)->length = (uint32_t)(umad_size() + (size_t)table.bytes);
    *bytes = table.bytes;
    if (!fits) {
        errno = ENOSPC;
        return -ENOSPC;
    }
    free(table.umad);
    table.umad = NULL;
    return table.agent;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int umad_recv(int fd, void *umad, int *bytes, int timeout_ms)
{
    static __thread typeof(&umad_recv) receive;

    if (!receive)
        receive = NEXT(umad_recv);
    if (!umad || !bytes)
        return receive(fd, umad, bytes, timeout_ms);
    while (!table.umad || table.fd != fd || table.bytes < table.whole_bytes) {
        int received_bytes = *bytes;
        int agent = receive(fd, umad, &received_bytes, timeout_ms);

        if (agent >= 0)
            restore_tail(umad_get_mad(umad), received_bytes);
        if (agent < 0 || !is_segment(umad, received_bytes)) {
            *bytes = received_bytes;
            return agent;
        }
        join(fd, agent, umad, received_bytes);
    }
    return hand_over(umad, bytes);
}
