/* A site's files in each of their forms, and each way in which they can contradict themselves. */
#include <stdlib.h>
#include <unistd.h>

#include "control/fabric/site/inventory.h"
#include "test/support/unit.h"

/* A switch on lines 1 to 3, and its adapters on lines 4 to 7. */
#define SWITCH "Switch 8 \"S-00000000000000a0\" # \"sw\" base port 0 lid 1 lmc 0\n"
#define TO_A "[3] \"H-00000000000000b0\"[1](b1) # \"a\" lid 2 4xNDR\n"
#define TO_B "[7] \"H-00000000000000c0\"[2](c2) # \"b\" lid 4 2xHDR\n"
#define A "Ca 1 \"H-00000000000000b0\" # \"a\"\n"
#define FROM_A "[1](b1) \"S-00000000000000a0\"[3] # lid 2 lmc 0 \"sw\" lid 1 4xNDR\n"
#define B "Ca 2 \"H-00000000000000c0\" # \"b\"\n"
#define FROM_B "[2](c2) \"S-00000000000000a0\"[7] # lid 4 lmc 1 \"sw\" lid 1 2xHDR\n"
#define SOUND SWITCH TO_A TO_B A FROM_A B FROM_B
#define BARE                                                                                   \
    "Switch 8 \"sw\"\n[3] \"a\"[1]\n[7] \"b\" [2] w=2 e=4\nHca 1 \"a\"\n[1] \"sw\"[3]\nHca 2 " \
    "\"b\"\n[2] \"sw\"[7]\n"
#define TABLE "Unicast lids [0-5] of switch Lid 1 guid 0x00000000000000a0 ('sw'):\n"

static struct inventory *site;
static struct error error;
static char warning[ERROR_MESSAGE_BYTES];

__attribute__((destructor)) static void forget(void)
{
    inventory_free(site);
    site = NULL;
}

