#include "tools/sim/capture/reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>

#include <pcap/pcap.h>

#include "pipeline/base/bits.h"
#include "tools/sim/capture/cleaner.h"
#include "tools/sim/capture/erf.h"
#include "tools/sim/capture/pcapng.h"
#include "tools/sim/capture/suspects.h"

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
    struct cleanup *cleanup;     /* or NULL */
    enum container container;
    struct capture_record record;

    FILE *file;
    pcap_t *pcap;        /* which then owns the file */
    struct error *error; /* libpcap would flatten a failure of the source into its own words */
    struct pcapng pcapng;

    /* While this is not 0, pcap records of fewer bytes are read here, and not by libpcap. */
    uint32_t direct_bytes;
    uint32_t plain_bytes; /* the same, while such a record may need no cleaning; else 0 */
    uint32_t tick_ns;

    struct cleaner cleaner;
    struct lookahead
        ahead; /* it starts with the file's header, which a pipe would not give again */
    char buffer[BUFFER_BYTES];
};

static ssize_t read_for_file(void *cookie, char *to, size_t bytes)
{
    struct reader *reader = cookie;

    return lookahead_take(&reader->ahead, to, bytes, reader->error);
}

static bool has_magic(const struct reader *reader, uint32_t magic)
{
    return load_be32(reader->ahead.bytes) == magic ||
           load_be32(reader->ahead.bytes) == __builtin_bswap32(magic);
}

/* What is not known is left to libpcap, to read or to refuse. */
static enum container find_container(const struct reader *reader)
{
    if (has_magic(reader, MICROSECOND_PCAP_MAGIC))
        return CONTAINER_MICROSECOND_PCAP;
    if (has_magic(reader, PCAPNG_MAGIC))
        return CONTAINER_PCAPNG;
    if (!has_magic(reader, NANOSECOND_PCAP_MAGIC) && erf_may_start_infiniband(reader->ahead.bytes))
        return CONTAINER_ERF;
    return CONTAINER_PCAP;
}

/* For the usual Ethernet pcap, of which libpcap has now read the file's header and no more. */
static uint32_t direct_limit_bytes(const struct reader *reader)
{
    const int room_bytes = LOOKAHEAD_BYTES - sizeof(struct record_header);
    int snap_bytes = pcap_snapshot(reader->pcap);
    struct pcap_file_header header;

    memcpy(&header, reader->ahead.bytes, sizeof(header));
    if ((header.magic != MICROSECOND_PCAP_MAGIC && header.magic != NANOSECOND_PCAP_MAGIC) ||
        header.version_major != PCAP_VERSION_MAJOR || header.version_minor != PCAP_VERSION_MINOR ||
        header.linktype != DLT_EN10MB || snap_bytes <= 0)
        return 0;
    return (snap_bytes < room_bytes ? snap_bytes : room_bytes) + 1;
}

static bool open_pcap(struct reader *reader, struct error *error)
{
    enum capture_kind kind = reader->cleaner.kind;
    char cause[PCAP_ERRBUF_SIZE] = "";

    reader->file = fopencookie(reader, "r", (cookie_io_functions_t){.read = read_for_file});
    if (!reader->file || setvbuf(reader->file, reader->buffer, _IOFBF, sizeof(reader->buffer)) != 0)
        return FAIL_NO_MEMORY(error);
    __fsetlocking(reader->file, FSETLOCKING_BYCALLER);
    reader->pcap =
        pcap_fopen_offline_with_tstamp_precision(reader->file, PCAP_TSTAMP_PRECISION_NANO, cause);
    if (!reader->pcap)
        return !reader->ahead.has_failed &&
               FAIL(error, STATUS_BAD_INPUT, "cannot be read as %s: %s",
                    kind == CAPTURE_INFINIBAND ? "pcap, pcapng or ERF" : "pcap or pcapng", cause);

    unsigned extension = pcap_datalink_ext(reader->pcap);

    reader->record.link_type = pcap_datalink(reader->pcap);
    if (LT_FCS_LENGTH_PRESENT(extension))
        reader->record.fcs_bytes = (int)(LT_FCS_LENGTH(extension) * sizeof(uint16_t));
    reader->direct_bytes = direct_limit_bytes(reader);
    reader->tick_ns = reader->container == CONTAINER_MICROSECOND_PCAP ? 1000 : 1;
    return true;
}

