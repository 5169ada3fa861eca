/* Writes the reference page from the schema and the presets. */
#include <errno.h>
#include <inttypes.h>

#include "control/config/presets.h"
#include "control/config/purpose.h"
#include "control/config/schema_fabric.h"
#include "control/config/store.h"
#include "control/config/text.h"

static void write_key(FILE *out, const struct key *key)
{
    char description[DESCRIPTION_BYTES];

    fprintf(out, "| `%s` | %s | ", key->name, key_describe(key, description));
    if (key->fallback && !key->fallback_note)
        fprintf(out, "`%s`", key->fallback);
    else
        fprintf(out, "%s", key->required ? "must be given" : key->fallback_note);
    fprintf(out, " | %s", key->help);
    if (key->repeats)
        fprintf(out, " It may be repeated.");
    if (key->rival)
        fprintf(out, " Replaces `%s`.", key->rival);
    if (key->turns_on)
        fprintf(out, " Turns `%s` on.", key->turns_on);
    fprintf(out, " |\n");
}

/* Only a section that both modes have needs more than one table. */
enum key_group {
    KEYS_COMMON,
    KEYS_ETHERNET,
    KEYS_INFINIBAND,
    KEY_GROUP_COUNT,
};

static const struct key *key_in_group(const struct key *key, enum key_group group)
{
    enum mode mode = group == KEYS_INFINIBAND ? MODE_INFINIBAND : MODE_ETHERNET;
    bool is_common = !key->limit.applies && !key->in_infiniband;

    if (is_common != (group == KEYS_COMMON) || !mode_allows(&key->limit, mode))
        return NULL;
    return key_in_mode(key, mode);
}

static void write_keys(FILE *out, const struct section_schema *section, enum key_group group)
{
    static const char *const titles[] = {"", "With `mode = ethernet`:\n\n",
                                         "With `mode = infiniband`:\n\n"};
    bool started = false;

    for (size_t index = 0; index < section->key_count; index++) {
        const struct key *key = key_in_group(&section->keys[index], group);

        if (key && !started)
            fprintf(out, "\n%s| Key | Value | Default | Meaning |\n|---|---|---|---|\n",
                    titles[group]);
        if (key)
            write_key(out, key);
        started = started || key;
    }
}

static void write_section(FILE *out, const struct section_schema *section)
{
    fprintf(out, "\n## `%s`\n\n", section->usage);
    if (section->limit.applies)
        fprintf(out, "%s only. ", mode_title(section->limit.mode));
    fputs(section->help, out);
    if (section->syntax->max_words)
        fprintf(out, " For example: `%s`.", section->example);
    fputc('\n', out);
    for (unsigned group = 0; group < KEY_GROUP_COUNT; group++)
        write_keys(out, section, group);
}

static void write_profile(FILE *out, const char *name, const struct profile *profile)
{
    char text[4][UNIT_TEXT_BYTES];

    fprintf(out, "| `%s` | %" PRIu64 "B | %u | %u | %s | %s | %s | %uB | %s |\n", name,
            profile->buffer_bytes, profile->cell_bytes, profile->descriptors,
            duration_format(profile->latency_ps, text[0]), rate_format(profile->lane_bps, text[1]),
            size_format(profile->chip.pipeline_bytes, text[2]), profile->chip.tile_bytes_per_gbps,
            size_format(profile->chip.extra_headroom_bytes, text[3]));
}

static void write_profiles(FILE *out)
{
    fprintf(out,
            "\n## Profiles\n\n"
            "Cells, the three terms of the headroom sum, and buffers (as the pool that spans all "
            "memory) are those that SONiC gives each chip. Descriptors are those that Linux's "
            "mlxsw tests expect. Latencies are announced round figures.\n\n"
            "| Profile | `buffer` | `cell` | `descriptors` | `latency` | Lane rate | Headroom "
            "before a pause | Chip delay for each Gb/s | Extra headroom |\n"
            "|---|---|---|---|---|---|---|---|---|\n");
    for (unsigned id = 0; id < ETHERNET_PROFILE_COUNT; id++)
        write_profile(out, profile_choices[id].word, &profiles[id]);
    fprintf(out, "\nWhere no public figure was confirmed, another chip's stands in:\n\n");
    for (unsigned id = 0; id < ETHERNET_PROFILE_COUNT; id++)
        if (profiles[id].stand_ins)
            fprintf(out, "- `%s`: %s\n", profile_choices[id].word, profiles[id].stand_ins);
    fprintf(out,
            "\nInfiniBand's `quantum2` has a `latency` of %s, where the announced figure is under "
            "150 ns. The default `vl_buffer` is Sluice's own choice.\n",
            duration_format(profiles[PROFILE_QUANTUM2].latency_ps, (char[UNIT_TEXT_BYTES]){""}));
}

