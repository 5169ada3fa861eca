#include "tools/swctl/command.h"

#include <string.h>

#include "control/import/import.h"

const struct option_spec option_specs[OPTION_COUNT] = {
    [OPTION_JSON] = {"--json", NULL, "  --json         print JSON\n"},
    [OPTION_ALL] = {"--all", NULL,
                    "  --all          also print what is idle, older or like the rest\n"},
    [OPTION_PCAPNG] = {"--pcapng", "FILE",
                       "  --pcapng FILE  write the frames to FILE, for Wireshark\n"},
    [OPTION_FILE] =
        {"--file", "FILE",
         "  --file FILE    in place of ENTRY or KEY: one on each line; - is standard input\n"},
    [OPTION_CLEAR] = {"--clear", NULL, "  --clear        with load: keep no entries\n"},
    [OPTION_SPEED] = {"--speed", "RATE", "  --speed RATE   the port's speed; by default 100G\n"},
    [OPTION_CABLE] = {"--cable", "LENGTH", "  --cable LENGTH\n                 by default 5m\n"},
    [OPTION_MTU] = {"--mtu", "BYTES", "  --mtu BYTES    by default 9216\n"},
    [OPTION_LANES] = {"--lanes", "N", "  --lanes N      by default the fewest for the speed\n"},
    [OPTION_PROFILE] = {"--profile", "CHIP",
                        "  --profile CHIP\n                 by default spectrum4\n"},
    [OPTION_CELL] = {"--cell", "BYTES", "  --cell BYTES   by default the profile's\n"},
    [OPTION_FOLLOW] =
        {"--follow", NULL,
         "  --follow       print events as they come; with --all or --since, earlier ones first\n"},
    [OPTION_GROUP] = {"--group", "LIST",
                      "  --group LIST   l1, l2, l3, buffer, acl, infiniband, p4 or host\n"},
    [OPTION_REASON] = {"--reason", "LIST",
                       "  --reason LIST  by name or ID, as in `swctl help drops`\n"},
    [OPTION_SEVERITY] =
        {"--severity", "LEVEL",
         "  --severity LEVEL\n                 at least notice, warning or error\n"},
    [OPTION_PORT] = {"--port", "PORTS",
                     "  --port PORTS   on the way in or out, as in swp1-4,swp7\n"},
    [OPTION_FILTER] =
        {"--filter", "TEXT",
         "  --filter TEXT  a pcap filter, as in 'udp port 4791'; in InfiniBand, 'dlid 9'\n"},
    [OPTION_SINCE] = {"--since", "TIME", "  --since TIME   no older than this, as in 30s\n"},
    [OPTION_DIRECTION] = {"--direction", "WAY",
                          "  --direction WAY\n                 in, out or both (the default)\n"},
    [OPTION_SNAP] = {"--snap", "BYTES", "  --snap BYTES   keep only so much of each frame\n"},
    [OPTION_DURATION] = {"--duration", "TIME",
                         "  --duration TIME\n                 stop after so long\n"},
    [OPTION_INTERVAL] = {"--interval", "TIME",
                         "  --interval TIME\n                 between updates\n"},
    [OPTION_SORT] = {"--sort", "COLUMN", "  --sort COLUMN  order the rows by this column\n"},
    [OPTION_LIMIT] = {"--count", "N", "  --count N      no more than N\n"},
    [OPTION_OUT] = {"--out", "FILE",
                    "  --out FILE     write to FILE, and not to standard output\n"},
    [OPTION_STRICT] = {"--strict", NULL,
                       "  --strict       end with status 1 if anything is unsupported\n"},
    [OPTION_SOCKET] = {"--socket", "PATH", SOCKET_OPTION_HELP},
    [OPTION_HELP] = {"--help", NULL, "  -h, --help     print this help\n"},
    [OPTION_VERSION] = {"--version", NULL, "  --version      print Sluice's version\n"},
};