static bool open_container(struct reader *reader, struct error *error)
{
    if (!lookahead_count(&reader->ahead))
        return FAIL(error, STATUS_BAD_INPUT, "holds no packets: it is empty");
    reader->container = find_container(reader);
    reader->record = (struct capture_record){.link_type = DLT_ERF, .fcs_bytes = FCS_UNDECLARED};
    if (reader->container == CONTAINER_PCAPNG)
        return true;
    if (reader->container != CONTAINER_ERF && !open_pcap(reader, error))
        return false;
    if (link_type_suits(reader->record.link_type, reader->cleaner.kind))
        return true;
    link_type_refuse(reader->record.link_type, reader->cleaner.kind, error);
    error_prepend(error, "packet 1: ");
    return false;
}

/* Whether the next record is whole, and needs no cutting. */
static bool find_direct_record(struct reader *reader, struct record_header *header,
                               struct error *error)
{
    if (!lookahead_reach(&reader->ahead, sizeof(*header), error))
        return false;
    memcpy(header, lookahead_next(&reader->ahead), sizeof(*header));
    return header->stored_bytes < reader->direct_bytes &&
           lookahead_reach(&reader->ahead, sizeof(*header) + header->stored_bytes, error);
}

/* libpcap's two freads a record are slow. It takes over at the first that is in any way unusual. */
static bool read_pcap_record(struct reader *reader, struct error *error)
{
    struct capture_record *record = &reader->record;
    struct record_header direct;
    struct pcap_pkthdr *header;

    if (reader->direct_bytes && find_direct_record(reader, &direct, error)) {
        record->seconds = direct.seconds;
        record->fraction_ns = (int64_t)(int32_t)direct.fraction * reader->tick_ns;
        record->data = lookahead_next(&reader->ahead) + sizeof(direct);
        record->stored_bytes = direct.stored_bytes;
        record->frame_bytes = direct.frame_bytes;
        reader->ahead.start += sizeof(direct) + direct.stored_bytes;
        return true;
    }
    reader->direct_bytes = 0;
    if (reader->ahead.has_failed)
        return false;

    int result = pcap_next_ex(reader->pcap, &header, &record->data);

    if (reader->ahead.has_failed)
        return false;
    reader->shown.ended = result == PCAP_ERROR_BREAK;
    if (result != 1)
        return reader->shown.ended ||
               FAIL(error, STATUS_BAD_INPUT, "%s", pcap_geterr(reader->pcap));
    /* pcap's seconds are unsigned, but older libpcap makes those after 2038 negative. */
    record->seconds = (uint32_t)header->ts.tv_sec;
    record->fraction_ns = header->ts.tv_usec;
    record->stored_bytes = header->caplen;
    record->frame_bytes = header->len;
    return true;
}

static bool read_erf_record(struct reader *reader, struct error *error)
{
    struct lookahead *ahead = &reader->ahead;
    bool has_header = lookahead_reach(ahead, ERF_HEADER_BYTES, error);
    uint32_t wanted = has_header ? erf_record_bytes(lookahead_next(ahead)) : ERF_HEADER_BYTES;

    if (has_header && lookahead_reach(ahead, wanted, error)) {
        ahead->start += wanted;
        return erf_unwrap(lookahead_next(ahead) - wanted, wanted, &reader->shown.frame, error);
    }
    if (ahead->has_failed)
        return false;
    reader->shown.ended = !lookahead_count(ahead);
    return reader->shown.ended ||
           FAIL(error, STATUS_BAD_INPUT, "the file ends after %zu of its record's %u bytes",
                lookahead_count(ahead), wanted);
}

