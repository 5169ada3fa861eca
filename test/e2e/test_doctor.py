"""swctl doctor, on made-up machines: mock trees are mounted over /sys, /proc and /dev."""

import json
import os
import re
import shutil

import pytest
from support import SWCTL, need, run, swctl

NOBODY = 65534
NIC, SIBLING = "0000:3b:00.0", "0000:3b:00.1"
PCI, CPU = "sys/bus/pci/devices", "sys/devices/system/cpu"
PAGES = "sys/kernel/mm/hugepages/hugepages-2048kB"
SMALL = "[switch]\nbuffer = 1MiB\n[dataplane]\ncpus = 3\n[port swp1]\n"
ON_PCI = f"{SMALL}device = pci:{NIC}\n"
ENTER = """set -e; cd "$0"; mount --rbind /proc real-proc; ln -sfT "$0/real-proc/$$" proc/$$
    for name in sys dev proc; do mount -n --bind $name /$name; done; exec "$@" """


class Machine:
    """It starts out flawless, with one NIC. Its interfaces are those of the testbed's namespace."""

    def __init__(self, bed):
        self.bed, self.root = bed, bed.folder
        self.root.chmod(0o755)
        shutil.copy(SWCTL, self.root)
        for name in ("real-proc", "run"):
            (self.root / name).mkdir()
        os.chown(self.root / "run", NOBODY, NOBODY)
        self.link("proc/self", self.root / "real-proc/self")
        self.write("proc/meminfo", "MemTotal: 9000000 kB\nMemAvailable:    8388608 kB")
        self.write("proc/mounts", "none /dev/hugepages hugetlbfs rw 0 0")
        self.pages(1024, 1024)
        for name, text in {"online": "0-7", "isolated": "3,7", "nohz_full": "3,7"}.items():
            self.write(f"{CPU}/{name}", text)
        self.write(f"{CPU}/cpu3/topology/thread_siblings_list", "3,7")
        self.write(f"{CPU}/cpu3/cpufreq/scaling_governor", "performance")
        self.write("sys/devices/system/node/node0/cpulist", "0-3")
        self.write("sys/devices/system/node/node1/cpulist", "4-7")
        for name in ("null", "vfio/vfio", "vfio/12", "net/tun"):
            self.write(f"dev/{name}", "")
        self.device(NIC, "vfio-pci")

    def place(self, name):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        return path

    def write(self, name, text):
        self.place(name).write_text(f"{text}\n")

    def link(self, name, target):
        self.place(name).symlink_to(target)

    def pages(self, total, free, promised=0):
        for name, count in {"nr": total, "free": free, "resv": promised}.items():
            self.write(f"{PAGES}/{name}_hugepages", count)

    def device(self, address, driver, kind="0x020000", vendor="0x8086", interface=None):
        facts = {"class": kind, "vendor": vendor, "device": "0x1021", "numa_node": 0}
        for name, text in facts.items():
            self.write(f"{PCI}/{address}/{name}", text)
        self.write(f"sys/bus/pci/drivers/{driver}/unbind", "")
        self.link(f"{PCI}/{address}/driver", f"../../drivers/{driver}")
        self.link(f"{PCI}/{address}/iommu_group", "../../../../kernel/iommu_groups/12")
        self.link(f"sys/kernel/iommu_groups/12/devices/{address}", f"/{PCI}/{address}")
        if interface:
            self.write(f"{PCI}/{address}/net/{interface}/flags", "0x1003")

    def give_address(self, interface):
        self.bed.switches.ip(
            f"link add {interface} type veth", f"address add 192.0.2.7/24 dev {interface}"
        )

    def inside(self, *words, **options):
        enter = [need("unshare"), "--mount", "sh", "-c", ENTER, self.root]
        return self.bed.switches.run(*enter, *words, **options)

    def doctor(self, config, *flags, prefix=(), socket="run/s", **options):
        self.write("my leaf.ini", config)
        words = ["--socket", socket, "doctor", *(["my leaf.ini"] if config else []), *flags]
        return self.inside(*prefix, "./swctl", *words, **options)

    def faults(self, config=ON_PCI, **options):
        """The findings that are not ok, each as one text."""
        done = self.doctor(config, "--json", status=None, **options)
        faults = [f for f in json.loads(done.stdout)["findings"] if f["result"] != "ok"]
        assert done.returncode == any(fault["result"] == "problem" for fault in faults)
        for fault in faults:
            assert fault["fix"] or not config
            run("sh", "-n", "-c", "\n".join(fault["fix"]))
        return [
            "\n".join([f"{f['result']} {f['check']}: {f['message']}", *f["fix"]]) for f in faults
        ]

    def fault(self, start, config=ON_PCI, **options):
        [fault] = self.faults(config, **options)
        assert fault.startswith(start), fault
        return fault


