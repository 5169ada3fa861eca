#include "tools/swctl/command.h"

#include <string.h>

const struct option_spec option_specs[OPTION_COUNT] = {
    [OPTION_JSON] = {"--json", NULL, "  --json         print JSON\n"},
    [OPTION_ALL] = {"--all", NULL, "  --all          also print idle rows and columns\n"},
    [OPTION_PCAPNG] =
        {"--pcapng", "FILE",
         "  --pcapng FILE  with drops: also write the latest dropped frames to FILE\n"},
    [OPTION_FILE] =
        {"--file", "FILE",
         "  --file FILE    in place of ENTRY or KEY: one on each line; - is standard input\n"},
    [OPTION_CLEAR] = {"--clear", NULL, "  --clear        with load: keep no entries\n"},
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
        "exit status 0. `swctl help config` lists every section and key.\n",
        "  swctl check leaf.ini\n"
        "  swctl check leaf.ini --json | jq .buffer.headroom_bytes\n",
        .options = TAKES(JSON),
        .min_words = 1,
        .max_words = 1,
        .run = run_check,
    },
    {
        "replay",
        "CONF ...",
        "Run captures through a switch in virtual time",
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
        "Stop the switch",
        "Stops both processes, even if one is already dead.\n",
        "  swctl down\n",
        .options = TAKES(SOCKET),
        .run = run_down,
    },
    {
        "status",
        "",
        "Say whether the switch is healthy",
        "The exit status is 0 if both processes answer, and 3 if not.\n",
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
        "watermarks",
        "Lower every peak to the present occupancy",
        "The peaks are those of `swctl show buffer` and `swctl show queues`.\n",
        "  swctl clear watermarks\n",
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