static void write_every_port(FILE *out)
{
    const struct section_schema *section = &schema[SECTION_EVERY_PORT];
    const char *separator = "";

    fprintf(out, "\n## `%s`\n\n%s It takes these keys of `%s`: ", section->usage, section->help,
            schema[SECTION_PORT].usage);
    for (const struct key *key = section->keys; key < section->keys + section->key_count; key++) {
        if (purpose_refuses_key(FOR_FABRIC, SECTION_EVERY_PORT, key))
            continue;
        fprintf(out, "%s`%s`", separator, key->name);
        separator = ", ";
    }
    fputs(".\n", out);
}

static void write_nics(FILE *out)
{
    fputs("\n## NICs\n\nA preset gives only these figures. The NICs share the other defaults of "
          "`[host]`, which are Sluice's own.\n\n| `nic` | Speed in all | Most planes | "
          "|\n|---|---|---|---|\n",
          out);
    for (unsigned id = 0; id < NIC_COUNT; id++)
        fprintf(out, "| `%s` | %s | %u | %s |\n", nic_choices[id].word,
                rate_format(nic_presets[id].speed_bps, (char[UNIT_TEXT_BYTES]){""}),
                nic_presets[id].planes, nic_presets[id].stand_ins ? nic_presets[id].stand_ins : "");
}

static void write_fabric(FILE *out)
{
    fputs(
        "\n# A fabric's file\n\nIt has the sections below, and these of the ones above, which then "
        "apply to every switch and name no port:",
        out);
    for (unsigned kind = 0; kind < SWITCH_SECTION_COUNT; kind++)
        if (!purpose_refuses_kind(FOR_FABRIC, kind) &&
            mode_allows(&schema[kind].limit, MODE_ETHERNET))
            fprintf(out, "%s `%s`", kind ? "," : "", schema[kind].word);
    fputs(
        ".\n\nSome of their defaults differ:\n\n| With | The default is |\n|---|---|\n"
        "| Any fabric | `qos = roce-lossless`, `histograms = off`, and the hosts' `signal_dscp` |\n"
        "| `congestion = rtt-ecn` | `ecn_after_adaptive = on`; and with `reports = on`, "
        "`queue_reports = on` and `queue_report_gap = 0` |\n"
        "| `congestion = hpcc` | `hop_records = on` |\n"
        "| `notifications = on` | `adaptive_notifications = on` |\n",
        out);
    for (unsigned kind = SWITCH_SECTION_COUNT; kind < SECTION_KIND_COUNT; kind++) {
        if (kind == SECTION_EVERY_PORT)
            write_every_port(out);
        else
            write_section(out, &schema[kind]);
    }
    write_nics(out);
}

bool config_write_reference(FILE *out, struct error *error)
{
    fprintf(
        out,
        "# Configuration reference\n\n"
        "Every section and key. `swctl help config` prints this page from the table that the "
        "parser reads. [Configuration](../configuration.md) explains syntax and precedence.\n\n"
        "Sizes take `B`, `KB`, `MB`, `GB` (1000s) or `KiB`, `MiB`, `GiB` (1024s). Rates take `K`, "
        "`M`, `G` or `T`, in bit/s. Times take `ns`, `us`, `ms`, `s`, `min` or `h`, and lengths "
        "`m` or `km`. Defaults are those of `qos = none`.\n");
    for (unsigned kind = 0; kind < SWITCH_SECTION_COUNT; kind++)
        write_section(out, &schema[kind]);
    write_profiles(out);
    fprintf(out,
            "\n## QoS presets\n\nEach is exactly these sections, beneath those of the file.\n");
    for (unsigned id = 0; id < QOS_COUNT; id++)
        fprintf(out, "\n### `qos = %s`\n\n%s\n\n```ini\n%s```\n", qos_choices[id].word,
                qos_presets[id].help, qos_presets[id].text);
    write_fabric(out);
    return (fflush(out) == 0 && !ferror(out)) ||
           FAIL(error, STATUS_SYSTEM, "cannot write the reference: %s", strerror(errno));
}
