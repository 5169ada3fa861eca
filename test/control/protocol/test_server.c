#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <event2/event.h>

#include "control/protocol/files.h"
#include "control/protocol/server.h"
#include "test/support/unit.h"

#define BULK_BYTES 4000000 /* more than a socket holds */
#define MAX_TURNS 1000

/* The test is the clients, and turns the server's loop by hand. */
struct rig {
    char directory[sizeof("/tmp/sluice-test-XXXXXX")];
    char path[SWITCH_PATH_BYTES];
    struct event_base *events;
    struct server *server;
    unsigned handled;
};

static bool handle_bulk(void *context, const struct message *request, struct reply *reply,
                        struct error *error)
{
    (void)request;
    ((struct rig *)context)->handled++;
    reply->payload = (struct payload){calloc(1, BULK_BYTES), BULK_BYTES};
    return reply->payload.bytes || FAIL_NO_MEMORY(error);
}

static void rig_open(struct rig *rig, struct server_limits limits)
{
    static const struct request_kind kinds[] = {{.name = "bulk", .handle = handle_bulk}, {0}};
    struct error error;

    *rig = (struct rig){.directory = "/tmp/sluice-test-XXXXXX", .events = event_base_new()};
    REQUIRE(rig->events && mkdtemp(rig->directory));
    (void)snprintf(rig->path, sizeof(rig->path), "%s/s", rig->directory);
    rig->server = server_open(rig->events, rig->path, (struct request_table){kinds, rig, NULL},
                              limits, &error);
    REQUIRE(rig->server);
}

static void rig_close(struct rig *rig)
{
    server_close(rig->server);
    event_base_free(rig->events);
    CHECK(rmdir(rig->directory) == 0);
}

static void turn(const struct rig *rig)
{
    REQUIRE(event_base_loop(rig->events, EVLOOP_NONBLOCK) == 0);
}

static int join(const struct rig *rig)
{
    int fd = socket_connect(rig->path);

    REQUIRE(fd >= 0);
    turn(rig);
    return fd;
}

static void send_request(int fd, const char *name)
{
    struct message request = {.json = json_pack("{s:s}", "request", name)};
    struct message_writer writer;
    struct error error;

    REQUIRE(message_writer_start(&writer, &request, &error));
    CHECK_EQUAL(message_write(&writer, fd, &error), TRANSFER_DONE);
    message_writer_clear(&writer);
    message_clear(&request);
}

static bool gets_reply(const struct rig *rig, int fd)
{
    struct message_reader reader = {0};
    struct message reply = {0};
    enum transfer transfer = TRANSFER_WAITING;
    struct error error;

    for (int i = 0; i < MAX_TURNS && transfer == TRANSFER_WAITING; i++) {
        turn(rig);
        transfer = message_read(&reader, fd, &reply, &error);
    }
    message_reader_clear(&reader);
    message_clear(&reply);
    return transfer == TRANSFER_DONE;
}

static bool is_disconnected(int fd)
{
    char byte;

    return recv(fd, &byte, 1, MSG_DONTWAIT | MSG_PEEK) == 0;
}

TEST(the_quietest_client_makes_room_for_a_new_one)
{
    struct rig rig;

    rig_open(&rig, (struct server_limits){2, 60000, SIZE_MAX});

    int active = join(&rig);
    int quiet = join(&rig);

    send_request(active, "ping");
    CHECK(gets_reply(&rig, active));

    int latest = join(&rig);

    CHECK(is_disconnected(quiet));
    CHECK(!is_disconnected(active) && !is_disconnected(latest));
    close(active), close(quiet), close(latest);
    rig_close(&rig);
}

TEST(a_client_that_falls_silent_is_disconnected)
{
    struct rig rig;

    rig_open(&rig, (struct server_limits){2, 20, SIZE_MAX});

    int fd = socket_connect(rig.path);

    REQUIRE(write(fd, "SLC", 3) == 3);
    for (int i = 0; i < MAX_TURNS && !is_disconnected(fd); i++) {
        turn(&rig);
        usleep(5000);
    }
    CHECK(is_disconnected(fd));
    close(fd);
    rig_close(&rig);
}

TEST(a_client_that_does_not_read_costs_one_reply_and_loses_it_to_another)
{
    struct rig rig;

    rig_open(&rig, (struct server_limits){8, 60000, BULK_BYTES * 3 / 2});

    int idle = join(&rig);
    int deaf = join(&rig);
    int reader = join(&rig);

    for (int i = 0; i < 10; i++) {
        send_request(deaf, "bulk");
        turn(&rig);
    }
    CHECK_EQUAL(rig.handled, 1);
    send_request(reader, "bulk");
    CHECK(gets_reply(&rig, reader));
    CHECK(!gets_reply(&rig, deaf));
    CHECK(!is_disconnected(idle));
    close(idle), close(deaf), close(reader);
    rig_close(&rig);
}

TEST(requests_sent_together_are_all_answered_even_after_a_half_close)
{
    struct rig rig;

    rig_open(&rig, SERVER_LIMITS);

    int fd = join(&rig);

    send_request(fd, "bulk");
    send_request(fd, "bulk");
    REQUIRE(shutdown(fd, SHUT_WR) == 0);
    CHECK(gets_reply(&rig, fd));
    CHECK(gets_reply(&rig, fd));
    CHECK_EQUAL(rig.handled, 2);
    close(fd);
    rig_close(&rig);
}

TEST(the_request_of_a_client_that_gave_up_is_not_carried_out)
{
    struct rig rig;

    rig_open(&rig, SERVER_LIMITS);

    int fd = join(&rig);

    send_request(fd, "bulk");
    close(fd);
    turn(&rig);
    CHECK_EQUAL(rig.handled, 0);
    rig_close(&rig);
}
