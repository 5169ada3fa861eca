/* Frames for `swctl host`, which has a flow of its own: ARP, greetings, and what its NIC takes. */
#include <stdlib.h>

#include "test/fuzz/fuzz.h"
#include "test/pipeline/rig/frames.h"
#include "tools/host/flows.h"
#include "tools/host/port.h"
#include "tools/host/report.h"
#include "tools/host/settings.h"

#define OPCODE_GREETING 0xc4 /* and its answer has the next */
#define MAX_FRAMES 32
#define STEP_PS (10 * PS_PER_US)

static struct host_options options;
static struct nic_params params;

/* A null: device, but for these two directions. */
static struct plug plug;
static struct device_driver driver;
static struct packet *arriving;
static struct frame last_greeting;

static unsigned receive(struct device *device, struct packet **packets, unsigned most)
{
    (void)device, (void)most;
    packets[0] = arriving;
    arriving = NULL;
    return packets[0] != NULL;
}

static unsigned transmit(struct device *device, struct packet **packets, unsigned count,
                         bool *refused)
{
    (void)device;
    *refused = false;
    for (unsigned index = 0; index < count; index++) {
        if (packet_data(packets[index])[ROCE_BTH_AT] == OPCODE_GREETING)
            last_greeting.length =
                packet_read(packets[index], last_greeting.bytes, MAX_FRAME_BYTES);
        packet_free(packets[index]);
    }
    return count;
}

/* DPDK starts once in a process, so every host gets the same plug. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*,readability-identifier-naming) */
__typeof__(plug_open) __real_plug_open, __wrap_plug_open;
__typeof__(plug_close) __real_plug_close, __wrap_plug_close;

bool __wrap_plug_open(struct plug *own, const struct device_params *device,
                      uint32_t promised_frames, struct error *error)
{
    (void)device, (void)promised_frames, (void)error;
    *own = plug;
    return true;
}

void __wrap_plug_close(struct plug *own)
{
    (void)own;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*,readability-identifier-naming) */

static void stop(void)
{
    __real_plug_close(&plug);
}

void target_start(void)
{
    static char *words[] = {"host",    "memif:/unused", "--address", "10.0.1.2/24", "--speed", "1G",
                            "--write", "10.0.1.3",      "--size",    "2KB",         NULL};
    struct error error;

    require_done(
        host_options_parse(&options, RTE_DIM(words) - 1, words, &error) &&
            settings_load(&options, &params, &error) &&
            __real_plug_open(&plug, &(struct device_params){.kind = DEVICE_NULL}, 0, &error),
        &error);
    driver = *plug.device->driver;
    driver.receive = receive;
    driver.transmit = transmit;
    plug.device->driver = &driver;
    plug.device->link_up = true;
    REQUIRE(atexit(stop) == 0);
}

static void add_frame(FILE *out, const struct frame *frame)
{
    REQUIRE(fputc(1, out) != EOF && fwrite(frame->bytes, frame->length, 1, out) == 1);
    REQUIRE(fputs(PART_END, out) != EOF && fflush(out) == 0);
}

/* Each greeting that the host sends comes back as an answer, and as a request of another flow. */
void target_sow(void)
{
    struct frame frame = ARP(.operation = ARP_ASKS, .sender_mac = HOST_MAC(3), .sender = "10.0.1.3",
                             .target = "10.0.1.2");
    size_t length;
    char *input;
    FILE *out = open_memstream(&input, &length);

    REQUIRE(out);
    add_frame(out, &frame);
    for (unsigned round = 0; round < MAX_FRAMES / 2 - 1; round++) {
        target_run((struct bytes){(uint8_t *)input, length});
        frame = last_greeting;
        REQUIRE(frame.length);
        store_be32(frame.bytes + IP_AT + IPV4_SOURCE_AT, options.targets[0].address);
        store_be32(frame.bytes + IP_AT + IPV4_DESTINATION_AT, options.address);
        frame.bytes[ROCE_BTH_AT]++;
        add_frame(out, &frame);
        frame.bytes[ROCE_BTH_AT]--;
        frame.bytes[ROCE_BTH_AT + ROCE_QP_AT + 3] ^= 1;
        add_frame(out, &frame);
        seed_write(input, length);
        seed_end();
    }
    REQUIRE(fclose(out) == 0);
    free(input);
}

/* An IP packet gets the host's MAC, and right checksums. */
static struct packet *make_packet(struct bytes content)
{
    uint8_t frame[MAX_PAYLOAD_BYTES] = {0}, *ip = frame + IP_AT;
    uint32_t length = (uint32_t)RTE_MIN(content.length, sizeof(frame));

    memcpy(frame, content.data, length);
    if (load_be16(frame + ETHERNET_TYPE_AT) == TYPE_IPV4) {
        uint32_t ip_bytes = load_be16(ip + IPV4_LENGTH_AT);

        memcpy(frame, &options.mac, MAC_BYTES);
        store_be16(ip + 10, 0);
        store_be16(ip + 10, ipv4_header_checksum(ip));
        if (IP_AT + ip_bytes <= length && IP_AT + ip_bytes >= ROCE_BODY_AT + ROCE_ICRC_BYTES)
            roce_seal(ip, ip_bytes, ROCE_BTH_AT - IP_AT);
    }
    return length ? packet_from_frame(plug.device->mempool, frame, length) : NULL;
}

static void run_round(struct host *host, uint64_t wait_ps)
{
    port_set_time(host, host->real_ps + wait_ps);
    port_receive(host);
    flows_tend(host);
    port_transmit(host);
}

bool target_run(struct bytes input)
{
    struct host host = {.options = &options, .params = params, .random = random_make(1, 1)};
    struct error error;
    struct bytes part;

    require_done(port_open(&host, &error) && flows_create(&host, &error), &error);
    for (unsigned count = 0; count < MAX_FRAMES && take_part(&input, &part); count++) {
        uint64_t steps = take_byte(&part);

        arriving = make_packet(part);
        run_round(&host, steps * steps * STEP_PS);
    }
    run_round(&host, STEP_PS);
    for (unsigned index = 0; index < host.served_count; index++)
        flow_leave_nic(&host.served[index]);
    require_done(host_report_print(&host, ENDED_DONE, nowhere(), &error), &error);

    bool has_both = host.own[0].has_run && host.served_count;

    port_close(&host);
    flows_free(&host);
    return has_both;
}
