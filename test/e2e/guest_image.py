"""What a guest boots: Debian's kernel, and an initramfs made of this machine's own files."""

import fcntl
import functools
import lzma
import os
import platform
import re
import shlex
import shutil
import stat
import struct
from pathlib import Path

from support import BUILD, need, run, unavailable

CACHE = BUILD / "guests"
KERNEL_METAPACKAGE = "linux-image-amd64"
FETCH_PATIENCE_S = 900

# Serves the second serial port. A request is one line: a script, with printf's escapes.
# The answer is its output, errors and status, each ended by a record separator.
INIT = r"""#!/opt/busybox sh
set -e
/opt/busybox --install -s /opt/applets
export PATH=/usr/local/bin:/opt/applets HOME=/root
chmod 755 /  # or DPDK will not load its drivers
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
ip link set lo up
. /opt/modules
ulimit -l unlimited
set +e
exec </dev/ttyS1 3>/dev/ttyS1
stty raw -echo
printf 'ready\036' >&3
# Not in process 1, whose `read` would lose half a line if an orphan ended meanwhile.
(
    while IFS= read -r request; do
        sh -c "$(printf %b "$request")" </dev/null >&3 2>/run/errors 3>&-
        status=$?
        printf '\036%s\036%d\036' "$(cat /run/errors)" $status >&3
    done
)
exit
"""


def download_kernel(folder, *apt_options):
    """Returns apt's complaint, or None. The package's name changes with the kernel's ABI."""
    depends = run(need("apt-cache"), *apt_options, "depends", KERNEL_METAPACKAGE, status=None)
    if not (package := re.search(r"linux-image-\d\S+", depends.stdout)):
        return f"apt knows no {KERNEL_METAPACKAGE}"
    words = [need("apt-get"), *apt_options, "-o", "Acquire::Retries=3", "download", package[0]]
    done = run(*words, cwd=folder, status=None, timeout=FETCH_PATIENCE_S)
    return done.stderr if done.returncode else None


def fetch_kernel(folder):
    """Returns the package's path."""
    if download_kernel(folder):
        # The machine's lists are absent, or name a kernel that has left the archive.
        # Lists of our own need no root, and change nothing.
        (folder / "lists/partial").mkdir(parents=True)
        options = ("-o", f"Dir::State::Lists={folder}/lists", "-o", f"Dir::Cache={folder}/lists")
        run(need("apt-get"), *options, "update", status=None, timeout=FETCH_PATIENCE_S)
        if complaint := download_kernel(folder, *options):
            unavailable(f"Debian's kernel could not be downloaded: {complaint}")
        shutil.rmtree(folder / "lists")
    [package] = folder.glob("*.deb")
    return package


def decompressed(image):
    """QEMU boots the ELF file inside a bzImage directly, which saves emulating xz."""
    offset, length = struct.unpack_from("<II", image, 0x248)  # from the x86 boot protocol
    payload = image[(image[0x1F1] + 1) * 512 + offset :][:length]
    return lzma.LZMADecompressor().decompress(payload) if payload[1:5] == b"7zXZ" else image


@functools.cache
def kernel():
    """Returns a folder with `vmlinux` and `lib/modules`, unpacked from Debian's package once."""
    if platform.machine() != "x86_64":
        unavailable("guests run this machine's programs, which must be for x86-64")
    finished, partial = CACHE / "kernel", CACHE / "partial"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if finished.exists():
            return finished
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        package = fetch_kernel(partial)
        run(need("dpkg-deb"), "--extract", package, partial, timeout=FETCH_PATIENCE_S)
        package.unlink()
        [image] = partial.glob("boot/vmlinuz-*")
        (partial / "vmlinux").write_bytes(decompressed(image.read_bytes()))
        version = image.name.removeprefix("vmlinuz-")
        run(need("depmod"), "--basedir", partial, version, timeout=FETCH_PATIENCE_S)
        return partial.rename(finished)


