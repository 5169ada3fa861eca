#include "test/control/config/fixture.h"

#define PORTS "[switch]\nqos = roce-lossless\n[port swp1-3]\n"
#define LIVE_PORT "[port swp1]\ndevice = null:\n"

static bool watches(const struct switch_params *params, unsigned port, uint64_t detect_ms,
                    uint64_t restore_ms, enum watchdog_action action)
{
    const struct watchdog_params *watchdog = &params->ports[port].watchdog;

    return watchdog->detect_ps == detect_ms * PS_PER_MS &&
           watchdog->restore_ps == restore_ms * PS_PER_MS && watchdog->action == action;
}

TEST(the_watchdog_is_on_where_a_section_reaches)
{
    CHECK_EQUAL(compiled(PORTS)->ports[0].watchdog.detect_ps, 0);
    CHECK(watches(compiled(PORTS "[watchdog]\n"), 2, 200, 200, WATCHDOG_DROP));
    CHECK_TEXT(warnings(), "");
    CHECK(watches(compiled(PORTS "[watchdog swp2]\n"), 1, 200, 200, WATCHDOG_DROP));
    CHECK_EQUAL(recompiled()->ports[0].watchdog.detect_ps, 0);

    const struct switch_params *params =
        compiled(PORTS "[watchdog swp2]\naction = alert\n[watchdog swp3]\nenabled = off\n"
                       "[watchdog]\ndetect = 100ms\naction = forward\n");

    CHECK(watches(params, 0, 100, 200, WATCHDOG_FORWARD));
    CHECK(watches(params, 1, 100, 200, WATCHDOG_ALERT));
    CHECK_EQUAL(params->ports[2].watchdog.detect_ps, 0);
}

TEST(the_watchdog_is_set_unset_and_written)
{
    loaded(PORTS);
    set("watchdog");
    set("watchdog swp1-2 restore=1s");
    CHECK_CONTAINS(written(), "[watchdog]\n\n[watchdog swp1-2]\nrestore = 1s\n");
    unset("watchdog swp1 restore");
    unset("port swp2");
    set("watchdog detect=1ms");
    unset("watchdog detect");
    CHECK(watches(recompiled(), 0, 200, 200, WATCHDOG_DROP));
    unset("watchdog");
    CHECK(now_means("[switch]\nqos = roce-lossless\n[port swp1,3]\n[watchdog swp1]\n"));
}

TEST(a_watchdog_that_cannot_work_is_pointed_out)
{
    CHECK_CONTAINS(refusal(PORTS "[watchdog swp4]\n"), "t.ini:4: there is no port swp4");
    CHECK_CONTAINS(refusal(PORTS "[watchdog]\ndetect = 0\n"),
                   "t.ini:5: detect = 0: it is too small");
    compiled("[port swp1]\n[watchdog]\n");
    CHECK_CONTAINS(warnings(), "t.ini:2: the watchdog has nothing to watch");
}

TEST(by_default_there_are_histograms_and_no_flows)
{
    static const char *const texts[] = {PORTS, INFINIBAND_PORTS};

    for (unsigned mode = 0; mode < 2; mode++) {
        const struct telemetry_params *telemetry = &compiled(texts[mode])->global.telemetry;

        CHECK(telemetry->histograms && !telemetry->flow_entries);
        CHECK(telemetry->records_per_s == 1000 && telemetry->record_burst == 256);
    }
}

TEST(a_slowdown_stretches_every_time_that_is_watched)
{
    const struct switch_params *params =
        compiled(PORTS "[switch]\nslowdown = 10\n[watchdog]\nrestore = 5ms\n[telemetry]\n"
                       "flow_idle = 2s\n[queue swp2 3]\nlatency_threshold = 3us\n"
                       "congestion_threshold = 9KB\n");

    CHECK(watches(params, 0, 2000, 50, WATCHDOG_DROP));
    CHECK_EQUAL(params->global.telemetry.flow_idle_ps, 20 * PS_PER_S);
    CHECK_EQUAL(params->ports[1].queues[3].watch.latency_ps, 30 * PS_PER_US);
    CHECK_EQUAL(params->ports[1].queues[3].watch.congestion_bytes, 9000);
    CHECK_EQUAL(params->ports[0].queues[3].watch.latency_ps, 0);
    params =
        compiled(INFINIBAND_PORTS "[switch]\nslowdown = 10\n[vl 2]\nlatency_threshold = 3us\n");
    CHECK_EQUAL(params->ports[3].link.lanes[2].watch.latency_ps, 30 * PS_PER_US);
}

static const struct live_params *live(const char *text)
{
    static struct live_params params;
    struct error error;
    struct switch_params *whole = config_compile(loaded(text), &params, NULL, &error);

    REQUIRE(whole);
    switch_params_free(whole);
    return &params;
}

#define IP(address) ip_format(address, (char[IP_TEXT_BYTES]){""})

TEST(http_is_off_until_asked_for_and_then_on_loopback)
{
    CHECK_EQUAL(live(LIVE_PORT)->http.port, 0);
    CHECK_EQUAL(live(LIVE_PORT "[http]\nport = 80\nenabled = off\n")->http.port, 0);

    const struct http_params *http = &live(LIVE_PORT "[http]\nport = 81\nhosts = a.lab,b\n")->http;

    CHECK_EQUAL(http->port, 81);
    CHECK_TEXT(IP(&http->address), "127.0.0.1");
    CHECK_TEXT(http->hosts, "a.lab, b");
    compiled(LIVE_PORT "[http]\nport = 80\naddress = ::\n");
    CHECK_CONTAINS(warnings(), "t.ini:5: :: is not a loopback address");
    CHECK_CONTAINS(refusal(LIVE_PORT "[http]\n"), "t.ini:3: [http] needs port");
    CHECK_CONTAINS(refusal("[http]\naddress = 127.0.0.1:80\n"), "the port goes in the key port");
    CHECK_CONTAINS(refusal("[http]\nhosts = a/b\n"), "a/b is not a name");
}

TEST(sflow_needs_only_a_collector)
{
    const struct sflow_params *sflow = &live(LIVE_PORT "[sflow]\ncollector = ::1\n")->sflow;

    CHECK_TEXT(IP(&sflow->collector), "::1");
    CHECK(sflow->port == 6343 && sflow->sample_rate == 4096 && sflow->counter_interval_s == 20);
    CHECK(sflow->sends_drops && !sflow->agent.family);
    CHECK_EQUAL(live(LIVE_PORT)->sflow.port, 0);
    CHECK_CONTAINS(refusal("[sflow]\ncollector = 0.0.0.0\n"), "not the address of any host");
    CHECK_CONTAINS(refusal(LIVE_PORT "[sflow]\ncollector = ::1\ncounter_interval = 1500ms\n"),
                   "t.ini:5: counter_interval = 1500ms is not whole seconds");
}
