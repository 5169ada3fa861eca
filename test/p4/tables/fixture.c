#include "test/p4/tables/fixture.h"

#include <stdlib.h>

/* In the manner of p4c, with its names. */
const char sample_spec[] =
    "struct ethernet_t {\n bit<48> dstAddr\n bit<48> srcAddr\n bit<16> etherType\n}\n"
    "struct ipv4_t {\n bit<8> ttl\n bit<8> protocol\n bit<32> srcAddr\n bit<32> dstAddr\n}\n"
    "struct ipv6_t {\n bit<128> dstAddr\n}\n"
    "struct forward_1_arg_t {\n bit<32> port\n bit<48> mac\n}\n"
    "struct swap_arg_t {\n bit<24> value\n bit<16> port\n}\n"
    "struct tunnel_arg_t {\n bit<128> dstAddr\n}\n"
    "struct seen_arg_t {\n bit<32> port\n}\n"
    "struct metadata_t {\n bit<32> psa_ingress_input_metadata_ingress_port\n"
    " bit<16> local_metadata_label\n bit<16> local_metadata_vrf\n"
    " bit<32> Ingress_vrf_routes_ipv4_dstAddr\n bit<32> Ingress_key_0\n bit<32> group\n"
    " bit<8> member\n bit<32> table_entry_index\n bit<32> port\n bit<8> timeout\n bit<32> "
    "color\n}\n"
    "metadata instanceof metadata_t\n"
    "header ethernet instanceof ethernet_t\n"
    "header ipv4 instanceof ipv4_t\n"
    "header ipv6 instanceof ipv6_t\n"
    "regarray flags_0 size 0x10 initval 7\n"
    "regarray per_route_0_packets size 0x5 initval 0x0\n"
    "regarray per_route_0_bytes size 0x5 initval 0x0\n"
    "regarray per_port_0 size 0x8 initval 0x0\n"
    "regarray per_station_0 size 0x4 initval 0x0\n"
    "metarray policer_0 size 0x10\n"
    "metarray route_meter_0 size 0x5\n"
    "action NoAction args none {\n return\n}\n"
    "action drop_2 args none {\n drop\n}\n"
    "action forward_1 args instanceof forward_1_arg_t {\n mov m.port t.port\n"
    " entryid m.table_entry_index\n regadd per_route_0_packets m.table_entry_index 1\n"
    " regadd per_route_0_bytes m.table_entry_index 0x400\n"
    " meter route_meter_0 m.table_entry_index 1 m.color m.color\n return\n}\n"
    "action swap args instanceof swap_arg_t {\n mov m.port t.port\n return\n}\n"
    "action tunnel args instanceof tunnel_arg_t {\n mov h.ipv6.dstAddr t.dstAddr\n return\n}\n"
    "action seen args instanceof seen_arg_t {\n rearm\n entryid m.table_entry_index\n"
    " regadd per_station_0 m.table_entry_index 1\n return\n}\n"
    "action unseen args none {\n learn seen m.port m.timeout\n return\n}\n"
    "table labels {\n key {\n m.local_metadata_label exact\n }\n"
    " actions {\n swap @tableonly\n drop_2\n NoAction @defaultonly\n }\n"
    " default_action drop_2 args none\n size 0x3\n}\n"
    "table routes {\n key {\n h.ipv4.dstAddr lpm\n }\n actions {\n forward_1\n drop_2\n }\n"
    " default_action drop_2 args none const\n size 0x4\n}\n"
    "table routes6 {\n key {\n h.ipv6.dstAddr lpm\n }\n actions {\n tunnel\n drop_2\n }\n"
    " default_action drop_2 args none\n size 0x100\n}\n"
    "table vrf_routes {\n key {\n m.local_metadata_vrf exact\n"
    " m.Ingress_vrf_routes_ipv4_dstAddr lpm\n }\n actions {\n drop_2\n }\n"
    " default_action drop_2 args none\n size 0x100\n}\n"
    "table acl {\n key {\n h.ipv4.srcAddr wildcard\n h.ipv4.dstAddr wildcard\n"
    " h.ipv4.protocol wildcard\n }\n actions {\n NoAction\n drop_2\n }\n"
    " default_action NoAction args none\n size 0x100\n}\n"
    "table macs {\n key {\n h.ethernet.dstAddr exact\n h.ethernet.etherType exact\n }\n"
    " actions {\n drop_2\n }\n default_action drop_2 args none\n size 0x100000\n}\n"
    "table always {\n actions {\n swap\n }\n default_action swap args value 0x10203 port 0x9\n"
    " size 0x10000\n}\n"
    "learner stations {\n key {\n m.Ingress_key_0\n }\n"
    " actions {\n seen @tableonly\n unseen @defaultonly\n drop_2\n }\n"
    " default_action unseen args none\n size 0x3\n timeout {\n 10\n 60\n }\n}\n"
    "selector paths {\n group_id m.group\n selector {\n h.ipv4.srcAddr\n }\n member_id m.member\n"
    " n_groups_max 0x8\n n_members_per_group_max 0x3\n}\n"
    "apply {\n rx m.psa_ingress_input_metadata_ingress_port\n extract h.ethernet\n extract h.ipv4\n"
    " table labels\n table routes\n mov m.Ingress_vrf_routes_ipv4_dstAddr h.ipv4.dstAddr\n"
    " table vrf_routes\n mov m.Ingress_key_0 h.ipv4.srcAddr\n table stations\n table paths\n"
    " regrd m.port flags_0 m.port\n regadd per_port_0 m.port 1\n"
    " meter policer_0 m.port 1 m.color m.color\n tx m.port\n}\n";

