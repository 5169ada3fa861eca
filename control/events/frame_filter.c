#include "control/events/frame_filter.h"

#include <inttypes.h>
#include <nss.h>
#include <stdlib.h>
#include <string.h>

#include <pcap/pcap.h>

#include "control/config/pointing.h"
#include "control/config/text.h"
#include "control/config/units.h"
#include "control/events/filter_fault.h"

#define SNAP_BYTES 262144
#define WORD_CHARACTERS LETTERS DIGITS "_"
#define CREDIT_WORD "credit"

struct frame_filter {
    struct bpf_program program;
};

static const struct lrh_word {
    const char *word;
    const char *field;
    uint64_t max;
} lrh_words[] = {
    {"slid", "link[6:2]", UINT16_MAX},
    {"dlid", "link[2:2]", UINT16_MAX},
    {"sl", "link[1] >> 4", 15},
    {"vl", "link[0] >> 4", 15},
};

static bool is_word(const char *at, size_t length, const char *word)
{
    return length == strlen(word) && memcmp(at, word, length) == 0;
}

/* Moves `*at` past the number. */
static bool spell_out_test(const struct lrh_word *word, const char *text, const char **at,
                           FILE *out, struct error *error)
{
    const char *number = *at + strspn(*at, BLANKS);
    size_t length = strspn(number, WORD_CHARACTERS);
    char digits[UNIT_TEXT_BYTES];
    uint64_t value;

    (void)snprintf(digits, sizeof(digits), "%.*s", (int)length, number);
    if (length >= sizeof(digits) || !integer_parse(digits, &value, error) || value > word->max)
        return REFUSE(error, "at character %td, %s needs a number from 0 to %" PRIu64,
                      number - text + 1, word->word, word->max);
    fprintf(out, "(len > 6 and %s == %" PRIu64 ")", word->field, value);
    *at = number + length;
    return true;
}

static bool spell_out_words(const char *text, FILE *out, struct error *error)
{
    for (const char *at = text; *at;) {
        const struct lrh_word *word = lrh_words;
        const char *start = at;
        size_t length = strspn(at, WORD_CHARACTERS);

        at += length ? length : 1;
        while (word < lrh_words + COUNT_OF(lrh_words) && !is_word(start, length, word->word))
            word++;
        if (is_word(start, length, CREDIT_WORD))
            fputs("(len == 6)", out);
        else if (word == lrh_words + COUNT_OF(lrh_words))
            fprintf(out, "%.*s", (int)(at - start), start);
        else if (!spell_out_test(word, text, &at, out, error))
            return false;
    }
    return true;
}

static bool compile(struct frame_filter *filter, const char *text, int link_type,
                    struct error *error)
{
    pcap_t *handle = pcap_open_dead(link_type, SNAP_BYTES);

    if (!handle)
        return FAIL_NO_MEMORY(error);

    /* libpcap takes a word that it does not know for a host, and would ask the DNS about a typo. */
    (void)__nss_configure_lookup("hosts", "files");

    bool compiled = pcap_compile(handle, &filter->program, text, true, PCAP_NETMASK_UNKNOWN) == 0 ||
                    REFUSE(error, "%s", pcap_geterr(handle));

    pcap_close(handle);
    return compiled;
}

static bool compile_for_infiniband(struct frame_filter *filter, const char *text,
                                   struct error *error)
{
    char *spelt = NULL;
    size_t bytes = 0;
    FILE *out = open_memstream(&spelt, &bytes);

    if (!out)
        return FAIL_NO_MEMORY(error);

    bool is_spelt = spell_out_words(text, out, error);
    bool compiled = (fclose(out) == 0 || FAIL_NO_MEMORY(error)) && is_spelt &&
                    compile(filter, spelt, DLT_INFINIBAND, error);

    if (!compiled && is_spelt)
        error_append(error, "; in InfiniBand, a filter tests slid N, dlid N, sl N, vl N, credit, "
                            "len and link[OFFSET:SIZE]");
    free(spelt);
    return compiled;
}

static bool compile_in_mode(struct frame_filter *filter, const char *text, bool is_infiniband,
                            struct error *error)
{
    return is_infiniband ? compile_for_infiniband(filter, text, error)
                         : compile(filter, text, DLT_EN10MB, error);
}

static bool compiles(const char *text, bool is_infiniband)
{
    struct frame_filter filter = {0};
    struct error error;
    bool is_sound = compile_in_mode(&filter, text, is_infiniband, &error) ||
                    strstr(error.message, "rejects all packets");

    pcap_freecode(&filter.program);
    return is_sound;
}

static void add_position(const char *text, bool is_infiniband, struct error *error)
{
    if (error->status != STATUS_BAD_INPUT || strstr(error->message, "at character"))
        return;

    size_t at = filter_find_fault(text, is_infiniband, compiles);

    error_prepend(error, "at character %zu, ", text_characters(text, at) + 1);
    error_point_at(error, text, at);
}

struct frame_filter *frame_filter_compile(const char *text, bool is_infiniband, struct error *error)
{
    struct frame_filter *filter = calloc(1, sizeof(*filter));

    if (!filter) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    if (strlen(text) > MAX_FILTER_BYTES)
        error_format(error, STATUS_BAD_INPUT, "it has more than %d characters", MAX_FILTER_BYTES);
    else if (compile_in_mode(filter, text, is_infiniband, error))
        return filter;
    else
        add_position(text, is_infiniband, error);
    error_prepend(error, "the filter '%s': ", EXCERPT(text));
    free(filter);
    return NULL;
}

void frame_filter_free(struct frame_filter *filter)
{
    if (filter)
        pcap_freecode(&filter->program);
    free(filter);
}

bool frame_filter_accepts(const struct frame_filter *filter, const uint8_t *frame,
                          uint32_t stored_bytes, uint32_t frame_bytes)
{
    const struct pcap_pkthdr header = {.caplen = stored_bytes, .len = frame_bytes};

    return pcap_offline_filter(&filter->program, &header, frame) != 0;
}
