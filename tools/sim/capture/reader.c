#include "tools/sim/capture/reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>

#include <pcap/pcap.h>

#include "pipeline/base/bits.h"
#include "tools/sim/capture/erf.h"
#include "tools/sim/capture/lookahead.h"
#include "tools/sim/capture/pcapng.h"
#include "tools/sim/capture/record.h"

#define BUFFER_BYTES (64 << 10)
#define MICROSECOND_PCAP_MAGIC 0xa1b2c3d4
#define NANOSECOND_PCAP_MAGIC 0xa1b23c4d
#define SAME_CLOCK_NS 1000000 /* two timestamps of a record that are further apart were shifted */

enum container {
    CONTAINER_PCAP,
    CONTAINER_MICROSECOND_PCAP,
    CONTAINER_PCAPNG,
    CONTAINER_ERF,
};

struct reader {
    struct capture_reader shown; /* first, so that either pointer is the other */
    struct source *source;
    enum container container;
    FILE *file;
    pcap_t *pcap;        /* which then owns the file; or, for bare ERF, */
    uint8_t *erf_record; /* of ERF_MAX_RECORD_BYTES */
    int link_type;
    uint64_t number; /* of the packet, from 1 as in Wireshark */

    /* libpcap would flatten a failure of the source into its own words. */
    struct error *error;
    bool source_failed;

    /* While this is not 0, records of up to so many bytes are read here, and not by libpcap. */
    uint32_t direct_bytes;

    bool lifts_snap_lengths;
    struct pcapng_place place;

    /* It starts with the file's header, which a pipe would not give again. */
    struct lookahead ahead;
    char buffer[BUFFER_BYTES];
};

static ssize_t read_for_file(void *cookie, char *to, size_t bytes)
{
    struct reader *reader = cookie;
    ssize_t count = lookahead_take(&reader->ahead, to, bytes, reader->error);

    reader->source_failed |= count < 0;
    reader->shown.read_bytes = reader->ahead.read_bytes;
    if (count > 0 && reader->lifts_snap_lengths)
        pcapng_lift_snap_lengths(&reader->place, (uint8_t *)to, count);
    return count;
}

static bool has_magic(const struct reader *reader, uint32_t magic)
{
    return load_be32(reader->ahead.bytes) == magic ||
           load_be32(reader->ahead.bytes) == __builtin_bswap32(magic);
}

/* What is not known is left to libpcap, to read or to refuse. */
static enum container container_of(const struct reader *reader)
{
    if (has_magic(reader, MICROSECOND_PCAP_MAGIC))
        return CONTAINER_MICROSECOND_PCAP;
    if (has_magic(reader, PCAPNG_MAGIC))
        return CONTAINER_PCAPNG;
    if (!has_magic(reader, NANOSECOND_PCAP_MAGIC) && erf_may_start_infiniband(reader->ahead.bytes))
        return CONTAINER_ERF;
    return CONTAINER_PCAP;
}

static bool open_file(struct reader *reader, struct error *error)
{
    const size_t header_bytes = sizeof(struct pcap_file_header);

    if (!lookahead_fill(&reader->ahead, header_bytes, header_bytes, error))
        return false;
    if (!lookahead_count(&reader->ahead))
        return FAIL(error, STATUS_BAD_INPUT, "%s: holds no packets: it is empty",
                    source_name(reader->source));
    reader->container = container_of(reader);
    reader->file = fopencookie(reader, "r", (cookie_io_functions_t){.read = read_for_file});
    if (!reader->file || setvbuf(reader->file, reader->buffer, _IOFBF, sizeof(reader->buffer)) != 0)
        return FAIL_NO_MEMORY(error);
    __fsetlocking(reader->file, FSETLOCKING_BYCALLER);
    return true;
}

/* For the usual Ethernet pcap, of which libpcap has now read the file's header and no more. */
static uint32_t most_direct_bytes(const struct reader *reader)
{
    const int room_bytes = LOOKAHEAD_BYTES - sizeof(struct record_header);
    int snap_bytes = pcap_snapshot(reader->pcap);
    struct pcap_file_header header;

    memcpy(&header, reader->ahead.bytes, sizeof(header));
    if ((header.magic != MICROSECOND_PCAP_MAGIC && header.magic != NANOSECOND_PCAP_MAGIC) ||
        header.version_major != PCAP_VERSION_MAJOR || header.version_minor != PCAP_VERSION_MINOR ||
        header.linktype != DLT_EN10MB || snap_bytes <= 0)
        return 0;
    return snap_bytes < room_bytes ? snap_bytes : room_bytes;
}