class Image:
    """The contents of an initramfs. It starts with busybox, and serves any number of guests."""

    def __init__(self):
        self.entries = {}  # a path: its mode and contents, with folders before what they hold
        self.insmods = {}  # a module's path: its parameters, in the order of loading
        for folder in ("/dev", "/proc", "/sys", "/run", "/tmp", "/root", "/opt/applets"):
            self._add(Path(folder), stat.S_IFDIR | 0o755, b"")
        self.add_file("/init", INIT, 0o755)
        self.add_file("/etc/passwd", "root:x:0:0::/root:/opt/applets/sh\n")
        self.add_libraries(need("busybox"))
        self.add_file("/opt/busybox", Path(need("busybox")).read_bytes(), 0o755)

    def _add(self, path, mode, contents):
        for folder in reversed(path.parents[:-1]):
            self.entries.setdefault(folder, (stat.S_IFDIR | 0o755, b""))
        self.entries[path] = (mode, contents)

    def add_file(self, path, contents, mode=0o644):
        data = contents.encode() if isinstance(contents, str) else contents
        self._add(Path(path), stat.S_IFREG | mode, data)

    def mirror(self, *paths):
        """Adds files under their own paths, with every symbolic link on the way to them."""
        for path in paths:
            here = Path("/")
            for part in Path(path).absolute().parts[1:]:
                here = here / part
                if here.is_symlink():
                    self._add(here, stat.S_IFLNK | 0o777, os.fsencode(here.readlink()))
                    self.mirror(here.parent / here.readlink())
                here = here.resolve(strict=True)
            if here.is_file() and here not in self.entries:
                self.add_file(here, here.read_bytes(), stat.S_IMODE(here.stat().st_mode))

    def add_libraries(self, *paths):
        """Mirrors ELF files and all that they link with. Name here what a program will dlopen."""
        listing = run(need("ldd"), *paths, status=None).stdout  # which fails on a static program
        assert "not found" not in listing, listing
        self.mirror(*paths, *set(re.findall(r"(?:=> |\t)(/.*) \(0x", listing)))

    def add_programs(self, *programs):
        """Takes names on this machine's PATH, or paths. On the guest's, they hide busybox's."""
        paths = [Path(need(str(program))).absolute() for program in programs]
        self.add_libraries(*paths)
        for path in paths:
            self._add(Path("/usr/local/bin", path.name), stat.S_IFLNK | 0o777, os.fsencode(path))

    def add_modules(self, *modules):
        """Has each "NAME [PARAMETER=VALUE]..." loaded at boot, after those that it depends on."""
        [folder] = kernel().glob("lib/modules/*")
        modprobe = [need("modprobe"), "-C", os.devnull, "-d", kernel(), "-S", folder.name]
        for module in modules:
            name, _, parameters = module.partition(" ")
            listing = run(*modprobe, "--show-depends", name).stdout
            for file in map(Path, re.findall(r"^insmod (.*?\.ko\S*)", listing, re.MULTILINE)):
                path = f"/opt/kernel/{file.name}"
                self.add_file(path, file.read_bytes())
                self.insmods.setdefault(path, "")
                if file.name.partition(".")[0].replace("-", "_") == name.replace("-", "_"):
                    self.insmods[path] = parameters

    def write(self, path):
        """Writes a cpio archive in the "newc" format."""
        lines = (f"insmod {shlex.quote(file)} {words}\n" for file, words in self.insmods.items())
        self.add_file("/opt/modules", "".join(lines))
        entries = [*self.entries.items(), (Path("/TRAILER!!!"), (0, b""))]
        with open(path, "wb") as archive:
            for inode, (entry, (mode, contents)) in enumerate(entries, 1):
                name = os.fsencode(entry.relative_to("/")) + b"\0"
                fields = (inode, mode, 0, 0, 1, 0, len(contents), 0, 0, 0, 0, len(name), 0)
                for part in (b"070701" + b"%08x" * len(fields) % fields + name, contents):
                    archive.write(part + bytes(-len(part) % 4))