static bool check_record(const struct capture_record *record, struct error *error)
{
    uint32_t most_bytes = record->link_type == DLT_INFINIBAND ? CAPTURE_MAX_INFINIBAND_BYTES
                                                              : CAPTURE_MAX_FRAME_BYTES;

    if (record->frame_bytes == 0 || record->frame_bytes > most_bytes)
        return FAIL(error, STATUS_BAD_INPUT, "its length is %u bytes; allowed: 1 to %u",
                    record->frame_bytes, most_bytes);
    if (record->stored_bytes > record->frame_bytes)
        return FAIL(error, STATUS_BAD_INPUT, "%u bytes were captured of a frame of only %u",
                    record->stored_bytes, record->frame_bytes);
    if ((uint64_t)record->seconds > CAPTURE_MAX_SECONDS)
        return FAIL(error, STATUS_BAD_INPUT,
                    "its time is %" PRId64 " s; allowed: 0 to %u (the years 1970 to 2106)",
                    record->seconds, CAPTURE_MAX_SECONDS);
    /* Writers that round the fraction reach one whole second now and then. */
    return (uint64_t)record->fraction_ns <= NS_PER_S ||
           FAIL(error, STATUS_BAD_INPUT,
                "the fraction of a second in its time is %" PRId64 " ns; allowed: 0 to 1 s",
                record->fraction_ns);
}

/*
 * A record has two timestamps. ERF's is finer than a microsecond pcap's, but it is the other that
 * `editcap -t` shifts.
 */
static bool unwrap_erf(struct reader *reader, struct error *error)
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

/* A record that holds no packet gives a frame of 0 bytes. */
static bool read_frame(struct reader *reader, struct error *error)
{
    struct capture_record *record = &reader->record;

    if (reader->container == CONTAINER_ERF)
        return read_erf_record(reader, error);
    if (!(reader->pcap
              ? read_pcap_record(reader, error)
              : pcapng_read(&reader->pcapng, &reader->ahead, record, &reader->shown.ended, error)))
        return false;
    if (reader->shown.ended)
        return true;
    if (!link_type_suits(record->link_type, reader->cleaner.kind)) {
        reader->shown.frame = (struct capture_frame){.frame_bytes = 1}; /* only to be counted */
        return reader->cleanup || link_type_refuse(record->link_type, reader->cleaner.kind, error);
    }
    if (!check_record(record, error))
        return false;
    reader->shown.frame =
        (struct capture_frame){record->seconds * NS_PER_S + record->fraction_ns, record->data,
                               record->stored_bytes, record->frame_bytes};
    return record->link_type != DLT_ERF || unwrap_erf(reader, error);
}

static bool next_frame(struct reader *reader, struct error *error)
{
    struct capture_frame *frame = &reader->shown.frame;

    if (cleaner_has_more(&reader->cleaner))
        return cleaner_next(&reader->cleaner, frame, error);
    reader->cleaner.changes.number++;
    if (!read_frame(reader, error))
        return false;
    if (reader->shown.ended || !frame->frame_bytes)
        return true;
    return cleaner_take(&reader->cleaner, &reader->record, frame, error) &&
           (frame->frame_bytes || reader->cleanup ||
            FAIL(error, STATUS_BAD_INPUT,
                 "it has a wrong FCS, is a copy, or was on no Ethernet wire"));
}

/* Names the file in the error, unless the source has. */
static bool fail_in_file(struct reader *reader, struct error *error)
{
    if (reader->ahead.has_failed)
        return false;
    error_prepend(error, "%s: ", source_name(reader->ahead.source));
    lookahead_look_for_damage(&reader->ahead, error);
    return false;
}

