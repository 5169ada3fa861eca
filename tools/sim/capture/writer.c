#include "tools/sim/capture/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <pcap/pcap.h>

#include "control/view/erf.h"
#include "tools/sim/capture/record.h"
#include "tools/sim/files.h"

#define BUFFER_BYTES (128 << 10)
#define NANOSECOND_MAGIC 0xa1b23c4d
#define SNAP_BYTES 262144

struct capture_writer {
    char *path;
    enum capture_kind kind;
    int descriptor; /* -1 if the path is opened for each write */
    int failure;    /* the errno of a write that failed, or 0 */
    off_t written_bytes;
    size_t used_bytes;
    uint8_t buffer[BUFFER_BYTES];
};

HOT_INLINE void put(struct capture_writer *writer, const void *bytes, size_t count)
{
    memcpy(writer->buffer + writer->used_bytes, bytes, count);
    writer->used_bytes += count;
}

struct capture_writer *capture_writer_create(const char *path, enum capture_kind kind,
                                             struct error *error)
{
    const struct pcap_file_header header = {
        .magic = NANOSECOND_MAGIC,
        .version_major = PCAP_VERSION_MAJOR,
        .version_minor = PCAP_VERSION_MINOR,
        .snaplen = SNAP_BYTES,
        .linktype = kind == CAPTURE_INFINIBAND ? DLT_ERF : DLT_EN10MB,
    };
    struct capture_writer *writer = malloc(sizeof(*writer));

    if (writer)
        writer->path = strdup(path);
    if (!writer || !writer->path) {
        free(writer);
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    writer->kind = kind;
    writer->descriptor = -1;
    writer->failure = 0;
    writer->written_bytes = 0;
    writer->used_bytes = 0;
    put(writer, &header, sizeof(header));
    return writer;
}

void capture_writer_use(struct capture_writer *writer, int descriptor)
{
    writer->descriptor = descriptor;
}

/* Returns 0 or an errno. */
static int append_to_path(const struct capture_writer *writer)
{
    int mode = writer->written_bytes ? O_APPEND : O_CREAT | O_EXCL;
    int descriptor = open(writer->path, O_WRONLY | O_CLOEXEC | mode, DEFFILEMODE);

    if (descriptor < 0)
        return errno;

    int failure = file_write_all(descriptor, writer->buffer, writer->used_bytes) ? 0 : errno;

    /* The disk may have filled just between two records, and the file would then look whole. */
    if (failure && writer->written_bytes)
        (void)!ftruncate(descriptor, writer->written_bytes - 1);
    return close(descriptor) == 0 || failure ? failure : errno;
}

bool capture_writer_flush(struct capture_writer *writer, struct error *error)
{
    if (!writer->failure && writer->descriptor < 0)
        writer->failure = append_to_path(writer);
    else if (!writer->failure &&
             !file_write_all(writer->descriptor, writer->buffer, writer->used_bytes))
        writer->failure = errno;
    if (writer->failure) {
        errno = writer->failure;
        return file_failed(error, "write", writer->path);
    }
    writer->written_bytes += (off_t)writer->used_bytes;
    writer->used_bytes = 0;
    return true;
}

/* Keeps a byte back, so that a capture whose writer fails or is killed is seen to be cut off. */
NOT_INLINE bool make_room(struct capture_writer *writer, struct error *error)
{
    uint8_t last = writer->buffer[--writer->used_bytes];

    if (!capture_writer_flush(writer, error))
        return false;
    put(writer, &last, sizeof(last));
    return true;
}

NOT_INLINE bool add_in_any_case(struct capture_writer *writer, const struct capture_frame *frame,
                                struct error *error)
{
    uint64_t seconds = frame->time_ns / NS_PER_S;
    uint8_t erf_header[ERF_HEADER_BYTES];
    uint32_t erf_bytes = writer->kind == CAPTURE_INFINIBAND ? sizeof(erf_header) : 0;
    uint32_t padding_bytes = erf_bytes ? erf_make_header(erf_header, frame->time_ns, frame->data,
                                                         frame->stored_bytes, frame->frame_bytes)
                                       : 0;
    struct record_header header = record_header_of(frame);

    header.stored_bytes += erf_bytes + padding_bytes;
    header.frame_bytes += erf_bytes + padding_bytes;
    if (seconds > CAPTURE_MAX_SECONDS)
        return FAIL(error, STATUS_BAD_INPUT,
                    "a frame leaves after February 2106, and pcap can hold no later time");
    if (writer->used_bytes + sizeof(header) + header.stored_bytes > sizeof(writer->buffer) &&
        !make_room(writer, error))
        return false;
    put(writer, &header, sizeof(header));
    if (erf_bytes)
        put(writer, erf_header, sizeof(erf_header));
    put(writer, frame->data, frame->stored_bytes);
    for (; padding_bytes; padding_bytes--)
        put(writer, "", 1);
    return true;
}

bool capture_writer_add(struct capture_writer *writer, const struct capture_frame *frame,
                        struct error *error)
{
    struct record_header header = record_header_of(frame);
    size_t at = writer->used_bytes, end = at + sizeof(header) + frame->stored_bytes;

    if (RARELY(writer->kind == CAPTURE_INFINIBAND || end > sizeof(writer->buffer) ||
               frame->time_ns / NS_PER_S > CAPTURE_MAX_SECONDS))
        return add_in_any_case(writer, frame, error);
    writer->used_bytes = end;
    memcpy(writer->buffer + at, &header, sizeof(header));
    memcpy(writer->buffer + at + sizeof(header), frame->data, frame->stored_bytes);
    return true;
}

void capture_writer_free(struct capture_writer *writer)
{
    if (writer)
        free(writer->path);
    free(writer);
}
