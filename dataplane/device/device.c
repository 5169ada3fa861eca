#include "dataplane/device/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dataplane/device/xdp.h"
#include "dataplane/packet_pool.h"

static const struct {
    const char *scheme;
    const struct device_driver *driver;
    bool shareable;
} kinds[] = {
    [DEVICE_PCI] = {"pci", &pci_driver, false},
    [DEVICE_XDP] = {"xdp", &xdp_driver, false},
    [DEVICE_PACKET] = {"packet", &packet_driver, false},
    [DEVICE_TAP] = {"tap", &tap_driver, false},
    [DEVICE_MEMIF] = {"memif", &memif_driver, false},
    [DEVICE_VHOST] = {"vhost", &vhost_driver, false},
    [DEVICE_PCAP_LOOP] = {"pcap-loop", &pcap_loop_driver, true},
    [DEVICE_NULL] = {"null", &null_driver, true},
    [DEVICE_FLOWS] = {"flows", &flows_driver, true},
};

const char *device_format(const struct device_params *params, char text[DEVICE_TEXT_BYTES])
{
    snprintf(text, DEVICE_TEXT_BYTES, "%s:%s", kinds[params->kind].scheme, params->target);
    return text;
}

bool device_check_params(const struct device_params *params, struct error *error)
{
    if (params->kind == DEVICE_NONE)
        return FAIL(error, STATUS_BAD_INPUT, "a live port needs a device");
    if (params->kind >= RTE_DIM(kinds))
        return FAIL(error, STATUS_BAD_INPUT, "there is no device of kind %u", params->kind);
    if (strnlen(params->target, DEVICE_TARGET_BYTES) == DEVICE_TARGET_BYTES)
        return FAIL(error, STATUS_BAD_INPUT, "the device's name is longer than %d bytes",
                    DEVICE_TARGET_BYTES - 1);
    if (params->rx_queues > MAX_RX_QUEUES)
        return FAIL(error, STATUS_BAD_INPUT, "rx_queues is %u, and may be at most %d",
                    params->rx_queues, MAX_RX_QUEUES);
    return true;
}

bool device_check(const struct device_params *params, uint64_t *held_mbufs, struct error *error)
{
    const struct device_driver *driver = kinds[params->kind].driver;

    *held_mbufs = 0;
    return !driver->check || driver->check(params, held_mbufs, error);
}

int device_numa_node(const struct device_params *params)
{
    const struct device_driver *driver = kinds[params->kind].driver;

    return driver->numa_node ? driver->numa_node(params) : -1;
}

bool device_params_same(const struct device_params *a, const struct device_params *b)
{
    return a->kind == b->kind && !a->is_client == !b->is_client &&
           strcmp(a->target, b->target) == 0;
}

bool device_params_conflict(const struct device_params *a, const struct device_params *b)
{
    return device_params_same(a, b) && !kinds[a->kind].shareable;
}

struct device *device_open(const struct device_params *params, uint32_t promised_frames,
                           struct rte_mempool *mempool, struct error *error)
{
    const struct device_driver *driver = kinds[params->kind].driver;
    struct device *device = calloc(1, driver->struct_bytes);

    if (!device) {
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    *device = (struct device){.driver = driver,
                              .mempool = mempool,
                              .numa_node = device_numa_node(params),
                              .poll_fd = -1,
                              .promised_frames = promised_frames,
                              .params = *params};
    pause_support_start(&device->pauses, params);
    if (!driver->open(device, error)) {
        device_close(device);
        return NULL;
    }
    driver->watch(device);
    return device;
}

void device_close(struct device *device)
{
    device->driver->close(device);
    free(device);
}

unsigned device_take_frame(struct device *device, const uint8_t *frame, uint32_t bytes,
                           struct packet **packet)
{
    *packet = packet_from_frame(device->mempool, frame, bytes);
    device->polled_losses.no_memory += !*packet;
    return *packet != NULL;
}
