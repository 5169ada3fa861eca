/*
 * Messages on a switch's socket, given to the handlers of both processes. An input that starts as a
 * message does is sent as it is. In any other, each part is a line of JSON and then a payload.
 */
#include <arpa/inet.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include <event2/event.h>

#include "control/daemon/requests.h"
#include "dataplane/service.h"
#include "dataplane/trace_desk.h"
#include "test/fuzz/fuzz.h"

#define MAGIC "SLCE"
#define MAX_STREAM_BYTES 65536 /* which a socket holds unread */

static const char switch_text[] =
    "[switch]\nmac = 02:00:00:00:00:01\nbuffer = 1MiB\ndescriptors = 1000\n"
    "[dataplane]\nhugepages = off\npoll_gap = 1ms\n"
    "[port swp1-2]\ndevice = null:\nspeed = 100M\n[priority 3]\npfc = on\ngroup = 3\n"
    "[port swp1]\naddress = 10.0.1.1/24\n[p4]\nprogram = p4/programs/roce_filter.spec\n";

static struct switch_paths paths;
static struct event_base *events;
static struct dataplane *dataplane;
static struct config *first_config;

static void stop(void)
{
    dataplane_destroy(dataplane);
}

void target_start(void)
{
    static struct live_params live;
    struct switch_params *params = compile_text(switch_text, &live);
    struct error error;

    events = event_base_new();
    REQUIRE(events);
    require_done(switch_paths_resolve(&paths, scratch_path("switch.sock"), &error) &&
                     (first_config = config_parse(switch_text, strlen(switch_text), "first.ini",
                                                  ".", &error)) &&
                     (dataplane = dataplane_create(events, &error)) &&
                     dataplane_apply(dataplane, params, &live, NULL, &error),
                 &error);
    REQUIRE(atexit(stop) == 0);
}

void target_sow(void)
{
    seed_write(MAGIC "\0\0\0\1\0\0\0\x12\0\0\0\0{\"request\":\"ping\"}", 34);
    seed_end();
}

static void send_bytes(int socket, const void *data, size_t length)
{
    REQUIRE(write(socket, data, length) == (ssize_t)length);
}

static void send_parts(int socket, struct bytes input)
{
    static char stream[2 * MAX_STREAM_BYTES];
    char *end = stream;

    for (struct bytes part; take_part(&input, &part) && end < stream + MAX_STREAM_BYTES / 2;) {
        char *json = take_line(&part);
        struct message_header header = {0, htonl(PROTOCOL_VERSION), htonl((uint32_t)strlen(json)),
                                        htonl((uint32_t)part.length)};

        memcpy(&header.magic, MAGIC, sizeof(header.magic));
        end = mempcpy(end, &header, sizeof(header));
        end = mempcpy(mempcpy(end, json, strlen(json)), part.data, part.length);
        free(json);
    }
    send_bytes(socket, stream, (size_t)(end - stream));
}

static bool answer(const struct request_table *table, const struct message *request)
{
    struct message message = {0};
    struct reply reply = {0};
    struct error error = {0}, heard;
    bool is_done = request_dispatch(table, request, &reply, &error) || refused(&error);

    REQUIRE(reply_pack(&reply, is_done ? NULL : &error, &message));
    REQUIRE(reply_unpack(&message, &unheard_warnings, &heard) == is_done);
    message_clear(&message);
    return is_done;
}

static bool is_named(const struct message *request, const char *name)
{
    const char *own = json_string_value(json_object_get(request->json, "request"));

    return own && strcmp(own, name) == 0;
}

static bool serve(int socket, struct running *running)
{
    struct service service = {.dataplane = dataplane,
                              .injector = injector_create(dataplane, events),
                              .captures = capture_desk_create(dataplane, events)};
    struct trace_desk traces = {.dataplane = dataplane};
    struct request_table served = service_requests(&service);
    struct request_table of_dataplane = trace_desk_requests(&traces, &served);
    struct request_table of_control = control_requests(running);
    struct message_reader reader = {0};
    struct message request = {0};
    struct error error;
    bool is_any_done = false;

    REQUIRE(service.injector && service.captures);
    while (message_read(&reader, socket, &request, &error) == TRANSFER_DONE) {
        /* That could open any device. The target `params` has its payload. */
        if (!is_named(&request, "configure"))
            is_any_done |= answer(&of_dataplane, &request);
        is_any_done |= answer(&of_control, &request);
        (void)reply_unpack(&request, &unheard_warnings, &error);
        message_clear(&request);
    }
    message_reader_clear(&reader);
    trace_desk_clear(&traces);
    capture_desk_free(service.captures);
    injector_free(service.injector);
    return is_any_done;
}

bool target_run(struct bytes input)
{
    struct running running = {.paths = &paths};
    struct error error;
    int ends[2];

    if (names_system_file(input) || input.length > MAX_STREAM_BYTES)
        return false;
    require_done(running_change(&running, config_copy(first_config, &error), (struct p4_bundle){0},
                                NULL, &error),
                 &error);
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    if (input.length >= strlen(MAGIC) && memcmp(input.data, MAGIC, strlen(MAGIC)) == 0)
        send_bytes(ends[0], input.data, input.length);
    else
        send_parts(ends[0], input);
    REQUIRE(close(ends[0]) == 0);

    bool is_any_done = serve(ends[1], &running);

    REQUIRE(close(ends[1]) == 0);
    running_close(&running);
    return is_any_done;
}
