#include "control/protocol/message.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#define MAGIC 0x534c4345 /* "SLCE" */

void message_clear(struct message *message)
{
    json_decref(message->json);
    free(message->payload.bytes);
    *message = (struct message){0};
}

/* The length of the character that starts `text`, or 0 if that is not UTF-8. */
static size_t character_bytes(const char *text)
{
    for (size_t length = 1; length <= 4 && text[length - 1]; length++) {
        json_t *character = json_stringn(text, length);

        if (character) {
            json_decref(character);
            return length;
        }
    }
    return 0;
}

json_t *message_text(const char *text)
{
    static const size_t escape_bytes = sizeof("\\xff") - 1;
    json_t *string = json_string(text);

    if (string)
        return string;

    char *spelt = malloc(strlen(text) * escape_bytes + 1);
    size_t used = 0;

    if (!spelt)
        return NULL;
    while (*text) {
        size_t length = character_bytes(text);

        if (length) {
            memcpy(spelt + used, text, length);
            used += length;
            text += length;
        } else {
            (void)snprintf(spelt + used, escape_bytes + 1, "\\x%02x", (uint8_t)*text++);
            used += escape_bytes;
        }
    }
    string = json_stringn(spelt, used);
    free(spelt);
    return string;
}

static bool check_sizes(size_t json_bytes, size_t payload_bytes, struct error *error)
{
    if (json_bytes > MAX_JSON_BYTES)
        return FAIL(error, STATUS_BAD_INPUT, "a message has %zu bytes of JSON; the limit is %zu",
                    json_bytes, MAX_JSON_BYTES);
    if (payload_bytes > MAX_MESSAGE_PAYLOAD_BYTES)
        return FAIL(error, STATUS_BAD_INPUT,
                    "a message has a payload of %zu bytes; the limit is %zu", payload_bytes,
                    MAX_MESSAGE_PAYLOAD_BYTES);
    return true;
}

/* The rest of the part that follows the first `done_bytes`. It is empty after the last part. */
static struct payload next_part(struct message_header *header, struct payload json_text,
                                struct payload payload, size_t done_bytes)
{
    const struct payload parts[] = {
        {(char *)header, sizeof(struct message_header)}, json_text, payload};

    for (size_t i = 0; i < sizeof(parts) / sizeof(parts[0]); i++) {
        if (done_bytes < parts[i].length)
            return (struct payload){parts[i].bytes + done_bytes, parts[i].length - done_bytes};
        done_bytes -= parts[i].length;
    }
    return (struct payload){0};
}

static enum transfer transfer_of_errno(struct error *error)
{
    if (errno == EAGAIN || errno == EINTR)
        return TRANSFER_WAITING;
    if (errno == EPIPE || errno == ECONNRESET)
        return TRANSFER_CLOSED;
    error_format(error, STATUS_SYSTEM, "the socket failed: %s", strerror(errno));
    return TRANSFER_FAILED;
}

static bool accept_header(struct message_reader *reader, struct error *error)
{
    uint32_t version = ntohl(reader->header.version);
    size_t json_bytes = ntohl(reader->header.json_bytes);
    size_t payload_bytes = ntohl(reader->header.payload_bytes);

    if (ntohl(reader->header.magic) != MAGIC)
        return FAIL(error, STATUS_BAD_INPUT, "not a Sluice message: it must start with \"SLCE\"");
    if (version != PROTOCOL_VERSION)
        return FAIL(error, STATUS_BAD_INPUT,
                    "a message is in protocol version %u; this program speaks version %u", version,
                    PROTOCOL_VERSION);
    if (!check_sizes(json_bytes, payload_bytes, error))
        return false;

    /* A large block takes no memory until its bytes arrive. */
    reader->json_text = (struct payload){malloc(json_bytes + 1), json_bytes};
    reader->payload = (struct payload){malloc(payload_bytes + 1), payload_bytes};
    if (!reader->json_text.bytes || !reader->payload.bytes)
        return FAIL_NO_MEMORY(error);
    return true;
}

static bool take_message(struct message_reader *reader, struct message *message,
                         struct error *error)
{
    json_error_t fault;
    json_t *json = json_loadb(reader->json_text.bytes, reader->json_text.length,
                              JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &fault);

    if (!json)
        return FAIL(error, STATUS_BAD_INPUT, "a message has bad JSON at byte %d: %s",
                    fault.position, fault.text);
    if (!json_is_object(json)) {
        json_decref(json);
        return FAIL(error, STATUS_BAD_INPUT, "a message's JSON must be an object");
    }
    *message = (struct message){json, reader->payload};
    reader->payload = (struct payload){0};
    message_reader_clear(reader);
    return true;
}

enum transfer message_read(struct message_reader *reader, int fd, struct message *message,
                           struct error *error)
{
    for (;;) {
        struct payload part =
            next_part(&reader->header, reader->json_text, reader->payload, reader->done_bytes);

        if (part.length == 0)
            return take_message(reader, message, error) ? TRANSFER_DONE : TRANSFER_FAILED;

        ssize_t got = recv(fd, part.bytes, part.length, MSG_DONTWAIT);

        if (got <= 0)
            return got == 0 ? TRANSFER_CLOSED : transfer_of_errno(error);
        reader->done_bytes += got;
        if (reader->done_bytes == sizeof(struct message_header) && !accept_header(reader, error))
            return TRANSFER_FAILED;
    }
}

void message_reader_clear(struct message_reader *reader)
{
    free(reader->json_text.bytes);
    free(reader->payload.bytes);
    *reader = (struct message_reader){0};
}

bool message_writer_start(struct message_writer *writer, const struct message *message,
                          struct error *error)
{
    char *text = json_dumps(message->json, JSON_COMPACT);

    *writer = (struct message_writer){0};
    if (!text)
        return FAIL_NO_MEMORY(error);
    if (!check_sizes(strlen(text), message->payload.length, error)) {
        free(text);
        return false;
    }
    writer->json_text = (struct payload){text, strlen(text)};
    writer->payload = message->payload;
    writer->header.magic = htonl(MAGIC);
    writer->header.version = htonl(PROTOCOL_VERSION);
    writer->header.json_bytes = htonl(writer->json_text.length);
    writer->header.payload_bytes = htonl(writer->payload.length);
    return true;
}

enum transfer message_write(struct message_writer *writer, int fd, struct error *error)
{
    for (;;) {
        struct payload part =
            next_part(&writer->header, writer->json_text, writer->payload, writer->done_bytes);

        if (part.length == 0)
            return TRANSFER_DONE;

        ssize_t sent = send(fd, part.bytes, part.length, MSG_DONTWAIT | MSG_NOSIGNAL);

        if (sent < 0)
            return transfer_of_errno(error);
        writer->done_bytes += sent;
    }
}

void message_writer_clear(struct message_writer *writer)
{
    free(writer->json_text.bytes);
    *writer = (struct message_writer){0};
}
