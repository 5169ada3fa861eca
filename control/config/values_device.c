/* Paths, and the `device` of a port: a kind, a colon and a target. */
#include <errno.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "control/config/flow_source.h"
#include "control/config/suggest.h"
#include "control/config/text.h"
#include "control/config/values.h"

#define PCI_MAX_BUS 0xff
#define PCI_MAX_SLOT 0x1f
#define PCI_MAX_FUNCTION 7

typedef bool target_parser(const char *text, char *target, struct error *error);

/* Reads up to eight hexadecimal digits and the character after them. */
static bool take_hex(const char **text, char follower, unsigned long max, unsigned long *value)
{
    size_t length = strspn(*text, HEX_DIGITS);

    if (length == 0 || length > 8 || (*text)[length] != follower)
        return false;
    *value = strtoul(*text, NULL, 16);
    *text += length + 1;
    return *value <= max;
}

static bool parse_pci_address(const char *text, char *target, struct error *error)
{
    bool has_domain = strchr(text, ':') != strrchr(text, ':');
    unsigned long domain = 0;
    unsigned long bus;
    unsigned long slot;
    unsigned long function;

    if ((has_domain && !take_hex(&text, ':', UINT32_MAX, &domain)) ||
        !take_hex(&text, ':', PCI_MAX_BUS, &bus) || !take_hex(&text, '.', PCI_MAX_SLOT, &slot) ||
        !take_hex(&text, '\0', PCI_MAX_FUNCTION, &function))
        return REFUSE(error, "a PCI address looks like 0000:3b:00.0");
    snprintf(target, DEVICE_TARGET_BYTES, "%04lx:%02lx:%02lx.%lx", domain, bus, slot, function);
    return true;
}

static bool parse_interface(const char *text, char *target, struct error *error)
{
    if (!strspn(text, LETTERS DIGITS "_") || text[strspn(text, LETTERS DIGITS "_.-")] ||
        strlen(text) >= IFNAMSIZ)
        return REFUSE(error, "an interface's name has 1 to %d letters, digits, _ . and -",
                      IFNAMSIZ - 1);
    memcpy(target, text, strlen(text) + 1);
    return true;
}

static bool parse_path(const char *text, char *target, struct error *error)
{
    if (!text[0])
        return REFUSE(error, "the path is missing");
    if (strlen(text) >= DEVICE_TARGET_BYTES)
        return REFUSE(error, "the whole path may be at most %d bytes long",
                      DEVICE_TARGET_BYTES - 1);
    memcpy(target, text, strlen(text) + 1);
    return true;
}

static bool parse_flows(const char *text, char *target, struct error *error)
{
    struct flow_source flows;

    /* Each key comes once, in an item of limited length, but blanks may pad them. */
    if (strlen(text) >= DEVICE_TARGET_BYTES)
        return REFUSE(error, "it may be at most %d bytes long", DEVICE_TARGET_BYTES - 1);
    memcpy(target, text, strlen(text) + 1);
    return flow_source_parse(text, &flows, error);
}

static bool parse_nothing(const char *text, char *target, struct error *error)
{
    target[0] = '\0';
    return !text[0] || REFUSE(error, "nothing may follow null:");
}

static const struct device_syntax {
    const char *prefix;
    enum device_kind kind;
    target_parser *parse;
} syntaxes[] = {
    {"pci:", DEVICE_PCI, parse_pci_address},      {"xdp:", DEVICE_XDP, parse_interface},
    {"packet:", DEVICE_PACKET, parse_interface},  {"tap:", DEVICE_TAP, parse_interface},
    {"memif:", DEVICE_MEMIF, parse_path},         {"vhost:", DEVICE_VHOST, parse_path},
    {"pcap-loop:", DEVICE_PCAP_LOOP, parse_path}, {"null:", DEVICE_NULL, parse_nothing},
    {"flows:", DEVICE_FLOWS, parse_flows},
};

