/* Reads a configuration from a file or from text. */
#include <libgen.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "control/config/block.h"
#include "control/config/ini.h"
#include "control/config/purpose.h"
#include "control/config/text.h"

static bool on_header(void *block, char *words, uint32_t line, struct error *error)
{
    char typed[EXCERPT_BYTES];

    snprintf(typed, sizeof(typed), "%s", EXCERPT(words));
    if (block_open(block, words, line, error))
        return true;
    error_prepend(error, "[%s]: ", typed);
    return false;
}

static bool on_key(void *block, const char *key, const char *value, uint32_t line,
                   struct error *error)
{
    return block_put(block, key, value, line, error);
}

static bool note_header(void *purpose, char *words, uint32_t line, struct error *error)
{
    const char *word = name_take_word(&words);

    (void)line, (void)error;
    if (word && purpose_find_kind(FOR_SWITCH, word) >= SWITCH_SECTION_COUNT &&
        purpose_find_kind(FOR_FABRIC, word) != SECTION_KIND_COUNT)
        *(enum purpose *)purpose = FOR_FABRIC;
    return true;
}

static bool skip_key(void *purpose, const char *key, const char *value, uint32_t line,
                     struct error *error)
{
    (void)purpose, (void)key, (void)value, (void)line, (void)error;
    return true;
}

/* A fault that stops this scan will stop the real one too, unless an earlier one does. */
static enum purpose find_purpose(const char *text, size_t length)
{
    enum purpose purpose = FOR_SWITCH;
    struct error ignored;

    (void)ini_scan(
        text, length, "",
        &(struct ini_handler){.header = note_header, .key = skip_key, .context = &purpose},
        &ignored);
    return purpose;
}

enum purpose config_purpose(const struct config *config)
{
    return config->purpose;
}

struct config *config_parse_for(enum purpose purpose, const char *text, size_t length,
                                const char *name, const char *directory, struct error *error)
{
    struct block block = {.config = store_new(name, error), .directory = directory};
    struct ini_handler handler = {.header = on_header, .key = on_key, .context = &block};

    if (block.config)
        block.config->purpose = purpose == FOR_EITHER ? find_purpose(text, length) : purpose;

    bool ok = block.config && ini_scan(text, length, name, &handler, error);

    block_close(&block);
    if (ok)
        return block.config;
    config_free(block.config);
    return NULL;
}

/* By its first line that says anything. */
static bool note_site_line(void *is_site, char *text, uint32_t line, struct error *error)
{
    static const char *const starts[] = {
        "vendid", "devid", "sysimgguid", "switchguid", "caguid",      "switch", "ca",
        "hca",    "sw",    "rt",         "chassis",    "non-chassis", "ibwarn"};
    size_t length = strspn(text, LETTERS "-");

    (void)line, (void)error;
    for (size_t index = 0; index < COUNT_OF(starts); index++)
        if (strlen(starts[index]) == length && strncasecmp(text, starts[index], length) == 0)
            *(bool *)is_site = true;
    return !length && text[0] != '['; /* a comment; any other line ends the scan */
}

static bool is_site_topology(const char *text, size_t length)
{
    bool is_site = false;
    const struct ini_handler handler = {
        .context = &is_site, .line = note_site_line, .is_verbatim = true};
    struct error ignored = {0};

    (void)ini_scan(text, length, "", &handler, &ignored);
    return is_site;
}

/* The output of ibnetdiscover stands for a fabric's file that names it. */
static struct config *parse_site(const char *path, const char *directory, struct error *error)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const char *quote = ini_quote_for(name) ?: "";
    struct config *config = NULL;
    struct stat status;
    char *text;

    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        (void)REFUSE(error, "%s: a site's topology is read more than once; save it in a file",
                     path);
    } else if (asprintf(&text,
                        "[fabric]\nmode = infiniband\ntopology = ibnetdiscover\ngraph = %s%s%s",
                        quote, name, quote) < 0) {
        (void)FAIL_NO_MEMORY(error);
    } else {
        config = config_parse_for(FOR_FABRIC, text, strlen(text), path, directory, error);
        free(text);
    }
    return config;
}

struct config *config_load_for(enum purpose purpose, const char *path, struct error *error)
{
    struct config *config = NULL;
    size_t length;
    char *text = ini_read_file(path, &length, error);

    if (!text)
        return NULL;

    char *path_copy = strdup(path);

    if (path_copy && purpose != FOR_SWITCH && is_site_topology(text, length))
        config = parse_site(path, dirname(path_copy), error);
    else if (path_copy)
        config = config_parse_for(purpose, text, length, path, dirname(path_copy), error);
    else
        (void)FAIL_NO_MEMORY(error);
    free(path_copy);
    free(text);
    return config;
}

struct config *config_parse(const char *text, size_t length, const char *name,
                            const char *directory, struct error *error)
{
    return config_parse_for(FOR_SWITCH, text, length, name, directory, error);
}

struct config *config_load(const char *path, struct error *error)
{
    return config_load_for(FOR_SWITCH, path, error);
}
