#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "control/protocol/reply.h"
#include "pipeline/base/random.h"
#include "test/support/unit.h"

/* As docs/protocol.md lays it out. */
static const char sample[] = "SLCE\0\0\0\1\0\0\0\7\0\0\0\3{\"a\":1}x\0z";
#define SAMPLE_BYTES (sizeof(sample) - 1)

static void open_pair(int fds[2])
{
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, fds) == 0);
}

static void close_pair(const int fds[2])
{
    close(fds[0]);
    close(fds[1]);
}

/* Reads a stream that holds these bytes and then ends. */
static enum transfer read_bytes(const char *bytes, size_t length, struct error *error)
{
    struct message_reader reader = {0};
    struct message message = {0};
    int fds[2];

    open_pair(fds);
    REQUIRE(write(fds[0], bytes, length) == (ssize_t)length);
    REQUIRE(shutdown(fds[0], SHUT_WR) == 0);

    enum transfer transfer = message_read(&reader, fds[1], &message, error);

    CHECK_EQUAL(message.json != NULL, transfer == TRANSFER_DONE);
    message_clear(&message);
    message_reader_clear(&reader);
    close_pair(fds);
    return transfer;
}

TEST(a_message_is_written_as_documented)
{
    struct message message = {json_pack("{s:i}", "a", 1), {"x\0z", 3}};
    struct message_writer writer;
    struct error error;
    char bytes[2 * SAMPLE_BYTES];
    int fds[2];

    open_pair(fds);
    REQUIRE(message_writer_start(&writer, &message, &error));
    CHECK_EQUAL(message_write(&writer, fds[0], &error), TRANSFER_DONE);
    CHECK_EQUAL(read(fds[1], bytes, sizeof(bytes)), SAMPLE_BYTES);
    CHECK(memcmp(bytes, sample, SAMPLE_BYTES) == 0);
    message_writer_clear(&writer);
    json_decref(message.json);
    close_pair(fds);
}

TEST(messages_may_arrive_a_byte_at_a_time)
{
    struct message_reader reader = {0};
    struct message message = {0};
    struct error error;
    int fds[2];

    open_pair(fds);
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < SAMPLE_BYTES; i++) {
            CHECK_EQUAL(message_read(&reader, fds[1], &message, &error), TRANSFER_WAITING);
            REQUIRE(write(fds[0], sample + i, 1) == 1);
        }
        REQUIRE(message_read(&reader, fds[1], &message, &error) == TRANSFER_DONE);
        CHECK_EQUAL(json_integer_value(json_object_get(message.json, "a")), 1);
        CHECK(message.payload.length == 3 && memcmp(message.payload.bytes, "x\0z", 3) == 0);
        message_clear(&message);
    }
    close_pair(fds);
}

TEST(a_payload_larger_than_the_socket_holds_arrives_whole)
{
    enum {
        PAYLOAD_BYTES = 3000001
    };
    struct message sent = {json_object(), {malloc(PAYLOAD_BYTES), PAYLOAD_BYTES}};
    struct message received = {0};
    struct message_reader reader = {0};
    struct message_writer writer;
    struct error error;
    enum transfer transfer;
    int fds[2];

    open_pair(fds);
    REQUIRE(sent.payload.bytes);
    for (size_t i = 0; i < PAYLOAD_BYTES; i++)
        sent.payload.bytes[i] = (char)(i % 127);
    REQUIRE(message_writer_start(&writer, &sent, &error));
    CHECK_EQUAL(message_write(&writer, fds[0], &error), TRANSFER_WAITING);
    while ((transfer = message_read(&reader, fds[1], &received, &error)) == TRANSFER_WAITING)
        REQUIRE(message_write(&writer, fds[0], &error) <= TRANSFER_WAITING);
    REQUIRE(transfer == TRANSFER_DONE && received.payload.length == PAYLOAD_BYTES);
    CHECK(memcmp(received.payload.bytes, sent.payload.bytes, PAYLOAD_BYTES) == 0);
    message_writer_clear(&writer);
    message_clear(&sent);
    message_clear(&received);
    close_pair(fds);
}

TEST(a_message_that_is_cut_short_is_never_delivered)
{
    struct error error;

    for (size_t length = 0; length < SAMPLE_BYTES; length++)
        CHECK_EQUAL(read_bytes(sample, length, &error), TRANSFER_CLOSED);
    CHECK_EQUAL(read_bytes(sample, SAMPLE_BYTES, &error), TRANSFER_DONE);
}