const char *device_prefix(enum device_kind kind)
{
    for (size_t index = 0; index < COUNT_OF(syntaxes); index++)
        if (syntaxes[index].kind == kind)
            return syntaxes[index].prefix;
    return "";
}

static const struct device_syntax *find_syntax(const char *text, const char **target)
{
    for (size_t index = 0; index < COUNT_OF(syntaxes); index++) {
        size_t length = strlen(syntaxes[index].prefix);

        if (strncasecmp(text, syntaxes[index].prefix, length) == 0) {
            *target = text + length + strspn(text + length, BLANKS);
            return &syntaxes[index];
        }
    }
    return NULL;
}

static bool refuse_kind(const char *text, struct error *error)
{
    char typed[NAME_BYTES];
    struct guess guess = {.typed = typed};

    snprintf(typed, sizeof(typed), "%.*s:", (int)strcspn(text, ":"), text);
    for (size_t index = 0; index < COUNT_OF(syntaxes); index++)
        guess_consider(&guess, syntaxes[index].prefix);
    error_format(error, STATUS_BAD_INPUT, "it does not start with a kind of device");
    guess_append(&guess, error);
    return false;
}

static bool parse_device(const struct key *key, const char *text, void *field, struct error *error)
{
    struct device_params *device = field;
    const char *target;
    const struct device_syntax *syntax = find_syntax(text, &target);

    (void)key;
    if (!syntax)
        return refuse_kind(text, error);
    device->kind = (uint8_t)syntax->kind;
    memset(device->target, 0, sizeof(device->target));
    return syntax->parse(target, device->target, error);
}

static char *join_path(const char *prefix, const char *directory, const char *path,
                       struct error *error)
{
    if (!directory || !directory[0])
        directory = ".";

    char *absolute = directory[0] == '/' ? strdup(directory) : realpath(directory, NULL);
    char *joined = NULL;

    if (!absolute) {
        error_format(error, STATUS_SYSTEM, "cannot find the directory %s: %s", directory,
                     strerror(errno));
        return NULL;
    }
    while (strncmp(path, "./", 2) == 0)
        path += 2;
    if (asprintf(&joined, "%s%s%s%s", prefix, absolute,
                 absolute[strlen(absolute) - 1] == '/' ? "" : "/", path) < 0) {
        joined = NULL;
        (void)FAIL_NO_MEMORY(error);
    }
    free(absolute);
    return joined;
}

static char *copy_text(const char *text, struct error *error)
{
    char *copy = strdup(text);

    if (!copy)
        (void)FAIL_NO_MEMORY(error);
    return copy;
}

static bool is_relative(const char *path)
{
    return path[0] && path[0] != '/';
}

static char *anchor_device(const char *text, const char *directory, struct error *error)
{
    const char *target;
    const struct device_syntax *syntax = find_syntax(text, &target);

    if (syntax && syntax->parse == parse_path && is_relative(target))
        return join_path(syntax->prefix, directory, target, error);
    return copy_text(text, error);
}

static char *anchor_path(const char *text, const char *directory, struct error *error)
{
    return is_relative(text) ? join_path("", directory, text, error) : copy_text(text, error);
}

static bool parse_path_key(const struct key *key, const char *text, void *field,
                           struct error *error)
{
    (void)key;
    return parse_path(text, field, error);
}

const struct value_type type_path = {
    .parse = parse_path_key,
    .noun = "a file's path",
    .anchor = anchor_path,
};

const struct value_type type_device = {
    .parse = parse_device,
    .noun = "pci:ADDRESS, xdp:INTERFACE, packet:INTERFACE, tap:INTERFACE, memif:SOCKET, "
            "vhost:SOCKET, pcap-loop:FILE, flows:KEYS or null:",
    .anchor = anchor_device,
};

static bool parse_interface_key(const struct key *key, const char *text, void *field,
                                struct error *error)
{
    memset(field, 0, key->size);
    return parse_interface(text, field, error);
}

const struct value_type type_interface = {.parse = parse_interface_key,
                                          .noun = "a Linux interface's name"};