static bool open_container(struct reader *reader, enum capture_kind kind, struct error *error)
{
    char cause[PCAP_ERRBUF_SIZE] = "";

    if (reader->container == CONTAINER_ERF) {
        reader->link_type = DLT_ERF;
        reader->erf_record = malloc(ERF_MAX_RECORD_BYTES);
        return reader->erf_record || FAIL_NO_MEMORY(error);
    }
    reader->lifts_snap_lengths =
        reader->container == CONTAINER_PCAPNG && kind == CAPTURE_INFINIBAND;
    reader->pcap =
        pcap_fopen_offline_with_tstamp_precision(reader->file, PCAP_TSTAMP_PRECISION_NANO, cause);
    if (reader->pcap) {
        reader->link_type = pcap_datalink(reader->pcap);
        reader->direct_bytes = most_direct_bytes(reader);
        return true;
    }
    return !reader->source_failed &&
           FAIL(error, STATUS_BAD_INPUT, "%s: cannot be read as %s: %s",
                source_name(reader->source),
                kind == CAPTURE_INFINIBAND ? "pcap, pcapng or ERF" : "pcap or pcapng", cause);
}

static bool check_link_type(const struct reader *reader, enum capture_kind kind,
                            struct error *error)
{
    int type = reader->link_type;
    bool is_infiniband = type == DLT_ERF || type == DLT_INFINIBAND;

    if (kind == CAPTURE_INFINIBAND ? is_infiniband : type == DLT_EN10MB)
        return true;
    error_format(error, STATUS_BAD_INPUT, "%s: packet 1: the link type is %d (%s), ",
                 source_name(reader->source), type,
                 type == DLT_INFINIBAND ? "InfiniBand"
                                        : pcap_datalink_val_to_description_or_dlt(type));
    if (kind == CAPTURE_INFINIBAND)
        error_append(error, "and an InfiniBand link takes only %d (ERF) and %d (InfiniBand)",
                     DLT_ERF, DLT_INFINIBAND);
    else
        error_append(error, "and only Ethernet can be replayed%s",
                     is_infiniband ? " without 'mode = infiniband' in [switch]" : "");
    return false;
}

HOT_INLINE bool take_lengths(struct reader *reader, const struct pcap_pkthdr *header,
                             struct error *error)
{
    struct capture_frame *frame = &reader->shown.frame;
    uint32_t most_bytes = reader->link_type == DLT_INFINIBAND ? CAPTURE_MAX_INFINIBAND_BYTES
                                                              : CAPTURE_MAX_FRAME_BYTES;

    if (header->len == 0 || header->len > most_bytes)
        return FAIL(error, STATUS_BAD_INPUT, "its length is %u bytes; allowed: 1 to %u",
                    header->len, most_bytes);
    if (header->caplen > header->len)
        return FAIL(error, STATUS_BAD_INPUT, "%u bytes were captured of a frame of only %u",
                    header->caplen, header->len);
    frame->stored_bytes = header->caplen;
    frame->frame_bytes = header->len;
    return true;
}

HOT_INLINE bool take_time(struct reader *reader, const struct pcap_pkthdr *header,
                          struct error *error)
{
    /* pcap's seconds are unsigned, but older libpcap makes those after 2038 negative. */
    uint64_t seconds = reader->container == CONTAINER_PCAPNG ? (uint64_t)header->ts.tv_sec
                                                             : (uint32_t)header->ts.tv_sec;
    uint64_t fraction_ns = header->ts.tv_usec;

    if (seconds > CAPTURE_MAX_SECONDS)
        return FAIL(error, STATUS_BAD_INPUT,
                    "its time is %" PRId64 " s; allowed: 0 to %u (the years 1970 to 2106)",
                    (int64_t)seconds, CAPTURE_MAX_SECONDS);
    /* Writers that round the fraction reach one whole second now and then. */
    if (fraction_ns > NS_PER_S)
        return FAIL(error, STATUS_BAD_INPUT,
                    "the fraction of a second in its time is %" PRId64 " ns; allowed: 0 to 1 s",
                    (int64_t)fraction_ns);
    reader->shown.frame.time_ns = seconds * NS_PER_S + fraction_ns;
    return true;
}

/*
 * A record has two timestamps. ERF's is finer than a microsecond pcap's, but it is the other that
 * `editcap -t` shifts.
 */
static bool unwrap(struct reader *reader, struct error *error)
{
    struct capture_frame *frame = &reader->shown.frame;
    uint64_t outer_ns = frame->time_ns;

    if (!erf_unwrap(frame->data, frame->stored_bytes, frame, error))
        return false;
    if (reader->container != CONTAINER_MICROSECOND_PCAP ||
        frame->time_ns > outer_ns + SAME_CLOCK_NS || frame->time_ns + SAME_CLOCK_NS < outer_ns)
        frame->time_ns = outer_ns;
    return true;
}