static bool read_on(struct reader *reader, struct error *error)
{
    struct capture_changes *changes = &reader->cleaner.changes;

    reader->error = error;
    do {
        if (next_frame(reader, error))
            continue;
        if (!reader->ahead.has_failed)
            error_prepend(error, "packet %" PRIu64 ": ", changes->number);
        return fail_in_file(reader, error);
    } while (!reader->shown.ended && !reader->shown.frame.frame_bytes);
    if (!reader->shown.ended)
        return true;
    if (reader->cleanup)
        reader->cleanup->changes = *changes;
    return cleaner_finish(&reader->cleaner, error) || fail_in_file(reader, error);
}

NOT_INLINE bool advance_in_any_case(struct reader *reader, struct error *error)
{
    if (!read_on(reader, error))
        return false;
    reader->plain_bytes = cleaner_has_more(&reader->cleaner) || reader->cleaner.rules->has_fcs
                              ? 0
                              : reader->direct_bytes;
    return true;
}

/* Does all of the above for a record that is at hand, sound, in order and as on the wire. */
HOT_INLINE bool take_plain_record(struct reader *reader)
{
    struct capture_frame *frame = &reader->shown.frame;
    struct cleaner *cleaner = &reader->cleaner;
    size_t count = lookahead_count(&reader->ahead);
    struct record_header header;

    if (count < sizeof(header))
        return false;
    memcpy(&header, lookahead_next(&reader->ahead), sizeof(header));

    uint64_t fraction_ns = (uint64_t)header.fraction * reader->tick_ns;
    uint64_t time_ns = header.seconds * NS_PER_S + fraction_ns;

    if (header.stored_bytes >= reader->plain_bytes ||
        count < sizeof(header) + header.stored_bytes ||
        header.frame_bytes - 1 >= CAPTURE_MAX_FRAME_BYTES ||
        header.stored_bytes > header.frame_bytes || fraction_ns > NS_PER_S ||
        time_ns < cleaner->latest_ns)
        return false;
    *frame = (struct capture_frame){time_ns, lookahead_next(&reader->ahead) + sizeof(header),
                                    header.stored_bytes, header.frame_bytes};
    if (is_suspect_frame(frame, cleaner->offloaded.least_mtu_bytes))
        return false;
    reader->ahead.start += sizeof(header) + frame->stored_bytes;
    cleaner->latest_ns = frame->time_ns;
    cleaner->changes.number++;
    cleaner->changes.captured_packets++;
    cleaner->changes.packets[CHANGE_HEADERS_ONLY] += frame->stored_bytes < frame->frame_bytes;
    return true;
}

bool capture_reader_advance(struct capture_reader *shown, struct error *error)
{
    struct reader *reader = (struct reader *)shown;

    return USUALLY(take_plain_record(reader)) || advance_in_any_case(reader, error);
}

struct capture_reader *capture_reader_open_cleaned(struct source *source, enum capture_kind kind,
                                                   struct cleanup *cleanup, struct error *error)
{
    static const struct cleanup_rules no_rules = {.keeps_offloads = true};
    struct reader *reader = calloc(1, sizeof(*reader));

    if (!reader) {
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    reader->cleanup = cleanup;
    reader->error = error;
    cleaner_start(&reader->cleaner, kind, cleanup ? &cleanup->rules : &no_rules);
    if (lookahead_open(&reader->ahead, source, sizeof(struct pcap_file_header), error) &&
        (open_container(reader, error) || fail_in_file(reader, error)) &&
        advance_in_any_case(reader, error))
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
    pcapng_free(&reader->pcapng);
    cleaner_free(&reader->cleaner);
    lookahead_close(&reader->ahead);
    free(reader);
}

uint64_t capture_reader_number(const struct capture_reader *shown)
{
    return ((const struct reader *)shown)->cleaner.changes.number;
}

uint64_t capture_reader_bytes(const struct capture_reader *shown)
{
    return ((const struct reader *)shown)->ahead.read_bytes;
}
