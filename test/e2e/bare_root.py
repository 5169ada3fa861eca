"""Minimal Debian systems in folders, and commands inside them."""

import os
import shlex

from support import ROOT, need, need_root, run, unavailable

PATIENCE_S = 3600
CLONE = "/home/sluice"
AS_NOBODY = "setpriv --reuid=nobody --regid=nogroup --clear-groups"

# Not chroot, under which Linux gives no user namespace. The mounts and processes end with it.
ENTER = """
mount --bind "$0" "$0"
cd "$0"
mount -t proc proc proc
mount -t tmpfs tmpfs run
mount --rbind /dev dev
mount --rbind /sys sys
pivot_root . mnt
umount -l mnt
exec "$@"
"""


def clone_to(folder):
    if not (ROOT / ".git").exists():
        unavailable("this is no clone")
    run(need("git"), "clone", "--quiet", f"file://{ROOT}", folder)
    return folder


class BareRoot:
    def __init__(self, folder):
        self.folder = folder

    @classmethod
    def bootstrap(cls, folder):
        need_root()
        run(need("debootstrap"), "--variant=minbase", "bookworm", folder, timeout=PATIENCE_S)
        root = cls(folder)
        # It has no init, and shares the machine's network while it installs.
        root.put("usr/sbin/policy-rc.d", b"#!/bin/sh\nexit 101\n").chmod(0o755)
        root.put("etc/dpkg/dpkg.cfg.d/quick", b"force-unsafe-io\n")
        root.put("etc/apt/apt.conf.d/lean", b'APT::Install-Recommends "false";\n')
        root.put("etc/hosts", b"127.0.0.1 localhost\n")
        return root

    def put(self, path, content):
        (self.folder / path).write_bytes(content)
        return self.folder / path

    def add_clone(self):
        clone_to(self.folder / CLONE.lstrip("/"))

    def shell(self, script, cwd="/tmp", online=False):
        """As root. With `online` it shares the machine's network, for apt-get."""
        words = [need("unshare"), "--mount", "--pid", "--fork", "--kill-child"]
        words += [] if online else ["--net"]
        script = f'sudo() {{ "$@"; }}\ncd {shlex.quote(cwd)}\n{script}'
        environment = {
            "PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
            "HOME": "/root",
            "LANG": "C.UTF-8",
            "DEBIAN_FRONTEND": "noninteractive",
        } | {name: value for name, value in os.environ.items() if name.endswith("_proxy")}
        # The `exit` keeps bash as process 1, where it reaps the daemons that have ended.
        words += ["sh", "-ec", ENTER, self.folder, "bash", "-ec", f"{script}\nexit"]
        done = run(*words, env=environment, timeout=PATIENCE_S, status=None)
        assert done.returncode == 0, f"{script}\n{done.stdout[-6000:]}\n{done.stderr[-3000:]}"
        return done.stdout
