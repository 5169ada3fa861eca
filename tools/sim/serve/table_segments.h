/*
 * libumad2sim cuts every message at one MAD. So a table from a subnet administrator crosses it in
 * segments, much as RMPP would send it, and Sluice's own preload joins them.
 */
#pragma once

#include <stdbool.h>
#include <string.h>

#include <infiniband/umad_sa.h>

#define SA_MAD_BYTES sizeof(struct umad_sa_packet)
#define SA_HEADER_BYTES (SA_MAD_BYTES - UMAD_LEN_SA_DATA)
#define MAX_TABLE_BYTES (64 << 20)

enum {
    SEGMENT_DATA = 1,
    SEGMENT_FIRST = 2,
    SEGMENT_LAST = 4,
};

static inline size_t table_segment_count(size_t table_bytes)
{
    return table_bytes > SA_MAD_BYTES ? (table_bytes - SA_HEADER_BYTES - 1) / UMAD_LEN_SA_DATA + 1
                                      : 1;
}

/* Returns the segment's length. Each segment carries that of the whole table. */
static inline size_t table_segment_cut(const void *table, size_t table_bytes, size_t index,
                                       struct umad_sa_packet *segment)
{
    size_t start = SA_HEADER_BYTES + index * UMAD_LEN_SA_DATA;
    bool is_last = table_bytes - start <= UMAD_LEN_SA_DATA;
    size_t data_bytes = is_last ? table_bytes - start : UMAD_LEN_SA_DATA;

    memset(segment, 0, sizeof(*segment));
    memcpy(segment, table, SA_HEADER_BYTES);
    memcpy(segment->data, (const char *)table + start, data_bytes);
    segment->rmpp_hdr = (struct umad_rmpp_hdr){
        .rmpp_version = UMAD_RMPP_VERSION,
        .rmpp_type = SEGMENT_DATA,
        .rmpp_rtime_flags =
            UMAD_RMPP_FLAG_ACTIVE | (index ? 0 : SEGMENT_FIRST) | (is_last ? SEGMENT_LAST : 0),
        .seg_num = htobe32((uint32_t)index + 1),
        .paylen_newwin = htobe32((uint32_t)table_bytes),
    };
    return SA_HEADER_BYTES + data_bytes;
}