static struct error error;

static void require_no_refusal(bool is_done)
{
    if (!is_done)
        CHECK_TEXT(error.message, "");
    REQUIRE(is_done);
}

struct p4_catalog *catalog_from(const char *spec_text)
{
    struct p4_spec *spec = p4_spec_read("test.spec", spec_text, strlen(spec_text), &error);

    require_no_refusal(spec);

    struct p4_catalog *catalog = p4_catalog_create(spec, &error);

    REQUIRE(catalog);
    return catalog;
}

void catalog_end(struct p4_catalog *catalog)
{
    struct p4_spec *spec = (struct p4_spec *)catalog->spec;

    p4_catalog_free(catalog);
    p4_spec_free(spec);
}

const struct p4_catalog *sample(void)
{
    static struct p4_catalog *catalog;

    if (!catalog)
        catalog = catalog_from(sample_spec);
    return catalog;
}

const struct p4_object *sample_object(const char *name)
{
    const struct p4_object *object = p4_catalog_find(sample(), P4_OBJECT_ANY, name, &error);

    require_no_refusal(object);
    return object;
}

const char *edit(struct p4_entries *set, enum p4_edit how, const char *lines)
{
    struct p4_text text = {lines, strlen(lines), "e.txt", 0};

    if (p4_entries_edit(set, how, &text, &error))
        return "";
    CHECK_EQUAL(error.status, STATUS_BAD_INPUT);
    return error.message;
}

struct p4_entries *set_of(const char *object, const char *lines)
{
    struct p4_entries *set = p4_entries_create(sample_object(object), &error);

    REQUIRE(set);
    CHECK_TEXT(edit(set, P4_EDIT_ADD, lines), "");
    return set;
}

const char *written(const struct p4_entries *set)
{
    static char *text;
    size_t length;

    free(text);

    FILE *out = open_memstream(&text, &length);

    REQUIRE(out && p4_entries_write(set, out) && fclose(out) == 0);
    if (length)
        text[length - 1] = '\0';
    return text;
}

const char *rewritten(const char *object, const char *lines)
{
    struct p4_entries *set = set_of(object, "");
    const char *text = edit(set, P4_EDIT_ADD, lines);

    if (!text[0])
        text = written(set);
    p4_entries_free(set);
    return text;
}

struct bench bench_start(const struct p4_source *sources, size_t count)
{
    struct bench bench = {.tables = p4_tables_build(sample(), sources, count, NULL, &error)};

    require_no_refusal(bench.tables);
    bench.state = p4_state_create(bench.tables, 2, 1, &error);
    REQUIRE(bench.state);
    bench.objects = p4_state_objects(bench.state, 0);
    return bench;
}

void bench_change(struct bench *bench, const struct p4_source *sources, size_t count)
{
    struct p4_tables *tables = p4_tables_build(sample(), sources, count, bench->tables, &error);

    require_no_refusal(tables);
    p4_state_use(bench->state, tables);
    p4_tables_free(bench->tables);
    bench->tables = tables;
}

void bench_end(struct bench *bench)
{
    p4_state_free(bench->state);
    p4_tables_free(bench->tables);
}

struct p4_match bench_lookup(struct bench *bench, const char *table, const uint8_t *key,
                             uint64_t now_ps)
{
    return bench->objects.lookup(bench->objects.context, sample_object(table)->spec_index, key,
                                 now_ps);
}

const char *action_of(struct p4_match match)
{
    return sample()->spec->actions[match.action].name;
}
