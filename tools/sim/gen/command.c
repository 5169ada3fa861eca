#include "tools/sim/gen/command.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "control/config/text.h"
#include "control/config/units.h"
#include "pipeline/base/wire.h"
#include "pipeline/params.h"
#include "tools/sim/capture/writer.h"
#include "tools/sim/gen/builder.h"
#include "tools/sim/interrupt.h"
#include "tools/sim/whole_file.h"
#include "tools/sim/words.h"

#define FIELD_24_MASK 0xffffff
#define PACKETS_PER_CHECK 1024

enum number {
    COUNT,
    DURATION,
    RATE,
    GAP,
    START,
    FLOWS,
    MESSAGE,
    NUMBER_COUNT
};
enum {
    OPTION_WORD = 1,
    OPTION_OUT = 256,
    OPTION_HEADERS_ONLY,
    FIRST_NUMBER
};

static const struct option_range ranges[NUMBER_COUNT] = {
    [COUNT] = {"count", integer_parse, 1, UINT32_MAX, "1 to 4294967295 packets"},
    [DURATION] = {"duration", duration_parse, 1, MAX_DURATION_PS,
                  "a time such as 10ms, up to 10 days"},
    [RATE] = {"rate", rate_parse, MIN_SPEED_BPS, MAX_SPEED_BPS, "a rate from 1K to 12800G"},
    [GAP] = {"gap", duration_parse, 1, MAX_DURATION_PS, "a time such as 50us, up to 10 days"},
    [START] = {"start", duration_parse, 0, MAX_DURATION_PS, "a time such as 1ms, up to 10 days"},
    [FLOWS] = {"flows", integer_parse, 1, 16384, "1 to 16384"},
    [MESSAGE] = {"message", size_parse, 1, UINT32_C(1) << 31, "a size such as 64KiB, up to 2GiB"},
};

struct generator {
    char *words;
    const char *out_path;
    bool headers_only;
    bool wants_help;
    uint64_t numbers[NUMBER_COUNT]; /* 0 if not given */
    struct description first;
    struct description next;
    struct built built;
};

static void print_help(void)
{
    fputs("Usage: swctl gen PACKET --out FILE [OPTION]...\n"
          "\n"
          "Writes a capture for `swctl replay`. The same words give the same bytes.\n"
          "\n" DESCRIPTION_HELP "\n"
          "  --out FILE       Write this nanosecond pcap; - is standard output\n"
          "  --count N        So many packets; by default one, or one message of each flow\n"
          "  --duration TIME  Or all that start within this time\n"
          "  --rate RATE      Back to back at this line rate; by default 100G\n"
          "  --gap TIME       Or this far apart. Pauses are by default half their length apart\n"
          "  --start TIME     The first timestamp; by default 0\n"
          "  --flows N        Take turns among N source ports and queue pairs\n"
          "  --message SIZE   Cut RDMA writes of this size into First, Middle and Last packets\n"
          "  --headers-only   Leave the payloads out of the file\n"
          "  -h, --help       Show this help\n"
          "\n"
          "Examples:\n"
          "  swctl gen roce dst=10.0.2.2 size=4096 --rate 400G --duration 1ms --out roce.pcap\n"
          "  swctl gen infiniband dlid=4 sl=1 size=2048 --message 1MiB --out ib.pcap\n"
          "  swctl gen pfc priority=3,4 --duration 300ms --out storm.pcap\n",
          stdout);
}

static bool take_option(struct generator *generator, int option, const char *value,
                        struct error *error)
{
    if (option >= FIRST_NUMBER)
        return option_read(&ranges[option - FIRST_NUMBER], value,
                           &generator->numbers[option - FIRST_NUMBER], error);
    if (option == OPTION_WORD)
        return words_append(&generator->words, value, error);
    if (option == OPTION_OUT)
        generator->out_path = value;
    else if (option == OPTION_HEADERS_ONLY)
        generator->headers_only = true;
    else if (option == 'h')
        generator->wants_help = true;
    else
        return option_refuse(option, value, error);
    return true;
}

static bool read_arguments(struct generator *generator, int argc, char **argv, struct error *error)
{
    struct option options[NUMBER_COUNT + 4] = {
        [NUMBER_COUNT] = {"out", required_argument, NULL, OPTION_OUT},
        {"headers-only", no_argument, NULL, OPTION_HEADERS_ONLY},
        {"help", no_argument, NULL, 'h'},
    };

    for (int number = 0; number < NUMBER_COUNT; number++)
        options[number] =
            (struct option){ranges[number].name, required_argument, NULL, FIRST_NUMBER + number};
    for (int at = optind, option; (option = getopt_long(argc, argv, "-:h", options, NULL)) != -1;
         at = optind)
        if (!take_option(generator, option, optarg ? optarg : argv[at], error))
            return false;
    return true;
}

static bool has_transport(const struct description *description)
{
    return description->kind == PACKET_ROCE || description->kind == PACKET_INFINIBAND;
}