#define CHECK_REFUSED(bytes, explanation)                                           \
    do {                                                                            \
        struct error error = {0};                                                   \
        CHECK_EQUAL(read_bytes(bytes, sizeof(bytes) - 1, &error), TRANSFER_FAILED); \
        CHECK_EQUAL(error.status, STATUS_BAD_INPUT);                                \
        CHECK_CONTAINS(error.message, explanation);                                 \
    } while (0)

TEST(bad_messages_are_refused_with_the_cause)
{
    CHECK_REFUSED("GET / HTTP/1.1\r\n\r\n", "must start with \"SLCE\"");
    CHECK_REFUSED("SLCE\0\0\0\2\0\0\0\2\0\0\0\0{}", "version 2; this program speaks version 1");
    CHECK_REFUSED("SLCE\0\0\0\1\0\x10\0\1\0\0\0\0", "1048577 bytes of JSON; the limit is 1048576");
    CHECK_REFUSED("SLCE\0\0\0\1\0\0\0\2\x40\0\0\1", "1073741825 bytes; the limit is 1073741824");
    CHECK_REFUSED("SLCE\0\0\0\1\0\0\0\0\0\0\0\0", "bad JSON");
    CHECK_REFUSED("SLCE\0\0\0\1\0\0\0\3\0\0\0\0{}x", "bad JSON at byte 3");
    CHECK_REFUSED("SLCE\0\0\0\1\0\0\0\2\0\0\0\0[]", "must be an object");
    CHECK_REFUSED("SLCE\0\0\0\1\0\0\0\15\0\0\0\0{\"a\":1,\"a\":2}", "duplicate");
}

TEST(a_garbled_header_is_never_taken_for_the_message)
{
    struct random random = random_make(1, 0);
    struct error error;

    for (int round = 0; round < 2000; round++) {
        uint8_t bytes[SAMPLE_BYTES];
        /* The last byte is spared: a payload that is shorter makes a valid message too. */
        size_t position = random_below(&random, sizeof(struct message_header) - 1);

        memcpy(bytes, sample, SAMPLE_BYTES);
        bytes[position] ^= 1 + random_below(&random, 255);
        CHECK(read_bytes((char *)bytes, SAMPLE_BYTES, &error) != TRANSFER_DONE);
    }
}

TEST(a_message_past_the_limit_is_not_sent)
{
    struct message message = {json_object(), {NULL, MAX_MESSAGE_PAYLOAD_BYTES + 1}};
    struct message_writer writer;
    struct error error;

    CHECK(!message_writer_start(&writer, &message, &error));
    CHECK_CONTAINS(error.message, "the limit is 1073741824");
    message_clear(&message);
}

TEST(text_that_is_not_utf8_is_spelt_out)
{
    json_t *text = message_text("caf\xe9 caf\xc3\xa9 \xe2\x82");

    CHECK_TEXT(json_string_value(text), "caf\\xe9 caf\xc3\xa9 \\xe2\\x82");
    json_decref(text);
}

static void collect(void *list, const char *message)
{
    REQUIRE(json_array_append_new(list, json_string(message)) == 0);
}

TEST(a_reply_carries_its_status_and_counts_the_warnings_left_out)
{
    const struct error failure = {STATUS_BAD_INPUT, "a.ini:3: no"};
    char worst[2 * ERROR_MESSAGE_BYTES] = "";
    struct reply reply = {0};
    struct warning_sink sink = reply_warning_sink(&reply);
    struct warning_sink heard = {collect, json_array()};
    struct message_writer writer;
    struct message message;
    struct error error;

    memset(worst, '\1', sizeof(worst) - 1); /* six bytes each, in JSON */
    for (int i = 0; i < MAX_WARNINGS + 36; i++)
        sink.warn(sink.context, worst);
    REQUIRE(reply_add_line(&reply, json_object(), &error));
    REQUIRE(reply_pack(&reply, &failure, &message));
    CHECK_EQUAL(message.payload.length, 0);
    CHECK(message_writer_start(&writer, &message, &error));

    CHECK(!reply_unpack(&message, &heard, &error));
    CHECK_EQUAL(error.status, STATUS_BAD_INPUT);
    CHECK_TEXT(error.message, "a.ini:3: no");
    REQUIRE(json_array_size(heard.context) == MAX_WARNINGS + 1);
    CHECK_TEXT(json_string_value(json_array_get(heard.context, MAX_WARNINGS)),
               "and 36 more warnings");
    json_decref(heard.context);
    message_writer_clear(&writer);
    message_clear(&message);
}
