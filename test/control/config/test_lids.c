#include "test/control/config/fixture.h"

/* As "1-3>0,1a 9>2a", with the ports of each run and the first letter of its balance. */
static const char *table_of(const struct switch_params *params)
{
    static char text[512];
    FILE *out = fmemopen(text, sizeof(text), "w");

    REQUIRE(out);
    text[0] = '\0';
    for (const struct lid_params *run = params->lids; run < params->lids + params->lid_count;
         run++) {
        const struct port_set_params *set = &params->port_sets[run->port_set];

        fprintf(out, "%s%x-%x", run == params->lids ? "" : " ", run->first_lid, run->last_lid);
        for (unsigned index = 0; index < set->member_count; index++)
            fprintf(out, "%c%u", index ? ',' : '>', params->set_members[set->first_member + index]);
    }
    REQUIRE(fclose(out) == 0);
    return text;
}

#define TABLE_OF(sections) table_of(compiled(INFINIBAND_PORTS sections))

TEST(lids_are_sorted_into_runs)
{
    CHECK_TEXT(TABLE_OF(""), "");
    CHECK_TEXT(TABLE_OF("[lid 0x10]\nvia = ib2\n[lid 1-3, 5]\nvia = ib4, ib1-2\n[lid 4]\n"
                        "via = ib4,1,2\n[lid 17]\nvia = ib2\n"),
               "1-5>3,0,1 10-11>1");
    CHECK_TEXT(TABLE_OF("[lid 1-9]\nvia = ib1\n[lid 3]\nvia = ib2\n[lid 0x7]\nvia = none\n"),
               "1-2>0 3-3>1 4-6>0 8-9>0");
}

TEST(no_run_is_both_unicast_and_multicast)
{
    CHECK_TEXT(TABLE_OF("[lid 1-0xfffe]\nvia = ib1-4\n"), "1-bfff>0,1,2,3 c000-fffe>0,1,2,3");
    CHECK_EQUAL(recompiled()->port_set_count, 1);
}

TEST(several_ports_are_adaptive_for_all_packets_unless_told)
{
    const struct switch_params *params =
        compiled(INFINIBAND_PORTS "[lid 1-4]\nvia = ib1-2\n[lid 2]\nbalance = hash\n"
                                  "[lid 3]\neligible = marked\n");
    const struct port_set_params *sets = params->port_sets;

    REQUIRE(params->lid_count == 4 && params->port_set_count == 3);
    CHECK(sets[0].balance == BALANCE_ADAPTIVE && sets[0].eligible == ELIGIBLE_ALL);
    CHECK(sets[1].balance == BALANCE_HASH && sets[1].eligible == ELIGIBLE_ALL);
    CHECK(sets[2].balance == BALANCE_ADAPTIVE && sets[2].eligible == ELIGIBLE_MARKED);
    CHECK_EQUAL(params->lids[3].port_set, 0);
}

TEST(a_bad_entry_is_refused_at_its_line)
{
    CHECK_CONTAINS(refusal(INFINIBAND_PORTS "[lid 0]\n"), "t.ini:4: [lid 0]: 0 is not within 1 to");
    CHECK_CONTAINS(refusal(INFINIBAND_PORTS "[lid 0xffff]\n"), "0xffff is not within 1 to 65534");
    CHECK_CONTAINS(refusal(INFINIBAND_PORTS "[lid 9]\n"), "t.ini:4: [lid 9] needs via");
    CHECK_CONTAINS(refusal(INFINIBAND_PORTS "[lid 9]\nvia = ib3-5\n"),
                   "t.ini:5: there is no port ib5");
    CHECK_CONTAINS(refusal(INFINIBAND_PORTS "[lid 9]\nvia = ib1-2, ib2\n"), "via lists ib2 twice");
    CHECK_CONTAINS(refusal(INFINIBAND_PORTS "[lid 9]\nvia = a1-1024, b\n"), "more than 1024 ports");
    CHECK_CONTAINS(refusal(INFINIBAND_PORTS "[lid 9]\nbalance = flowlet\n"), "adaptive or hash");
    CHECK_CONTAINS(refusal_of_unset(INFINIBAND_PORTS "[lid 9]\nvia = ib4\n", "port ib4"),
                   "t.ini:5: there is no port ib4");
}

TEST(a_lid_is_one_section_however_it_is_spelled)
{
    loaded(INFINIBAND_PORTS "[lid 0x1-0xa]\nvia = ib1\n[lid 49152-49409]\nvia = ib1-2\n");
    set("lid 0xA via=ib2");
    unset("lid 0xc001");
    CHECK_CONTAINS(written(), "[lid 1-9]\nvia = ib1\n\n[lid 10]\nvia = ib2\n\n[lid 0xc000]\n"
                              "via = ib1-2\n\n[lid 0xc002-0xc101]\nvia = ib1-2\n");
}
