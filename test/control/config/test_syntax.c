#include <stdlib.h>

#include "control/config/text.h"
#include "test/control/config/fixture.h"

static const char plain[] = "[switch]\nqos = roce-lossy\n[port swp1-2]\nspeed = 25G\n";

TEST(files_are_read_as_editors_save_them)
{
    CHECK(!means("[switch]\nqos = roce-lossy\n[port swp1-2]\n", plain));
    CHECK(means("\xef\xbb\xbf[switch]\r\nqos = roce-lossy\r\n[port swp1-2]\r\nspeed = 25G", plain));
    CHECK(means("[switch]\rqos = roce-lossy\r[port swp1-2]\rspeed = 25G\r", plain));
    CHECK(means("  [ switch ]\n\tqos=roce-lossy\n\n [port  swp1 - 2]\n    speed : 25 G \n", plain));
    CHECK(means("[SWITCH]\nQoS = RoCE-Lossy\n[Port swp1-2]\nSPEED = 25g\n", plain));
    CHECK(means("[switch]\nqos = \"roce-lossy\" ; \"x\"\n[port swp1-2]\nspeed = '25G'\n", plain));
    CHECK(means("# caf\xe9\n[switch];x\nqos = roce-lossy # it's\n[port swp1-2] ; y\n"
                "speed\u00a0=\u00a025G\t; z\n",
                plain));
}

#define PORT "[port swp1]\n"
#define MAC(text) "[switch]\nmac = " text "\n" PORT
#define ADDRESS(text) PORT "address = " text "\n"

TEST(addresses_are_read_as_other_systems_write_them)
{
    static const char *const macs[] = {
        MAC("2:0:a:b0:c:1"),   MAC("02-00-0A-B0-0C-01"), MAC("02 00 0a b0 0c 01"),
        MAC("0200.0ab0.0c01"), MAC("0200-0ab0-0c01"),    MAC("02000a-b00c01"),
        MAC("02000AB00C01"),
    };

    for (size_t index = 0; index < COUNT_OF(macs); index++)
        CHECK(means(macs[index], MAC("02:00:0a:b0:0c:01")));
    CHECK_CONTAINS(refusal(MAC("2:0:a:b0:c:1:2")), "six pairs");
    CHECK_CONTAINS(refusal(MAC("2:0:a:b0c:1:2")), "six pairs");
    CHECK(means(ADDRESS("10.0.1.1 255.255.254.0"), ADDRESS("10.0.1.1/23")));
    CHECK(means(ADDRESS("10.0.1.1/255.255.255.254"), ADDRESS("10.0.1.1/31")));
    CHECK(means(ADDRESS("10.0.1.1 / 24, [FD00:0::1]/64"), ADDRESS("10.0.1.1/24, fd00::1/64")));
    CHECK(means(ADDRESS("10.0.1.1/24") "[route 0.0.0.0/0.0.0.0]\nvia = 10.0.1.2\n",
                ADDRESS("10.0.1.1/24") "[route 0.0.0.0/0]\nvia = 10.0.1.2\n"));
    CHECK_CONTAINS(refusal(ADDRESS("10.0.1.1/0.0.0.255")), "0.0.0.255 is not a netmask");
    CHECK_CONTAINS(refusal(ADDRESS("10.0.1.1 255.0.255.0")), "is not a netmask");
    CHECK_CONTAINS(refusal(ADDRESS("10.0.1.1 10.0.2.1")), "lists take commas");
    CHECK_CONTAINS(refusal(ADDRESS("10.0.1.1/24 10.0.2.1/24")), "lists take commas");
    CHECK_CONTAINS(refusal(ADDRESS("fd00::1/255.255.0.0")), "from 0 to 128");
}

TEST(keys_and_values_may_be_spelt_as_in_vendors_manuals)
{
    CHECK(means(PORT "[queue 3]\nECN-Min = \u201c10KB\u201d ; x\necn-max = 20KB\necn = Disabled\n",
                PORT "[queue 3]\necn_min = 10KB\necn_max = 20KB\necn = off\n"));
    CHECK(means(PORT "[priority 5]\ndscp = AF31, ef, cs1, 2-3\n",
                PORT "[priority 5]\ndscp = 2, 3, 8, 26, 46\n"));
    CHECK(means(PORT "mtu = 0x1b58\n", PORT "mtu = 7000 bytes\n"));
    CHECK_CONTAINS(refusal("[queue 3]\necn_min = 1KB\necn-min = 2KB\n"), "already has");
    CHECK_CONTAINS(refusal("[port swp1\u20134]\n"), "is not the - of a keyboard");
}

