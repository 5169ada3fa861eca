/* pci: a NIC that DPDK drives. */
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include <rte_eal.h>
#include <rte_pci.h>
#include <rte_string_fns.h>

#include "dataplane/device/nic.h"
#include "dataplane/host.h"

#define PCI_BASE_CLASS_NETWORK 2
#define PCI_FOLDER "/sys/bus/pci/devices/"

static bool full_address(const char *text, char address[PCI_PRI_STR_SIZE], struct error *error)
{
    struct rte_pci_addr parsed;

    if (rte_pci_addr_parse(text, &parsed) != 0)
        return FAIL(error, STATUS_BAD_INPUT, "it is not a PCI address, such as 0000:3b:00.0");
    rte_pci_device_name(&parsed, address, PCI_PRI_STR_SIZE);
    return true;
}

/* Mellanox NICs stay with their kernel driver, which shares them with DPDK. */
static bool driver_serves_dpdk(const char *driver)
{
    static const char *const drivers[] = {"vfio-pci", "uio_pci_generic", "igb_uio", "mlx5_core",
                                          "mlx4_core"};

    for (size_t index = 0; index < RTE_DIM(drivers); index++)
        if (strcmp(driver, drivers[index]) == 0)
            return true;
    return false;
}

static bool is_network_controller(const char *address)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), PCI_FOLDER "%s/class", address);
    return host_read_number(path, "", 0) >> 16 == PCI_BASE_CLASS_NETWORK;
}

static const char *kernel_driver(const char *address, char name[NAME_MAX])
{
    char path[PATH_MAX], link[PATH_MAX] = "";

    snprintf(path, sizeof(path), PCI_FOLDER "%s/driver", address);
    rte_strlcpy(name, readlink(path, link, sizeof(link) - 1) > 0 ? basename(link) : "no driver",
                NAME_MAX);
    return name;
}

static bool pci_check(const struct device_params *params, uint64_t *held_mbufs, struct error *error)
{
    char address[PCI_PRI_STR_SIZE], path[PATH_MAX], name[NAME_MAX];

    if (!full_address(params->target, address, error))
        return false;
    snprintf(path, sizeof(path), PCI_FOLDER "%s", address);
    if (access(path, F_OK) != 0)
        return FAIL(error, STATUS_SYSTEM,
                    "there is no such PCI device; `dpdk-devbind.py --status` lists them");
    if (!is_network_controller(address))
        return FAIL(error, STATUS_BAD_INPUT, "it is not a network controller");

    const char *driver = kernel_driver(address, name);

    if (!driver_serves_dpdk(driver))
        return FAIL(error, STATUS_SYSTEM,
                    "it is bound to %s; `dpdk-devbind.py --bind vfio-pci %s` takes it from Linux "
                    "for DPDK, and packet: shares it with Linux",
                    driver, address);

    /* A NIC may hold a chain for each descriptor, and a burst more than its rings. */
    *held_mbufs = 2 * ((uint64_t)nic_rx_descriptors(params) + ETHDEV_TX_DESCRIPTORS);
    return true;
}

/* Linux says -1 if the machine does not tell. */
static int pci_numa_node(const struct device_params *params)
{
    char address[PCI_PRI_STR_SIZE], path[PATH_MAX];
    struct error unused;

    if (!full_address(params->target, address, &unused))
        return -1;
    snprintf(path, sizeof(path), PCI_FOLDER "%s/numa_node", address);

    uint64_t node = host_read_number(path, "", UINT64_MAX);

    return node < RTE_MAX_NUMA_NODES ? (int)node : -1;
}

static bool pci_open(struct device *device, struct error *error)
{
    char address[PCI_PRI_STR_SIZE], name[NAME_MAX];

    if (!full_address(device->params.target, address, error))
        return false;
    if (rte_eal_iova_mode() == RTE_IOVA_VA && strstr(kernel_driver(address, name), "uio"))
        return FAIL(error, STATUS_SYSTEM,
                    "a NIC on a uio driver needs physical addresses, which the switch has only if "
                    "root starts it with such a NIC: use `swctl down` and `swctl up`, or vfio-pci");
    return nic_start(device, address, error);
}

const struct device_driver pci_driver = {
    NIC_DRIVER_FIELDS,
    .check = pci_check,
    .numa_node = pci_numa_node,
    .open = pci_open,
};
