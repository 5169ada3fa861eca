#include "tools/sim/capture/gunzip.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <zlib.h>

#define INPUT_BYTES (32 << 10)
#define GZIP_ONLY 16 /* added to the window's bits */

struct gunzip {
    struct source *source;
    uint64_t source_bytes;
    z_stream stream;
    bool is_between_members;
    uint8_t input[INPUT_BYTES];
};

bool gunzip_recognises(const uint8_t *start, size_t count)
{
    static const uint8_t magic[] = {0x1f, 0x8b, Z_DEFLATED};

    return count >= sizeof(magic) && memcmp(start, magic, sizeof(magic)) == 0;
}

struct gunzip *gunzip_create(struct source *source, const uint8_t *start, size_t count,
                             struct error *error)
{
    struct gunzip *gunzip = calloc(1, sizeof(*gunzip));

    if (!gunzip || inflateInit2(&gunzip->stream, MAX_WBITS + GZIP_ONLY) != Z_OK) {
        free(gunzip);
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    gunzip->source = source;
    gunzip->source_bytes = count;
    gunzip->stream.next_in = memcpy(gunzip->input, start, count);
    gunzip->stream.avail_in = (uInt)count;
    return gunzip;
}

void gunzip_free(struct gunzip *gunzip)
{
    if (gunzip)
        (void)inflateEnd(&gunzip->stream);
    free(gunzip);
}

/* Members follow each other after `cat a.gz b.gz`, and zeros pad a file from a tape or a disk. */
static bool unpack(struct gunzip *gunzip, struct error *error)
{
    z_stream *stream = &gunzip->stream;

    for (; gunzip->is_between_members && stream->avail_in && !*stream->next_in; stream->avail_in--)
        stream->next_in++;
    if (!stream->avail_in)
        return true;

    int result = inflate(stream, Z_NO_FLUSH);

    gunzip->is_between_members = result == Z_STREAM_END;
    if (gunzip->is_between_members)
        result = inflateReset(stream);
    if (result == Z_MEM_ERROR)
        return FAIL_NO_MEMORY(error);
    return result == Z_OK ||
           FAIL(error, STATUS_BAD_INPUT, "%s: its gzip data is damaged before byte %" PRIu64 ": %s",
                source_name(gunzip->source), gunzip->source_bytes - stream->avail_in,
                stream->msg ? stream->msg : zError(result));
}

ssize_t gunzip_read(struct gunzip *gunzip, void *to, size_t bytes, struct error *error)
{
    z_stream *stream = &gunzip->stream;

    stream->next_out = to;
    stream->avail_out = (uInt)bytes;
    while (bytes && stream->avail_out == bytes) {
        if (!stream->avail_in) {
            ssize_t count = source_read(gunzip->source, gunzip->source_bytes, gunzip->input,
                                        sizeof(gunzip->input), error);

            if (count < 0 || (count == 0 && gunzip->is_between_members))
                return count;
            if (count == 0) {
                error_format(error, STATUS_BAD_INPUT,
                             "%s: its gzip data is truncated: it ends after %" PRIu64 " bytes",
                             source_name(gunzip->source), gunzip->source_bytes);
                return -1;
            }
            gunzip->source_bytes += count;
            stream->next_in = gunzip->input;
            stream->avail_in = (uInt)count;
        }
        if (!unpack(gunzip, error))
            return -1;
    }
    return (ssize_t)(bytes - stream->avail_out);
}

uint64_t gunzip_source_bytes(const struct gunzip *gunzip)
{
    return gunzip->source_bytes;
}
