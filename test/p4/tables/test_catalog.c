#include "p4/tables/names.h"
#include "test/p4/tables/fixture.h"

TEST(names_are_those_of_the_source)
{
    const struct p4_object *vrf_routes = sample_object("vrf_routes");

    CHECK_TEXT(sample_object("flags_0")->name, "flags");
    CHECK_TEXT(sample_object("Ingress.policer")->spec_name, "policer_0");
    CHECK_TEXT(sample_object("routes")->choices[0].name, "forward");
    CHECK_TEXT(sample_object("routes")->keys[0].name, "ipv4.dstAddr");
    CHECK_TEXT(vrf_routes->keys[0].name, "vrf");
    CHECK_TEXT(vrf_routes->keys[1].name, "ipv4.dstAddr");
    CHECK_TEXT(sample_object("stations")->keys[0].name, "ipv4.srcAddr");
}

TEST(names_that_would_clash_stay_whole)
{
    struct p4_catalog *catalog = catalog_from(
        "struct m_t {\n bit<32> pna_main_input_metadata_input_port\n}\nmetadata instanceof m_t\n"
        "regarray t_0 size 1 initval 0\n"
        "action set_1 args none {\n return\n}\naction set_2 args none {\n return\n}\n"
        "action set_3 args none {\n return\n}\naction go_007 args none {\n return\n}\n"
        "table t {\n actions {\n set_1\n set_2\n set_3\n go_007\n }\n"
        " default_action set_1 args none\n}\n"
        "apply {\n rx m.pna_main_input_metadata_input_port\n table t\n drop\n}\n");

    for (unsigned i = 0; i < 4; i++)
        CHECK_TEXT(catalog->objects[0].choices[i].name, catalog->objects[0].choices[i].spec_name);
    CHECK_TEXT(catalog->objects[1].name, "t_0");
    catalog_end(catalog);
}

TEST(a_key_that_has_two_sources_is_named_after_neither)
{
    struct p4_catalog *catalog = catalog_from(
        "struct h_t {\n bit<32> a\n bit<32> b\n}\nheader ip instanceof h_t\n"
        "struct m_t {\n bit<32> pna_main_input_metadata_input_port\n bit<32> Main_t_retval\n}\n"
        "metadata instanceof m_t\naction go args none {\n return\n}\n"
        "table t {\n key {\n m.Main_t_retval exact\n }\n actions {\n go\n }\n"
        " default_action go args none\n size 1\n}\n"
        "apply {\n rx m.pna_main_input_metadata_input_port\n mov m.Main_t_retval h.ip.a\n"
        " jmpeq END h.ip.a 0\n mov m.Main_t_retval h.ip.b\n END : table t\n drop\n}\n");

    CHECK_TEXT(catalog->objects[0].keys[0].name, "retval");
    catalog_end(catalog);
}

TEST(a_name_and_a_width_suggest_a_notation)
{
    static const struct p4_param params[] = {
        {.name = "ethernet.destination", .bytes = 6, .notation = P4_NOTATION_MAC},
        {.name = "timestamp", .bytes = 6, .notation = P4_NOTATION_DECIMAL},
        {.name = "ipv4.source", .bytes = 4, .notation = P4_NOTATION_IPV4},
        {.name = "ipv6.source", .bytes = 16, .notation = P4_NOTATION_IPV6},
        {.name = "bth.destination_qp", .bytes = 4, .notation = P4_NOTATION_DECIMAL},
        {.name = "label", .bytes = 4, .match = P4_LPM, .notation = P4_NOTATION_DECIMAL},
        {.name = "next_hop_id", .bytes = 4, .notation = P4_NOTATION_DECIMAL},
        {.name = "ethernet.etherType", .bytes = 2, .notation = P4_NOTATION_HEX},
    };

    for (size_t i = 0; i < sizeof(params) / sizeof(params[0]); i++)
        CHECK_EQUAL(p4_notation_guess(&params[i]), params[i].notation);
}

TEST(use_tells_counters_from_registers)
{
    const struct p4_object *pair = sample_object("per_route");

    CHECK_EQUAL(sample_object("flags")->kind, P4_OBJECT_REGISTER);
    CHECK_EQUAL(sample_object("per_port")->kind, P4_OBJECT_COUNTER);
    CHECK_TEXT(sample_object("per_port")->columns[0].title, "packets");
    CHECK_EQUAL(pair->column_count, 2);
    CHECK_TEXT(pair->columns[1].title, "bytes");
    CHECK(sample_object("per_route_0_bytes") == pair);
}

TEST(what_entry_ids_index_is_direct)
{
    CHECK(sample_object("per_route")->owner == sample_object("routes"));
    CHECK(sample_object("route_meter")->owner == sample_object("routes"));
    CHECK(sample_object("per_station")->owner == sample_object("stations"));
    CHECK(!sample_object("per_port")->owner && !sample_object("policer")->owner);
}

TEST(a_wrong_name_gets_the_right_ones)
{
    struct error error;

    CHECK(!p4_catalog_find(sample(), P4_OBJECT_METER, "police", &error));
    CHECK_TEXT(error.message, "the program has no meter 'police'; it has policer and route_meter");
    CHECK(!p4_catalog_find(sample(), P4_OBJECT_TABLE | P4_OBJECT_LEARNER, "flags", &error));
    CHECK_TEXT(error.message, "flags is a register, not a table");
    CHECK(p4_catalog_find(sample(), P4_OBJECT_REGISTER, "per_port", &error));
}