static bool check(struct generator *generator, struct error *error)
{
    static const struct mac router = {{0x02, 0, 0, 0, 0, 0x01}};
    const struct description *first = &generator->first;
    const uint64_t *numbers = generator->numbers;

    if (!generator->words)
        return REFUSE(error, "the packet is missing");
    if (!description_parse(&generator->first, generator->words, &router, error))
        return false;
    if (!generator->out_path || !generator->out_path[0])
        return REFUSE(error, "--out FILE is missing");
    if (strcmp(generator->out_path, "-") == 0 && isatty(STDOUT_FILENO))
        return REFUSE(error, "standard output is a terminal, and a capture is not text");
    if (numbers[COUNT] && numbers[DURATION])
        return REFUSE(error, "give --count or --duration, not both");
    if (numbers[MESSAGE] && !(has_transport(first) && first->opcode == OPCODE_AUTO &&
                              first->payload_bytes && first->payload_bytes % 4 == 0))
        return REFUSE(error, "--message needs roce or infiniband with no opcode, and a size that "
                             "is a multiple of 4");
    if (numbers[FLOWS] > 1 && !has_transport(first) && first->kind != PACKET_UDP &&
        first->kind != PACKET_TCP)
        return REFUSE(error, "--flows needs udp, tcp, roce or infiniband");
    return true;
}

static uint64_t packets_per_message(const struct generator *generator)
{
    uint64_t bytes = generator->numbers[MESSAGE], each = generator->first.payload_bytes;

    return bytes ? (bytes + each - 1) / each : 1;
}

/* Makes packet `index` of a flow. */
static void build(struct generator *generator, uint64_t flow, uint64_t index)
{
    const struct description *first = &generator->first;
    struct description *next = &generator->next;
    uint64_t message_bytes = generator->numbers[MESSAGE], count = packets_per_message(generator);

    next->source_port = (first->source_port + flow) & UINT16_MAX;
    next->queue_pair = (first->queue_pair + flow) & FIELD_24_MASK;
    next->psn = (first->psn + index) & FIELD_24_MASK;
    if (message_bytes) {
        bool starts = index % count == 0, ends = index % count == count - 1;

        next->opcode = starts ? (ends ? OPCODE_WRITE_ONLY : OPCODE_WRITE_FIRST)
                              : (ends ? OPCODE_WRITE_LAST : OPCODE_WRITE_MIDDLE);
        next->payload_bytes =
            ends ? message_bytes - (count - 1) * first->payload_bytes : first->payload_bytes;
    }
    description_build(next, (uint32_t)(message_bytes ? message_bytes : next->payload_bytes),
                      &generator->built);
}

static uint64_t gap_ps_after(const struct generator *generator, struct wire *wire)
{
    const struct description *first = &generator->first;
    uint32_t bytes = generator->built.bytes;
    uint64_t gap_ps =
        wire_send_ps(wire, first->kind == PACKET_INFINIBAND ? bytes : ethernet_wire_bytes(bytes));

    if (generator->numbers[GAP])
        return generator->numbers[GAP];
    if ((first->kind == PACKET_PFC || first->kind == PACKET_PAUSE) && first->quanta > 2)
        return wire_time_ps(wire, (uint32_t)first->quanta * PAUSE_QUANTUM_BYTES / 2);
    return gap_ps;
}

static bool write_packets(struct generator *generator, struct capture_writer *writer,
                          struct error *error)
{
    const uint64_t *numbers = generator->numbers;
    const struct built *built = &generator->built;
    struct wire wire = wire_make(numbers[RATE] ? numbers[RATE] : UINT64_C(100000000000));
    uint64_t flows = numbers[FLOWS] ? numbers[FLOWS] : 1;
    uint64_t count = numbers[COUNT] ? numbers[COUNT] : flows * packets_per_message(generator);
    unsigned __int128 elapsed_ps = 0;

    generator->next = generator->first;
    for (uint64_t index = 0; numbers[DURATION] ? elapsed_ps < numbers[DURATION] : index < count;
         index++) {
        build(generator, index % flows, index / flows);

        struct capture_frame frame = {
            .time_ns = (uint64_t)((numbers[START] + elapsed_ps) / PS_PER_NS),
            .data = built->frame,
            .stored_bytes = generator->headers_only ? built->header_bytes : built->bytes,
            .frame_bytes = built->bytes,
        };

        if (!capture_writer_add(writer, &frame, error) ||
            (index % PACKETS_PER_CHECK == 0 && !interrupt_check(error)))
            return false;
        elapsed_ps += gap_ps_after(generator, &wire);
    }
    return capture_writer_flush(writer, error);
}

static bool write_capture(struct generator *generator, int descriptor, const char *name,
                          struct error *error)
{
    struct capture_writer *writer = capture_writer_create(
        name, generator->first.kind == PACKET_INFINIBAND ? CAPTURE_INFINIBAND : CAPTURE_ETHERNET,
        error);

    if (writer)
        capture_writer_use(writer, descriptor);

    bool written = writer && write_packets(generator, writer, error);

    capture_writer_free(writer);
    return written;
}

static bool write_out(struct generator *generator, struct error *error)
{
    const char *path = generator->out_path;
    struct whole_file draft;

    if (strcmp(path, "-") == 0)
        return write_capture(generator, STDOUT_FILENO, "to standard output", error);
    return whole_file_open(&draft, path, error) &&
           whole_file_close(&draft, write_capture(generator, fileno(draft.file), path, error),
                            error);
}

bool gen_command(int argc, char **argv, struct error *error)
{
    struct generator *generator = calloc(1, sizeof(*generator));

    if (!generator)
        return FAIL_NO_MEMORY(error);

    bool done = read_arguments(generator, argc, argv, error) &&
                (generator->wants_help || check(generator, error));

    if (!done)
        error_append(error, "; see 'swctl gen --help'");
    else if (generator->wants_help)
        print_help();
    else
        done = interrupt_catch(error) && write_out(generator, error);
    free(generator->words);
    free(generator);
    return done;
}