@pytest.fixture
def machine(bed):
    return Machine(bed)


def as_nobody(memlock="65536"):
    user = [f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    return [need("prlimit"), f"--memlock={memlock}", need("setpriv"), *user]


def test_a_flawless_machine_passes_every_check(machine):
    lines = [line.split()[:2] for line in machine.doctor(ON_PCI).stdout.splitlines()]
    assert {result for result, _ in lines} == {"ok"}
    assert {check for _, check in lines} == {"hugepages", "drivers", "iommu", "cpus", "permissions"}


def test_too_few_hugepages_are_mended_by_the_fix(machine):
    machine.pages(100, 30, promised=10)
    fault = machine.fault("problem hugepages")
    needed_mib = int(re.search(r"(\d+) MiB of hugepages are needed, and 40 MiB are free", fault)[1])
    machine.inside("sh", "-c", fault.splitlines()[1])
    total = int((machine.root / PAGES / "nr_hugepages").read_text())
    assert total == 80 + -(-needed_mib // 2)
    machine.pages(total, total - 70, promised=10)
    assert machine.faults() == []


def test_hugepages_are_only_advised_unless_something_needs_them(machine):
    machine.pages(0, 0)
    null = f"{SMALL}device = null:\n"
    machine.fault("advice hugepages", null)
    machine.fault("problem hugepages", null + "[dataplane]\nhugepages = on")
    assert machine.faults(null + "[dataplane]\nhugepages = off") == []
    machine.fault("problem hugepages: pci: ports need", ON_PCI + "[dataplane]\nhugepages = off")
    huge = "[dataplane]\nhugepages = off\n[switch]\nbuffer = 8GiB\ndescriptors = 9000000"
    assert "8192 MiB are available" in machine.fault("problem hugepages", null + huge)


def test_a_container_that_sees_hugepages_may_lack_the_mount_or_the_right(machine):
    machine.write("proc/mounts", "none /dev/hugepages tmpfs rw 0 0")
    fault = machine.fault("advice hugepages: hugepages are reserved, but hugetlbfs is not mounted")
    assert fault.endswith("\nmount -t hugetlbfs nodev /dev/hugepages")
    machine.write("sys/fs/cgroup/hugetlb.2MB.max", 0)
    assert "may use only 0 MiB" in machine.fault("problem hugepages")


@pytest.mark.parametrize("size", ["buffer = 1MiB", "qos = roce-lossless"])
def test_the_memory_is_a_little_over_what_the_dataplane_asks_for(machine, size):
    machine.pages(0, 0)
    config = f"[switch]\n{size}\n[dataplane]\nhugepages = on\n[port swp1]\ndevice = null:\n"
    pattern = r"(\d+) MiB of hugepages are needed"
    estimate = int(re.search(pattern, machine.doctor(config, status=1).stdout)[1])
    words = [SWCTL, "--socket", "run/s"]
    machine.bed.cleanup.callback(run, *words, "down", cwd=machine.root, status=None)
    refusal = machine.inside(*words, "up", "my leaf.ini", status=3).stderr
    assert 1 <= estimate / int(re.search(pattern, refusal)[1]) < 1.1


def test_each_numa_node_with_a_nic_needs_the_whole_buffer(machine):
    machine.pages(0, 0)
    machine.device(SIBLING, "vfio-pci")
    config = f"{ON_PCI}[port swp2]\ndevice = pci:{SIBLING}"
    needs = []
    for node in (0, 1):
        machine.write(f"{PCI}/{SIBLING}/numa_node", node)
        needs.append(int(re.search(r"\d+", machine.faults(config)[0])[0]))
    assert needs[1] == pytest.approx(2 * needs[0], abs=1)


def test_a_nic_with_a_kernel_driver_is_rebound_unless_the_machine_uses_it(machine):
    machine.device(NIC, "i40e", interface="ens1")
    assert machine.fault(f"problem drivers: {NIC} is bound to i40e").splitlines()[1:] == [
        "modprobe vfio-pci",
        f"echo vfio-pci | tee /{PCI}/{NIC}/driver_override",
        f"echo {NIC} | tee /{PCI}/{NIC}/driver/unbind",
        f"echo {NIC} | tee /sys/bus/pci/drivers_probe",
    ]
    machine.write("sys/class/net/ens1/upper_bond0", "")
    assert "ens1 carries bond0" in machine.fault("problem drivers")
    machine.give_address("ens1")
    fault = machine.fault("problem drivers")
    assert "ens1 carries 192.0.2.7" in fault and "unbind" not in fault
    assert "\neditor 'my leaf.ini'  # " in fault


def test_a_bifurcated_nic_stays_with_the_kernel(machine):
    machine.device(SIBLING, "mlx5_core", vendor="0x15b3")
    machine.device(NIC, "vfio-pci", vendor="0x15b3")
    assert "echo mlx5_core | tee" in machine.fault("problem drivers")
    machine.device(NIC, "mlx5_core", vendor="0x15b3", interface="ens1")
    assert machine.faults() == []
    machine.give_address("ens1")
    assert "192.0.2.7" in machine.fault("advice drivers")


def test_devices_that_are_missing_down_or_in_use(machine):
    machine.fault("problem drivers: there is no network", f"{SMALL}device = pci:99:00.0")
    config = f"{SMALL}device = packet:ens1"
    machine.fault("problem drivers: there is no interface ens1", config)
    machine.write("sys/class/net/ens1/flags", "0x1002")
    assert machine.fault("advice drivers", config).endswith("\nip link set dev ens1 up")
    machine.write("sys/class/net/ens1/flags", "0x1003")
    machine.give_address("ens1")
    machine.fault("advice drivers: ens1 carries 192.0.2.7", config)
    assert machine.faults(f"{SMALL}device = xdp:ens1") == []


def test_the_active_siblings_of_an_iommu_group_are_listed(machine):
    machine.device("0000:3a:00.0", "pcieport", kind="0x060400")
    machine.device(SIBLING, "i40e")
    machine.device("0000:3b:00.2", "i40e", interface="ens3")
    machine.device("0000:3b:00.3", "vfio-pci")
    machine.device("0000:3c:00.0", "nvme", kind="0x010802")
    machine.give_address("ens3")
    spare, used, disk = machine.faults()
    assert f"problem iommu: {NIC} shares IOMMU group 12 with {SIBLING}" in spare
    assert f"{SIBLING}/driver/unbind" in spare
    assert "0000:3b:00.2" in used and "192.0.2.7" in used and "unbind" not in used
    assert "nvme" in disk and "unbind" not in disk


def test_no_iommu_is_a_problem_only_for_vfio(machine):
    machine.device(NIC, "i40e")
    machine.place(f"{PCI}/{NIC}/iommu_group")
    assert re.match(r"problem iommu.*intel_iommu=on", machine.faults()[1], re.S)
    machine.link(f"{PCI}/{NIC}/driver", "uio_pci_generic")
    machine.fault("advice iommu")


@pytest.mark.parametrize(
    ("name", "text", "start", "remedy"),
    [
        (f"{CPU}/online", "0-2", "problem cpus: cpus = 3", "from 0-2"),
        (f"{CPU}/isolated", "7", "advice cpus: CPU 3 would poll, but other", "isolcpus=3,7 "),
        (f"{CPU}/nohz_full", "(null)", "advice cpus: CPU 3 would poll, but has", "nohz_full=3,7"),
        (f"{CPU}/isolated", "3", "advice cpus: CPU 3 shares its core", f"0 | tee /{CPU}/cpu7/on"),
        (f"{CPU}/cpu3/cpufreq/scaling_governor", "powersave", "advice cpus", "echo performance"),
        (f"{PCI}/{NIC}/numa_node", "1", f"advice cpus: {NIC} is on NUMA node 1", "from 4-7"),
        (
            "sys/devices/system/node/node0/hugepages/hugepages-2048kB/nr_hugepages",
            "0",
            f"advice hugepages: {NIC} is on NUMA node 0",
            "tee /sys/devices/system/node/node0/",
        ),
    ],
)
def test_each_flaw_of_the_cpus_has_its_fix(machine, name, text, start, remedy):
    machine.write(name, text)
    assert remedy in machine.fault(start).partition("\n")[2]


def test_two_workers_on_one_core(machine):
    machine.fault("advice cpus: the workers on CPUs 3 and 7", ON_PCI + "[dataplane]\ncpus = 3, 7")


def test_an_ordinary_user_needs_vfio_and_locked_memory(machine):
    (machine.root / "dev/vfio/vfio").chmod(0o666)
    group, memory = machine.faults(prefix=as_nobody())
    assert group.endswith(f"Permission denied\nsudo chown {NOBODY} /dev/vfio/12")
    assert memory.endswith("allows 64 KiB\nsudo prlimit --pid $$ --memlock=unlimited")
    os.chown(machine.root / "dev/vfio/12", NOBODY, 0)
    allowed = ["--inh-caps=+ipc_lock", "--ambient-caps=+ipc_lock"]
    assert machine.faults(prefix=as_nobody() + allowed) == []


@pytest.mark.parametrize(
    ("kind", "lacking"),
    [
        ("packet:", ["NET_RAW"]),
        ("tap:", ["NET_ADMIN"]),
        ("xdp:", ["NET_RAW", "NET_ADMIN", "BPF", "PERFMON"]),
        ("null:\nhost_interface = ", ["NET_ADMIN"]),
    ],
)
def test_each_kind_of_port_needs_its_capabilities(machine, kind, lacking):
    config = f"{SMALL}device = {kind}ens1"
    machine.write("sys/class/net/ens1/flags", "0x1003")
    (machine.root / "dev/net/tun").chmod(0o666)
    assert re.findall(r"CAP_(\w+)", str(machine.faults(config, prefix=as_nobody()))) == lacking
    given = ",".join(f"+{name.lower()}" for name in [*lacking, "IPC_LOCK"])
    allowed = [f"--inh-caps={given}", f"--ambient-caps={given}"]
    assert machine.faults(config, prefix=as_nobody() + allowed) == []


def test_the_folders_of_sockets_must_be_there_and_open(machine):
    fault = machine.fault("problem permissions", socket="it's $HOME/s")
    machine.inside("sh", "-c", fault.splitlines()[1])
    assert machine.faults(socket="it's $HOME/s") == []
    config = f"{SMALL}device = memif:memif.sock"
    assert "memif.sock: Permission denied" in machine.fault("problem", config, prefix=as_nobody())


def test_without_a_configuration_there_is_only_advice(machine):
    machine.pages(0, 0)
    machine.device(SIBLING, "i40e")
    faults = machine.faults("")
    assert {"advice hugepages", "advice iommu"} <= {fault.split(":")[0] for fault in faults}
    assert f"{SIBLING} is bound to i40e" in machine.doctor("").stdout


def test_it_changes_nothing(machine):
    """With a flaw for every check, it makes only system calls that look."""
    machine.pages(0, 0)
    machine.device(NIC, "i40e", interface="ens1")
    machine.device(SIBLING, "i40e")
    machine.write(f"{CPU}/isolated", "")
    tracer = [need("strace"), "-f", "-o", "trace"]
    assert len({fault.split(":")[0] for fault in machine.faults(prefix=tracer, socket="no/s")}) == 5

    looking = """access faccessat faccessat2 newfstatat statx fstat stat lstat readlink readlinkat
        getdents64 getxattr getcwd read pread64 lseek close capget geteuid getpid getrandom
        sched_getaffinity brk mmap munmap mprotect arch_prctl set_tid_address set_robust_list rseq
        futex exit_group getsockname recvmsg"""
    allowed = [
        rf"({'|'.join(looking.split())})\(",
        r"openat\(.*, O_RDONLY(\|O_(CLOEXEC|DIRECTORY|NONBLOCK|NOFOLLOW))*\)",
        r"write\([12], ",
        r"fcntl\(\d+, F_GET",
        r"prctl\(PR_CAPBSET_READ",  # by a library that libpcap loads
        r"prlimit64\(0, \w+, NULL, ",
        r"(socket|bind)\(.*AF_NETLINK",
        r'sendto\(.*(RTM_GET(LINK|ADDR)|"\\24\\0\\0\\0\\2[26]\\0)',  # by name, or by number
        r'execve\("./swctl"',
        r"\+\+\+ exited",
    ]
    calls = [line.split(None, 1)[1] for line in (machine.root / "trace").read_text().splitlines()]
    assert any("iommu_group" in call for call in calls)
    assert "\n".join(call for call in calls if not re.match("|".join(allowed), call)) == ""


def test_it_runs_on_the_real_machine_and_refuses_a_bad_file(tmp_path):
    words = ["--socket", tmp_path / "s", "doctor"]
    assert " hugepages " in swctl(*words).stdout
    (tmp_path / "leaf.ini").write_text("[port swp1]\n")
    assert "needs a device" in swctl(*words, tmp_path / "leaf.ini", status=2).stderr