TEST(quotes_and_spaces_may_be_a_word_processors)
{
    static const char named[] = PORT "[switch]\nname = leaf\n";

    CHECK(means(PORT "[switch]\nname = \u2018leaf\u2019\n", named));
    CHECK(means(PORT "[switch]\nname = \u201eleaf\u201c\n", named));
    CHECK(means(PORT "speed\u3000=\u200925\u202fG\n", PORT "speed = 25G\n"));
    CHECK_CONTAINS(refusal(PORT "speed = 25\u202f000M\n"), "no separator between thousands");
    CHECK_CONTAINS(refusal("[switch]\nname = \"leaf\n"),
                   "t.ini:2: name = \"leaf: the closing \" is");
    loaded(PORT "[switch]\nname = '\u2018a\u202fb\u2019'\n");
    CHECK_CONTAINS(written(), "name = \"\u2018a\u202fb\u2019\"\n");
}

TEST(each_item_of_a_list_may_have_quotes)
{
    CHECK(means(ADDRESS("\"10.0.1.1/24\", \"fd00::1/64\" ; both"),
                ADDRESS("10.0.1.1/24, fd00::1/64")));
    CHECK_CONTAINS(refusal(ADDRESS("10.0.1.1/24, \"\"")), "an item of the list is empty");
}

TEST(percent_may_be_written_out_where_a_size_could_stand)
{
    CHECK(means(PORT "[pool egress]\nsize = 50 percent\n", PORT "[pool egress]\nsize = 50%\n"));
}

TEST(a_range_of_numbers_holds_just_those_between_its_ends)
{
    const uint64_t *vlans =
        compiled(PORT "tagged_vlans = 3-5, 63-129, 4032-4094\n")->ports[0].tagged_vlans;

    for (unsigned vlan = 0; vlan < 4096; vlan++)
        CHECK_EQUAL(vlans[vlan / 64] >> vlan % 64 & 1, (vlan >= 3 && vlan <= 5) ||
                                                           (vlan >= 63 && vlan <= 129) ||
                                                           (vlan >= 4032 && vlan <= 4094));
}

TEST(utf16_is_read_in_either_order_with_or_without_a_mark)
{
    for (unsigned form = 0; form < 4; form++) {
        unsigned low = form & 1;
        char wide[2 * sizeof(plain)] = {0};
        size_t skipped = form & 2;

        wide[low] = '\xff';
        wide[!low] = '\xfe';
        for (size_t index = 0; plain[index]; index++)
            wide[2 + 2 * index + low] = plain[index];
        CHECK_TEXT(refusal_of_bytes(wide + skipped, sizeof(wide) - skipped), "accepted");
        CHECK(now_means(plain));
        CHECK_CONTAINS(refusal_of_bytes(wide + skipped, sizeof(wide) - skipped - 1), "is broken");
    }
}

TEST(lines_are_counted_whatever_ends_them)
{
    CHECK_CONTAINS(refusal("[port a]\r\n\r\n; x\r\nsped = 1G\r\n"), "t.ini:4: ");
    CHECK_CONTAINS(refusal("[port a]\r\r; x\rsped = 1G"), "t.ini:4: ");
}

TEST(a_line_may_be_65536_bytes_long)
{
    static char text[70000];

    snprintf(text, sizeof(text), "[port a]\n%-65536s\n", "speed = 1G");
    CHECK_EQUAL(compiled(text)->ports[0].speed_bps, GBPS);
    snprintf(text, sizeof(text), "[port a]\n%-65537s\n", "speed = 1G");
    CHECK_TEXT(refusal(text), "t.ini:2: a line may be at most 65536 bytes long");
}

TEST(a_long_value_is_cut_short_in_a_message_between_characters)
{
    char text[1000] = "[port a]\nspeed = x";
    char *end = text + strlen(text);

    for (unsigned count = 0; count < 300; count++)
        end = stpcpy(end, "\u00e9");
    CHECK_CONTAINS(refusal(text), "\u00e9...: it is not a number; expected a rate");
}

TEST(bad_lines_are_refused)
{
    CHECK_CONTAINS(refusal("speed = 1G\n"), "t.ini:1: speed comes before any section");
    CHECK_CONTAINS(refusal("[port a\n"), "t.ini:1: [port a: the closing ] is missing");
    CHECK_CONTAINS(refusal("[port a] speed = 1G\n"), "only a comment may follow");
    CHECK_CONTAINS(refusal("[port a]\nspeed 1G\n"), "t.ini:2: speed 1G: expected key = value");
    CHECK_CONTAINS(refusal("[port a]\nspeed =\n"), "t.ini:2: speed =: the value is missing");
    CHECK_CONTAINS(refusal("[]\n"), "the section is missing");
    CHECK_CONTAINS(refusal("[port a]\nspeed = \x1b[2J\n"), "t.ini:2: control character 0x1b");
    CHECK_CONTAINS(refusal("[switch]\nname = caf\xe9\n"), "t.ini:2: byte 0xe9 is not UTF-8");
    CHECK_CONTAINS(refusal("[switch]\nname = \xed\xa0\x80\n"), "not UTF-8");
    CHECK_CONTAINS(refusal("[port a]\nspeed\u200b = 1G\n"), "invisible character U+200B");
    CHECK_CONTAINS(refusal_of_bytes("[port a]\n\0\n", 11), "t.ini:2: this is not a text file");
    CHECK_CONTAINS(refusal("[priority 1]\ndscp = 1;2\n"), "lists take commas");
}

