/*
 * What crosses a socket: a header, a JSON object and an optional payload (docs/protocol.md).
 * Nothing here waits for a socket, so servers and clients share it.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <jansson.h>

#include "pipeline/base/error.h"

#define PROTOCOL_VERSION 1
#define MAX_JSON_BYTES ((size_t)1 << 20)
#define MAX_MESSAGE_PAYLOAD_BYTES ((size_t)1 << 30)

/* In network order. The first two fields stay as they are in every version. */
struct message_header {
    uint32_t magic;
    uint32_t version;
    uint32_t json_bytes;
    uint32_t payload_bytes;
};

/* Bytes from malloc; NULL will do for none. */
struct payload {
    char *bytes;
    size_t length;
};

struct message {
    json_t *json;
    struct payload payload;
};

/* Frees what the message holds, and leaves it empty. */
void message_clear(struct message *message);

/* A JSON string of any text. Bytes that are not UTF-8 are spelt out, as \xff. */
json_t *message_text(const char *text);

enum transfer {
    TRANSFER_DONE,
    TRANSFER_WAITING, /* call again when the socket is ready */
    TRANSFER_CLOSED,  /* the peer has gone */
    TRANSFER_FAILED,  /* the error says why; the stream cannot be used further */
};

/* Starts as zeros. */
struct message_reader {
    struct message_header header;
    struct payload json_text;
    struct payload payload;
    size_t done_bytes;
};

/* Never reads past one message. Once that is done, the reader is ready for the next. */
enum transfer message_read(struct message_reader *reader, int fd, struct message *message,
                           struct error *error);
void message_reader_clear(struct message_reader *reader);

struct message_writer {
    struct message_header header;
    struct payload json_text;
    struct payload payload; /* borrowed from the message */
    size_t done_bytes;
};

/* Refuses a message that is past the limits. Its payload must outlive the writer. */
bool message_writer_start(struct message_writer *writer, const struct message *message,
                          struct error *error);
enum transfer message_write(struct message_writer *writer, int fd, struct error *error);
void message_writer_clear(struct message_writer *writer);