static void keep_warning(void *context, const char *message)
{
    (void)context;
    snprintf(warning, sizeof(warning), "%s", message);
}

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");

    REQUIRE(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

/* The files are named t and d. */
static const char *load(const char *topology, const char *tables)
{
    char folder[] = "/tmp/sluice-site-XXXXXX";
    char *home = getcwd(NULL, 0);

    forget();
    warning[0] = '\0';
    REQUIRE(home && mkdtemp(folder) && chdir(folder) == 0);
    write_file("t", topology);
    write_file("d", tables ? tables : "");
    site = inventory_load("t", tables ? "d" : NULL, &(struct warning_sink){keep_warning, NULL},
                          &error);
    REQUIRE(unlink("t") == 0 && unlink("d") == 0 && chdir(home) == 0 && rmdir(folder) == 0);
    free(home);
    return site ? "accepted" : error.message;
}

/* Each member as "name:port/LID+count@Gbit/s". */
static const char *summary(const char *topology, const char *tables)
{
    static char text[1024];
    char *at = text;

    if (strcmp(load(topology, tables), "accepted") != 0)
        return error.message;
    for (const struct site_member *member = site->members;
         member < site->members + site->member_count; member++) {
        const struct site_port *port = site_port_at(site, member->end);

        at += sprintf(at, "%s:%u/%u+%u@%u ", member->name, SITE_END_PORT(member->end),
                      (unsigned)port->lid.value, (unsigned)port->lid_count.value ?: 1,
                      (unsigned)(site_port_bps(port, 0) / 1000000000));
    }
    return text;
}

TEST(every_form_of_a_topology_is_read)
{
    CHECK_TEXT(summary(SOUND, NULL), "a:1/2+1@400 b:2/4+2@100 sw:0/1+1@0 ");
    CHECK_TEXT(summary(BARE, NULL), "a:1/0+1@0 b:2/0+1@200 sw:0/0+1@0 ");
    CHECK_TEXT(summary("CA  2  1 0xb1 4x FDR10 - SW 1 3 0xa0 ( 'a' - 'sw' )\r\n"
                       "SW  1  4 0xa0 4x ???                 'sw'\r\n"
                       "SW  1  7 0xa0 12x QDR - CA 4 2 0xc2 ( 'sw' - 'it's b' )\r\n",
                       NULL),
               "a:1/2+1@40 it-s-b:2/4+1@96 sw:0/1+1@0 ");
    CHECK_TEXT(
        summary("ibwarn: [7] timeout\nChassis 1 (guid 0xa0)\n# Line Nodes\nvendid=0x2c9\n"
                "sysimgguid=0xa0\t\t# Chassis 1\nswitchguid=0xa0(a0)\t# Line 1 Chip 1\n"
                "Switch 8 \"S-00000000000000a0\" # \"#1 \"x\"\" enhanced port 0 lid 1 lmc 0\n"
                "[3][ext 9] \"H-00000000000000b0\"[1](b1) # \"mapped\" lid 2 4xXDR s=4 w=2 v=4\n"
                "[4] \"R-00000000000000d0\"[1](d1) # \"r\" lid 9 4x???\n"
                "Non-Chassis Nodes\n" A
                "[1](b1) \"S-00000000000000a0\"[3][ext 9] # lid 2 lmc 0 \"#1 \"x\"\" lid 1 4xXDR\n"
                "Rt 1 \"R-00000000000000d0\" # \"r\"\n[1](d1) \"S-00000000000000a0\"[4]\n",
                NULL),
        "mapped:1/2+1@800 n1-x:0/1+1@0 r:1/9+1@0 ");
    REQUIRE(site);
    CHECK(site->host_count == 1 && site->switch_count == 1);
    CHECK_TEXT(site_node_at(site, site->members[0].end)->description, "a");
}

#define TO_SWITCH "' - 'MF0;s:X/L1/U1' )\n"
#define ROW(lid, port, guid, name) \
    "CA " #lid " " #port " " #guid " 4x EDR - SW 1 " #lid " 0xa0 ( '" name TO_SWITCH

TEST(names_are_short_and_never_alike)
{
    CHECK_TEXT(
        summary(
            ROW(2, 1, 0x2, "n10 mlx5_0") ROW(3, 1, 0x3, "n9 mlx5_0") ROW(4, 1, 0x4, "x")
                ROW(5, 2, 0x5, "x") ROW(6, 1, 0x6, "y") ROW(7, 1, 0x7, "y") ROW(
                    8, 1, 0x8,
                    "z is a name of far too many letters") "SW 9 1 0xa1 4x EDR - SW 1 9 0xa0 ( "
                                                           "'MF0;s:X/S1/U1' - 'MF0;s:X/L1/U1' )\n",
            NULL),
        "n9-mlx5_0:1/3+1@100 n10-mlx5_0:1/2+1@100 x-p1:1/4+1@100 x-p2:2/5+1@100 "
        "H-0000000000000006:1/6+1@100 H-0000000000000007:1/7+1@100 "
        "H-0000000000000008:1/8+1@100 s-L1-U1:0/1+1@0 s-S1-U1:0/9+1@0 ");
    REQUIRE(site);

    char *numbers = inventory_number_hosts(site, "y, n9-10, x-p2, 0x000008, 2", &error);

    CHECK_TEXT(numbers ? numbers : error.message, "4,5,0,1,3,6,2");
    free(numbers);
    CHECK(!inventory_number_hosts(site, "n9-11", &error));
    CHECK_TEXT(error.message, "n9-11: the fabric has no machine n11");
}

TEST(a_topology_that_contradicts_itself_is_refused_with_both_lines)
{
    static const char *const cases[][2] = {
        {SWITCH TO_A TO_B A "[1] \"S-00000000000000a0\"[4]\n",
         "t:5: here port 1 of 'a' is cabled to port 4 of 'sw', but at t:2 it is cabled to port 3 "
         "of 'sw'"},
        {SWITCH TO_A "[3] \"H-00000000000000c0\"[2]\n",
         "t:3: here port 3 of 'sw' is cabled to port 2 of 'H-00000000000000c0', but at t:2"},
        {SWITCH TO_A TO_B A "[1] \"S-00000000000000a0\"[3] # \"sw\" lid 1 1xNDR\n",
         "t:5: here port 1 of 'a' is 1x wide, but at t:2 it is 4x wide"},
        {SWITCH TO_A TO_B A "[1] \"S-00000000000000a0\"[3] # \"sw\" lid 1 4xHDR\n",
         "t:5: here port 1 of 'a' runs at HDR, but at t:2 it runs at NDR"},
        {SWITCH TO_A TO_B A "[1] \"S-00000000000000a0\"[3] # \"sw\" lid 8 4xNDR\n",
         "t:5: here 'sw' has LID 8, but at t:1 it has LID 1"},
        {SWITCH TO_A TO_B A "[1](b7) \"S-00000000000000a0\"[3]\n",
         "t:5: here port 1 of 'a' has the GUID 0x00000000000000b7, but at t:2"},
        {SWITCH "[9] \"x\"[1]\n", "t:2: here is a port 9 of 'sw', but at t:1 its ports end at 8"},
        {SWITCH TO_B "Ca 1 \"H-00000000000000c0\"\n",
         "t:3: here the ports of 'b' end at 1, but at t:2 it has a port 2"},
        {SWITCH TO_A "Switch 1 \"H-00000000000000b0\"\n",
         "t:3: here 'a' is a switch, but at t:2 it is an adapter"},
        {SOUND A, "t:8: here is a record of \"H-00000000000000b0\", but so there is at t:4"},
        {SWITCH TO_A TO_B A B FROM_B,
         "t:2: here a cable leads to port 1 of 'a', but the record at t:4 has no such line"},
        {SOUND "Switch 2 \"s\" # \"s\" lid 5\n",
         "t:8: 's' has LID 5, but at t:3 so has port 2 of 'b'"},
        {SOUND "switchguid=0xb0\nSwitch 2 \"s\"\n",
         "t:8: 's' has the GUID 0x00000000000000b0, but at t:2 so has 'a'"},
        {SWITCH TO_A TO_B A FROM_A, "t:3: here is a port of \"H-00000000000000c0\", which has no"},
        {SWITCH "[3] \"H-00000000000000b0\"[1] # \"a\" lid 2 3xNDR\n",
         "t:2: 3xNDR: expected a width"},
        {SWITCH "[3] \"a\"[1] # \"a\" lid 49152 4xNDR\n", "t:2: 49152 is no LID"},
        {SWITCH, "t has no adapter"},
    };

    for (size_t index = 0; index < sizeof(cases) / sizeof(*cases); index++)
        CHECK_CONTAINS(load(cases[index][0], NULL), cases[index][1]);
}

TEST(every_form_of_a_dump_gives_its_ports_and_the_lids_that_a_topology_lacks)
{
    static const char *const dumps[] = {
        TABLE
        "0x0001 000 # Switch portguid 0xa0: 'sw'\n0x0002 003 # Channel Adapter portguid 0xb1: 'a'\n"
        "0x0004 007 # Channel Adapter portguid 0xc2: 'b'\n0x0005 007 # Channel Adapter portguid "
        "0xc2: 'b'\n5 lids dumped\n",
        "Unicast lids [0x0-0x5] of switch DR path slid 0; dlid 0; 0,1 guid 0xa0 (sw):\n  Lid  Out  "
        " Destination\n       Port     Info \n"
        "0x0000 255 : (path #0 - illegal port)\n0x0001 000 : (Switch portguid 0xa0: 'sw')\n0x0002 "
        "003 : (unknown node and type)\n"
        "0x0004 007 : (Channel Adapter portguid 0xc2: 'b')\n0x0005 007 : (path #2 out of 2: "
        "portguid 0xc2)\n5 lids dumped \n"
        "Multicast mlids [0xc000-0xc3ff] of switch Lid 1 guid 0xa0 (sw):\n     Ports: 0 1\n "
        "MLid\n0xc000      x\n",
        TABLE "0x0001 000\n0x0002 003\n0x0004 007\n0x0005 007\n",
    };

    for (size_t index = 0; index < sizeof(dumps) / sizeof(*dumps); index++) {
        CHECK_TEXT(summary(SOUND, dumps[index]), "a:1/2+1@400 b:2/4+2@100 sw:0/1+1@0 ");
        CHECK_TEXT(summary(BARE, dumps[index]), "a:1/2+1@0 b:2/4+2@200 sw:0/1+1@0 ");
        CHECK_TEXT(warning, "");
        CHECK(site && memcmp(site->nodes->routes, "\xff\0\3\xff\7\7", 6) == 0);
    }
    load(SOUND, "dump_ucast_routes: Switch 0xa0\nLID    : Port : Hops : Optimal\n"
                "0x0002 : 003  : 01   : yes\n0x0003 : UNREACHABLE\n0x0009 : 005  : HOPS UNKNOWN\n");
    CHECK(site && memcmp(site->nodes->routes, "\xff\xff\3\xff", 4) == 0);
    CHECK_CONTAINS(warning, "d:5: no port in t has LID 9");
}

TEST(a_dump_that_contradicts_itself_or_its_topology_is_refused_with_both_lines)
{
    static const char *const cases[][2] = {
        {TABLE "0x0002 003\n" TABLE "0x0002 007\n",
         "d:4: here 'sw' sends LID 2 to port 7, but at d:2 to port 3"},
        {TABLE "0x0003 003 # portguid 0xe1\n0x0003 003 # portguid 0xe2\n",
         "d:3: here LID 3 is of port 0x00000000000000e2, but at d:2"},
        {TABLE "0x0006 003\n", "d:2: here is LID 6, but at d:1 the table is of LIDs 0 to 5"},
        {TABLE "0x0002 009\n",
         "d:2: here 'sw' sends LID 2 to port 9, but at t:1 its ports end at 8"},
        {TABLE "0x0003 003 # portguid 0xb1\n",
         "d:2: here port 1 of 'a' has LID 3, but at t:2 it has LID 2"},
        {TABLE "0x0002 003 # portguid 0xe1\n",
         "d:2: here port 1 of 'a' has the GUID 0x00000000000000e1, but at t:2"},
        {"Unicast lids [0-5] of switch Lid 3 guid 0xa0 ('sw'):\n",
         "d:1: here 'sw' has LID 3, but at t:1 it has LID 1"},
        {"Unicast lids [0-5] of switch Lid 1 guid 0xa7 ('sw'):\n",
         "d:1: here 'sw' has the GUID 0x00000000000000a7, but at t:1"},
        {"Unicast lids [0-5] of switch Lid 2 guid 0xb1 ('a'):\n",
         "d:1: here port 1 of 'a' is a switch, but at t:2 it is an adapter"},
        {"Unicast lids [0-5] of switch Lid 9 guid 0xa7 ('x'):\n",
         "d:1: this is a table of switch 0x00000000000000a7 'x', but t has no such"},
        {TABLE "0x0002 300\n", "d:2: 0x0002 300: expected a LID"},
        {"0x0002 003\n", "d:1: a row comes before"},
        {"", "d has no unicast table"},
    };

    for (size_t index = 0; index < sizeof(cases) / sizeof(*cases); index++)
        CHECK_CONTAINS(load(SOUND, cases[index][0]), cases[index][1]);
}
