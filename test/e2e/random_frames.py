"""Random frames for the router of conf/p4/router.ini: sound ones, and ones with faults."""

import struct
from ipaddress import ip_network

from frames import BROADCAST, Flow, arp_request, internet_checksum, mac_bytes
from generate import ROUTER_MAC, host_mac

IPV4, IPV6, TAG, SERVICE_TAG = 0x0800, 0x86DD, 0x8100, 0x88A8
TCP, UDP = 6, 17
IPV6_EXTENSIONS = (0, 43, 44, 51, 60)
TRUNK_PORT, TRUNK_VLAN = 4, 40

ROUTED = {
    4: "10.0.1.2 10.0.2.2 10.0.3.2 10.0.4.2 10.9.0.0/16 172.16.0.0/12 172.20.0.0/14",
    6: "fd00:1::2 fd00:2::2 fd00:3::2 fd00:4::2 fd00:9::/32 fd00:1000::/24 fd00:1000:4::/48",
}
SPECIAL = {
    4: "0.0.0.0 0.0.0.0/8 127.0.0.0/8 169.254.0.0/16 224.0.0.0/4 240.0.0.0/4 255.255.255.255"
    " 192.0.2.0/24 10.0.1.1 10.0.4.1 10.0.2.255 10.0.2.77 0.0.0.0/0",
    6: ":: ::1 ::ffff:127.0.0.0/104 ::/64 fe80::/10 fe80::ff:fe00:1 ff00::/8 ff00::/16 ff01::/16"
    " ff31::/16 ff02::1 2001:db8::/32 fd00:1::1 fd00:2::77 ::/0",
}


class FrameMaker:
    """Each choice goes wrong on its own, so some frames have several faults."""

    def __init__(self, random):
        self.random = random

    def mostly(self, usual, *unusual, odds=0.04):
        return self.random.choice(unusual) if self.random.random() < odds else usual

    def address(self, version, odds_of_special):
        """Inside a prefix, at one of its ends, or just outside."""
        names = self.mostly(ROUTED, SPECIAL, odds=odds_of_special)[version]
        network = ip_network(self.random.choice(names.split()))
        first, last = int(network[0]), int(network[-1])
        number = self.mostly(self.random.randint(first, last), first, last, odds=0.3)
        number = self.mostly(number, first - 1, last + 1, odds=0.1)
        return (number % 2**network.max_prefixlen).to_bytes(network.max_prefixlen // 8)

    def addresses(self, version):
        source = self.address(version, 0.2)
        return source + self.mostly(self.address(version, 0.25), source, odds=0.02)

    def payload(self, header_bytes):
        at_mtu = 1500 - header_bytes
        size = self.mostly(self.random.randint(20, 90), *range(21), odds=0.15)
        return self.random.randbytes(self.mostly(size, at_mtu, at_mtu + 1, 9300, odds=0.08))

    def hops(self):
        return self.mostly(self.random.randint(2, 255), 0, 1, 2, odds=0.08)

    def ipv4(self):
        options = self.random.randbytes(4 * self.mostly(0, *range(1, 11), odds=0.15))
        header_bytes = 20 + len(options)
        payload = self.payload(header_bytes)
        total = header_bytes + len(payload)
        header = bytearray(
            struct.pack(
                "!BBHHHBBxx",
                self.mostly(0x40 | header_bytes // 4, 0x44, 0x40, 0x4F, 0x35, 0x55, 0x65),
                self.random.getrandbits(8),
                self.mostly(total, total + 1, total - 1, header_bytes, header_bytes - 1, 0),
                self.random.getrandbits(16),
                self.mostly(0x4000, 0, 0x2000, 0x2001, 0x1000, 0x8000, odds=0.3),
                self.hops(),
                self.mostly(self.random.choice([TCP, UDP]), 1, 47, 132, odds=0.15),
            )
            + self.addresses(4)
            + options
        )
        # Checksums around which the TTL's change carries, reached by way of the identification.
        if wanted := self.mostly(None, b"\xfe\xfe", b"\xfe\xff", b"\xff\x00", b"\xff\xff", b"\0\0"):
            header[4:6], header[10:12] = bytes(2), wanted
            header[4:6] = internet_checksum(header)
        else:
            header[10:12] = self.mostly(internet_checksum(header), b"\x12\x34", odds=0.02)
        return IPV4, bytes(header) + payload

    def ipv6(self):
        protocol = self.mostly(self.random.choice([TCP, UDP]), 58, 59, 132, odds=0.15)
        payload = self.payload(40)
        if self.random.random() < 0.1:
            payload = bytes([protocol, self.mostly(0, 1, 200, odds=0.3)]) + bytes(6) + payload
            protocol = self.random.choice(IPV6_EXTENSIONS)
        size = len(payload)
        start = struct.pack(
            "!IHBB",
            self.mostly(6, 4, 7, 0) << 28 | self.random.getrandbits(28),
            self.mostly(size, size + 1, max(size - 1, 0), 0, 65535),
            protocol,
            self.hops(),
        )
        return IPV6, start + self.addresses(6) + payload

    def other(self, port):
        flow = Flow(host_mac(port), ROUTER_MAC, f"10.0.{port}.2", f"10.0.{port}.1")
        arp = arp_request(flow)[14:]
        return self.random.choice([(0x0806, arp), (0x88CC, arp), (0x8847, arp), (46, arp)])

    def tags(self, port):
        def tag(kind, vlan):
            return struct.pack("!HH", kind, self.random.getrandbits(4) << 12 | vlan)

        own = (
            tag(TAG, TRUNK_VLAN) if port == TRUNK_PORT else self.mostly(b"", tag(TAG, 0), odds=0.2)
        )
        return self.mostly(
            own, b"", tag(TAG, 0), tag(TAG, 41), tag(SERVICE_TAG, TRUNK_VLAN), own + tag(TAG, 7)
        )

    def macs(self, port):
        zero, group = "00:00:00:00:00:00", "01:00:5e:00:00:01"
        others = zero, group, BROADCAST, "01:80:c2:00:00:0e", "02:00:00:00:99:99"
        source = self.mostly(host_mac(port), zero, group, ROUTER_MAC)
        return mac_bytes(self.mostly(ROUTER_MAC, *others)) + mac_bytes(source)

    def frame(self, port):
        kind, packet = self.mostly(self.random.choice([self.ipv4, self.ipv6])(), self.other(port))
        frame = bytearray(self.macs(port) + self.tags(port) + kind.to_bytes(2) + packet)
        frame += bytes(self.mostly(0, 1, 18, odds=0.1))
        if self.random.random() < 0.04:
            frame[self.random.randrange(min(len(frame), 60))] ^= 1 << self.random.randrange(8)
        return bytes(frame[: self.mostly(None, *range(1, 80), odds=0.06)])