static const struct command commands[] = {
    {
        "check",
        "CONF",
        "Validate a configuration, and show how it divides the buffer",
        "Nothing is started, and no device is opened. Warnings go to standard error and leave the\n"
        "exit status 0. `swctl help config` lists every section and key. Of a fabric's file, it\n"
        "opens every variant and result, and says what each describes.\n",
        "  swctl check leaf.ini\n"
        "  swctl check leaf.ini --json | jq .buffer.headroom_bytes\n",
        .options = TAKES(JSON),
        .min_words = 1,
        .max_words = 1,
        .run = run_check,
    },
    {
        "headroom",
        "[CONF]",
        "Show each term of the headroom that a lossless port needs",
        "For the ports of CONF, or with neither CONF nor flags for the running switch. Flags "
        "alone\n"
        "describe one port; beside CONF, they change all of its ports.\n",
        "  swctl headroom --speed 400G --cable 300m --mtu 9100\n"
        "  swctl headroom leaf.ini --json | jq '.headroom[].total_bytes'\n",
        .options = TAKES(JSON) | TAKES(SPEED) | TAKES(CABLE) | TAKES(MTU) | TAKES(LANES) |
                   TAKES(PROFILE) | TAKES(CELL) | TAKES(SOCKET),
        .max_words = 1,
        .run = run_headroom,
    },
    {
        "import",
        "FORMAT FILE...",
        "Make a configuration from another system's files",
        "A report of what was applied, ignored and unsupported goes to standard error; --all "
        "lists\n"
        "every part. With --json, one document holds both. A FILE of - is standard input.\n",
        "  swctl import sonic config_db.json --out leaf.ini\n"
        "  swctl import nvue commands.txt --json | jq .unsupported\n",
        print_import_formats,
        .options = TAKES(JSON) | TAKES(ALL) | TAKES(OUT) | TAKES(STRICT),
        .min_words = 2,
        .max_words = 1 + IMPORT_MAX_FILES,
        .run = run_import,
    },
    {
        "replay",
        "CONF ...",
        "Run captures through a switch in virtual time",
        .delegated = true,
        .run = run_simulator,
    },
    {
        "fabric",
        "VERB ...",
        "Run many switches and hosts in virtual time",
        .delegated = true,
        .run = run_simulator,
    },
    {
        "ib",
        "exec -- COMMAND...",
        "Run opensm or a diagnostic tool on a served fabric",
        .delegated = true,
        .run = run_simulator,
    },
    {
        "gen",
        "PACKET ...",
        "Write a capture of RoCE, InfiniBand, pauses or other packets",
        .delegated = true,
        .run = run_simulator,
    },
    {
        "trace",
        "PORT ...",
        "Follow one packet, real or described, through every stage",
        .delegated = true,
        .run = run_simulator,
    },
    {
        "send",
        "DEVICE ...",
        "Send or receive InfiniBand packets, as a host on a live link",
        .delegated = true,
        .run = run_send,
    },
    {
        "host",
        "DEVICE ...",
        "Be a RoCE host on a live link, which reacts to congestion",
        .delegated = true,
        .run = run_host,
    },
    {
        "doctor",
        "[CONF]",
        "Check that this machine is fit for a live switch",
        "Looks at hugepages, drivers, IOMMU groups, CPUs and permissions, and prints the commands\n"
        "that would mend each. It changes nothing. Run it as the user who will start the switch.\n"
        "The exit status is 1 if something would keep CONF from starting, and 0 for mere advice.\n",
        "  swctl doctor\n"
        "  sudo swctl doctor leaf.ini\n",
        .options = TAKES(JSON) | TAKES(SOCKET),
        .max_words = 1,
        .run = run_doctor,
    },
    {
        "up",
        "CONF",
        "Start a live switch in the background",
        "Starts the dataplane and the control process, and returns once packets flow. Every port\n"
        "needs a device, and most kinds of device need root.\n",
        "  swctl up leaf.ini\n"
        "  swctl --socket /run/spine.sock up spine.ini\n",
        .options = TAKES(SOCKET),
        .min_words = 1,
        .max_words = 1,
        .run = run_up,
    },
    {
        "down",
        "",
        "Stop the switch, or a served fabric",
        "Stops both processes, even if one is already dead.\n",
        "  swctl down\n",
        .options = TAKES(SOCKET),
        .run = run_down,
    },
    {
        "status",
        "",
        "Say whether the switch is healthy",
        "The exit status is 0 if both processes answer, or a served fabric does, and 3 if not.\n",
        "  swctl status\n"
        "  swctl status --json | jq .dataplane_pid\n",
        .options = TAKES(JSON) | TAKES(SOCKET),
        .run = run_status,
    },
    {
        "show",
        "WHAT",
        "Print the switch's counters, tables or configuration",
        "Tables leave out what is idle; JSON has everything, in exact numbers.\n",
        "  swctl show queues\n"
        "  swctl show ports --json | jq .ports.swp1.tx_packets\n"
        "  swctl show drops --pcapng drops.pcapng\n"
        "  swctl show config > saved.ini\n",
        print_views,
        .options = TAKES(JSON) | TAKES(ALL) | TAKES(PCAPNG) | TAKES(SOCKET),
        .min_words = 1,
        .max_words = 1,
        .run = run_show,
    },
    {
        "top",
        "",
        "Watch rates, queues, latency, pauses and drops",
        "Figures are those of the last interval, 1s by default. COLUMN is name, rx, tx, drops,\n"
        "marks, depth, latency or pause; the keys n r t d m e l p choose it too, and q quits.\n"
        "With --count, or when the output is not a terminal, frames are printed as plain text.\n",
        "  swctl top\n"
        "  swctl top --sort drops --interval 500ms\n"
        "  swctl top --count 60 > minute.txt\n",
        .options = TAKES(INTERVAL) | TAKES(SORT) | TAKES(LIMIT) | TAKES(SOCKET),
        .run = run_top,
    },
    {
        "wjh",
        "[VIEW] [DIR]",
        "Explain what just happened: drops, thresholds, links",
        "DIR is the output of a replay, to be read in place of the running switch. In a storm\n"
        "only some drops are recorded, and the rest are counted.\n"
        "\nVIEW:\n"
        "  raw        The latest events; the default\n"
        "  aggregate  Counts by reason and flow\n"
        "  l1         Each port's link\n",
        "  swctl wjh\n"
        "  swctl wjh aggregate --group buffer --port swp3\n"
        "  swctl wjh --follow --severity warning --filter 'udp port 4791'\n"
        "  swctl wjh --reason tail_drop --since 60s --pcapng drops.pcapng\n"
        "  swctl wjh aggregate results\n",
        .options = TAKES(JSON) | TAKES(ALL) | TAKES(PCAPNG) | TAKES(FOLLOW) | TAKES(GROUP) |
                   TAKES(REASON) | TAKES(SEVERITY) | TAKES(PORT) | TAKES(FILTER) | TAKES(SINCE) |
                   TAKES(LIMIT) | TAKES(SOCKET),
        .max_words = 2,
        .run = run_wjh,
    },
    {
        "capture",
        "PORTS [FILTER...]",
        "Capture live traffic for Wireshark",
        "PORTS is a list such as swp1-4,swp7, or all. Writes pcapng, to standard output unless\n"
        "--pcapng names a file, until it is interrupted. The switch never waits for a capture:\n"
        "frames that it has no room for are counted as missed.\n",
        "  swctl capture swp1 udp port 4791 --count 100 --pcapng roce.pcapng\n"
        "  swctl capture all ether proto 0x8808 | wireshark -k -i -\n"
        "  swctl capture ib1 dlid 9 --direction in --duration 10s | tshark -r -\n",
        .options = TAKES(PCAPNG) | TAKES(FILTER) | TAKES(DIRECTION) | TAKES(SNAP) |
                   TAKES(DURATION) | TAKES(LIMIT) | TAKES(SOCKET),
        .min_words = 1,
        .max_words = ANY_NUMBER,
        .run = run_capture,
    },
    {
        "inject",
        "[FAULT]",
        "Make a pause storm, a link flap or bit errors",
        "With no FAULT, lists those that are injected. `inject clear` ends them all, and\n"
        "`inject clear ID` or `inject clear PORTS` ends some. Faults last through changes of the\n"
        "configuration, and are no part of it.\n",
        "  swctl inject pause-storm swp3 priority=3 for=2s\n"
        "  swctl inject link-flap swp1-2 for=100ms every=1s count=10\n"
        "  swctl inject bit-errors swp1 rate=1e-6\n"
        "  swctl inject clear\n",
        print_faults,
        .options = TAKES(JSON) | TAKES(SOCKET),
        .max_words = ANY_NUMBER,
        .run = run_inject,
    },
    {
        "set",
        "SECTION KEY=VALUE...",
        "Change or add a section of the running switch",
        "SECTION is the words between a section's brackets. The change is made wholly or not at\n"
        "all, and no configuration file of yours is changed.\n",
        "  swctl set queue 3 ecn_min=100KB ecn_max=1MB\n"
        "  swctl set port swp1-4 speed=25G\n"
        "  swctl set route 10.9.0.0/16 via=10.0.3.2,10.0.4.2 balance=adaptive\n",
        .options = TAKES(SOCKET),
        .min_words = 1,
        .max_words = ANY_NUMBER,
        .run = run_set,
    },
    {
        "unset",
        "SECTION [KEY...]",
        "Return keys to their defaults, or remove a section",
        "Without keys, the whole section goes. The change is made wholly or not at all.\n",
        "  swctl unset queue 3 ecn_min ecn_max\n"
        "  swctl unset route 10.9.0.0/16\n",
        .options = TAKES(SOCKET),
        .min_words = 1,
        .max_words = ANY_NUMBER,
        .run = run_unset,
    },
    {
        "apply",
        "CONF",
        "Replace the running configuration",
        "The change is made wholly or not at all. Counters, queued packets and what the switch "
        "has\n"
        "learned are kept.\n",
        "  swctl apply leaf.ini\n",
        .options = TAKES(SOCKET),
        .min_words = 1,
        .max_words = 1,
        .run = run_apply,
    },
    {
        "diff",
        "[CONF]",
        "Compare the running configuration with a file",
        "CONF is by default the file that the switch was started from. Only meaning counts, not\n"
        "spelling, order or comments. Lines with - are running, and lines with + are what\n"
        "`swctl apply` would put in their place. The exit status is 1 if there are any.\n",
        "  swctl diff\n"
        "  swctl diff next.ini --json | jq '.differences[].section'\n",
        .options = TAKES(JSON) | TAKES(SOCKET),
        .max_words = 1,
        .run = run_diff,
    },
    {
        "save",
        "[FILE]",
        "Write the running configuration to a file",
        "FILE is by default the file that the switch was started from. It is replaced wholly or\n"
        "not at all, by what `swctl show config` prints, so its comments are lost. A file that\n"
        "means the same already is left alone.\n",
        "  swctl save\n"
        "  swctl save tuned.ini\n",
        .options = TAKES(SOCKET),
        .max_words = 1,
        .run = run_save,
    },
    {
        "clear",
        "WHAT",
        "Start watermarks, telemetry or events afresh",
        "Counters are never cleared.\n"
        "\nWHAT:\n"
        "  watermarks  Lowers the peaks of `show buffer` and `show queues` to the present depth\n"
        "  telemetry   Empties the histograms and flows\n"
        "  events      Empties what `swctl wjh` lists\n"
        "  all         Does all three\n",
        "  swctl clear watermarks\n"
        "  swctl clear all\n",
        .options = TAKES(SOCKET),
        .min_words = 1,
        .max_words = 1,
        .run = run_clear,
    },
    {
        "probe",
        "pfc PORT [PORT]",
        "Test whether pause frames pass over a looped cable",
        "Sends ordinary frames, and then PFC and PAUSE frames, each way between two ports that a\n"
        "cable joins, or through one port's loopback plug. The ports must have `enabled = off`, "
        "so\n"
        "no traffic is disturbed. The exit status is 0 if all pass, and 1 if they are swallowed "
        "or\n"
        "there is no cable. The switch keeps the result for as long as it has the devices open.\n",
        "  swctl set port swp1-2 enabled=off\n"
        "  swctl probe pfc swp1 swp2\n",
        .options = TAKES(JSON) | TAKES(SOCKET),
        .min_words = 2,
        .max_words = 3,
        .run = run_probe,
    },
    {
        "p4",
        "[VERB ...]",
        "Load a P4 program, and manage its tables and registers",
        "A change is made wholly or not at all, and loses no packet. Entries and a meter's rates "
        "are\n"
        "part of the running configuration; what registers and counters hold is not. CELLS is an\n"
        "index, a range such as 0-15, '*', or for a direct counter or meter `match KEY`.\n",
        "  swctl p4 load labels.spec\n"
        "  swctl p4 add labels match 100 action swap value 200 port 1\n"
        "  swctl p4 add routes --file routes.txt\n"
        "  swctl p4 delete routes 10.9.0.0/16\n"
        "  swctl p4 read seen 0-3 --json | jq '.cells[].packets'\n"
        "  swctl p4 write police 0 cir 100M cbs 3000\n",
        print_p4_verbs,
        .options = TAKES(JSON) | TAKES(FILE) | TAKES(CLEAR) | TAKES(SOCKET),
        .max_words = ANY_NUMBER,
        .run = run_p4,
    },
    {
        "help",
        "[COMMAND|TOPIC]",
        "Explain a command, `config` keys or `drops` reasons",
        "With no argument, lists the commands.\n",
        "  swctl help show\n"
        "  swctl help config | less\n",
        print_topics,
        .max_words = 1,
        .run = run_help,
    },
};

const struct command *command_at(size_t index)
{
    return index < sizeof(commands) / sizeof(*commands) ? &commands[index] : NULL;
}

const struct command *command_find(const char *name)
{
    const struct command *command;

    for (size_t index = 0; (command = command_at(index)); index++)
        if (strcmp(command->name, name) == 0)
            break;
    return command;
}