static const char *port_names(const char *text)
{
    static char names[200];
    const struct switch_params *params = compiled(text);
    char *end = names;

    for (uint32_t port = 0; port < params->port_count; port++)
        end = stpcpy(stpcpy(end, port ? " " : ""), params->ports[port].name);
    return names;
}

TEST(ports_come_in_ranges_and_lists_in_file_order)
{
    CHECK_TEXT(port_names("[port swp9-11]\n[port swp2]\n[port swp10]\n"), "swp9 swp10 swp11 swp2");
    CHECK_TEXT(port_names("[port swp1, 3, 5-6, up-link]\n"), "swp1 swp3 swp5 swp6 up-link");
    CHECK_TEXT(port_names("[port swp1-swp2,swp1s0-1]\n"), "swp1 swp2 swp1s0 swp1s1");
    CHECK_TEXT(port_names("[port e09-10, to-leaf-1-2]\n"), "e09 e10 to-leaf-1 to-leaf-2");
    CHECK_EQUAL(compiled("[port p1-1024]\n")->port_count, 1024);
}

TEST(port_names_are_safe_as_file_names_and_unambiguous)
{
    CHECK_CONTAINS(refusal("[port ../x]\n"), "a name starts with a letter");
    CHECK_CONTAINS(refusal("[port a/b]\n"), "a name starts with a letter");
    CHECK_CONTAINS(refusal("[port a-]\n"), "a name starts with a letter");
    CHECK_CONTAINS(refusal("[port 1]\n"), "a name starts with a letter");
    CHECK_CONTAINS(refusal("[port abcdefghijklmnopqrstuvwxyz789012]\n"), "at most 31");
    CHECK_CONTAINS(refusal("[port vlan10]\n"), "another meaning");
    CHECK_CONTAINS(refusal("[port discard]\n"), "another meaning");
    CHECK_CONTAINS(refusal("[port a1-2-3]\n"), "reads as a range");
    CHECK_CONTAINS(refusal("[port swp1..4]\n"), "swp1..4 would be one port's name");
    CHECK_CONTAINS(refusal("[port swp1-4s0-3]\n"), "swp1-4s0 would be one port's name");
    CHECK_CONTAINS(refusal("[port swp8-1]\n"), "runs backwards");
    CHECK_CONTAINS(refusal("[port swp1-4000000000]\n"), "at most 1024 ports");
    CHECK_CONTAINS(refusal("[port a1-1000]\n[port b1-25]\n"),
                   "t.ini:2: [port b1-25]: a switch has");
    CHECK_CONTAINS(refusal("[port swp1]\n[port SWP1]\n"), "t.ini:2: port SWP1 differs only in");
    CHECK_CONTAINS(refusal("[port swp1 swp2]\n"), "lists take commas");
    CHECK_CONTAINS(refusal("[port]\n"), "expected [port PORTS], such as [port swp1-8]");
}

TEST(a_switch_name_is_any_short_text)
{
    CHECK_TEXT(compiled("[switch]\nname = \"Z\u00fcrich #1\"\n[port a]\n")->global.name,
               "Z\u00fcrich #1");
    CHECK_CONTAINS(refusal("[switch]\nname = abcdefghijklmnopqrstuvwxyz789012\n"),
                   "up to 31 bytes");
}

static void check_decoded(const char *bytes, size_t length, const char *expected)
{
    struct text text;
    struct error error;

    if (!text_decode(bytes, length, "file", &text, &error)) {
        CHECK_TEXT(error.message, expected);
        return;
    }
    CHECK_TEXT(text.bytes, expected);
    CHECK_EQUAL(text.length, strlen(expected));
    free(text.bytes);
}

#define CHECK_DECODED(literal, expected) check_decoded(literal, sizeof(literal) - 1, expected)

TEST(any_text_decodes_to_utf8_with_plain_line_ends)
{
    CHECK_DECODED("", "");
    CHECK_DECODED(BYTE_ORDER_MARK "a\r\nb\rc\n\r", "a\nb\nc\n\n");
    CHECK_DECODED("\xff\xfe\xac\x20\r\0\n\0", "\u20ac\n");
    CHECK_DECODED("\xfe\xff\0a\xd8", "file: it starts as UTF-16BE, but is broken at byte 4");
    CHECK_DECODED("one\r\ntwo\0", "file:2: this is not a text file: it holds a zero byte");
}