static bool read_pcap_record(struct reader *reader, struct error *error)
{
    struct capture_frame *frame = &reader->shown.frame;
    struct pcap_pkthdr *header;
    int result = pcap_next_ex(reader->pcap, &header, &frame->data);

    if (reader->source_failed)
        return false;
    reader->shown.ended = result == PCAP_ERROR_BREAK;
    if (reader->shown.ended)
        return true;
    if (result != 1)
        return FAIL(error, STATUS_BAD_INPUT, "%s", pcap_geterr(reader->pcap));
    return take_lengths(reader, header, error) && take_time(reader, header, error) &&
           (reader->link_type != DLT_ERF || unwrap(reader, error));
}

HOT_INLINE bool look_ahead(struct reader *reader, size_t bytes, struct error *error)
{
    if (USUALLY(lookahead_count(&reader->ahead) >= bytes))
        return true;
    reader->source_failed = !lookahead_fill(&reader->ahead, bytes, LOOKAHEAD_BYTES, error);
    reader->shown.read_bytes = reader->ahead.read_bytes;
    return lookahead_count(&reader->ahead) >= bytes;
}

/* Whether the next record is whole, and needs no cutting. */
HOT_INLINE bool find_plain_record(struct reader *reader, struct record_header *record,
                                  struct error *error)
{
    if (!look_ahead(reader, sizeof(*record), error))
        return false;
    memcpy(record, lookahead_next(&reader->ahead), sizeof(*record));
    return record->stored_bytes <= reader->direct_bytes &&
           look_ahead(reader, sizeof(*record) + record->stored_bytes, error);
}

/* libpcap's two freads a record are slow. It takes over at the first that is in any way unusual. */
HOT_INLINE bool read_directly(struct reader *reader, struct error *error)
{
    struct record_header record;

    if (RARELY(!find_plain_record(reader, &record, error))) {
        reader->direct_bytes = 0;
        return !reader->source_failed && read_pcap_record(reader, error);
    }

    long unit_ns = reader->container == CONTAINER_MICROSECOND_PCAP ? 1000 : 1;
    const struct pcap_pkthdr header = {
        .ts = {record.seconds, (int32_t)record.fraction * unit_ns},
        .caplen = record.stored_bytes,
        .len = record.frame_bytes,
    };

    reader->shown.frame.data = lookahead_next(&reader->ahead) + sizeof(record);
    reader->ahead.start += sizeof(record) + record.stored_bytes;
    return take_lengths(reader, &header, error) && take_time(reader, &header, error);
}

static bool read_erf_record(struct reader *reader, struct error *error)
{
    uint8_t *record = reader->erf_record;
    size_t count = fread(record, 1, ERF_HEADER_BYTES, reader->file);
    size_t wanted = count == ERF_HEADER_BYTES ? erf_record_bytes(record) : ERF_HEADER_BYTES;

    if (count == ERF_HEADER_BYTES && wanted > count)
        count += fread(record + count, 1, wanted - count, reader->file);
    if (reader->source_failed)
        return false;
    reader->shown.ended = count == 0;
    if (reader->shown.ended)
        return true;
    if (count < wanted)
        return FAIL(error, STATUS_BAD_INPUT, "the file ends after %zu of its record's %zu bytes",
                    count, wanted);
    return erf_unwrap(record, wanted, &reader->shown.frame, error);
}

HOT_INLINE bool read_record(struct reader *reader, struct error *error)
{
    if (reader->direct_bytes)
        return read_directly(reader, error);
    return reader->pcap ? read_pcap_record(reader, error) : read_erf_record(reader, error);
}

bool capture_reader_advance(struct capture_reader *shown, struct error *error)
{
    struct reader *reader = (struct reader *)shown;

    reader->error = error;
    for (reader->number++; read_record(reader, error); reader->number++)
        if (shown->ended || shown->frame.frame_bytes)
            return true;
    if (!reader->source_failed)
        error_prepend(error, "%s: packet %" PRIu64 ": ", source_name(reader->source),
                      reader->number);
    return false;
}

struct capture_reader *capture_reader_open(struct source *source, enum capture_kind kind,
                                           struct error *error)
{
    struct reader *reader = calloc(1, sizeof(*reader));

    if (!reader) {
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    reader->source = reader->ahead.source = source;
    reader->error = error;
    if (open_file(reader, error) && open_container(reader, kind, error) &&
        check_link_type(reader, kind, error) && capture_reader_advance(&reader->shown, error))
        return &reader->shown;
    capture_reader_close(&reader->shown);
    return NULL;
}

void capture_reader_close(struct capture_reader *shown)
{
    struct reader *reader = (struct reader *)shown;

    if (!reader)
        return;
    if (reader->pcap)
        pcap_close(reader->pcap);
    else if (reader->file)
        (void)fclose(reader->file);
    free(reader->erf_record);
    free(reader);
}
