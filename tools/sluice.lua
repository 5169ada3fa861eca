-- Decodes the Ethernet frames in which Sluice carries InfiniBand, and hands what is inside to
-- Wireshark's own dissectors. Load it with `tshark -X lua_script:sluice.lua`, or copy it to
-- ~/.local/lib/wireshark/plugins/.

local ETHERTYPE = 0x88b5
local SUBTYPE = 0x49
local VERSION = 1
local HEADER_BYTES = 4
local FLOW_CONTROL_BYTES = 6
local LRH_AND_BTH_BYTES = 20
local LRH_AND_GRH_BYTES = 48

local sluice = Proto("sluice", "Sluice InfiniBand encapsulation")
local fields = {
    subtype = ProtoField.uint8("sluice.subtype", "Subtype", base.HEX),
    version = ProtoField.uint8("sluice.version", "Version"),
    length = ProtoField.uint16("sluice.length", "Length"),
    padding = ProtoField.bytes("sluice.padding", "Padding"),
}
local experts = {
    version = ProtoExpert.new("sluice.unknown_version", "Unknown version",
        expert.group.UNDECODED, expert.severity.WARN),
    length = ProtoExpert.new("sluice.bad_length", "The length is 0, or more than the frame holds",
        expert.group.MALFORMED, expert.severity.ERROR),
    cut = ProtoExpert.new("sluice.cut", "What was not captured is shown as zeros",
        expert.group.UNDECODED, expert.severity.NOTE),
}
sluice.fields = fields
sluice.experts = experts

local infiniband = Dissector.get("infiniband")
local infiniband_link = Dissector.get("infiniband_link")

local function filled_with_zeros(range, length, name)
    local bytes = range:bytes()
    bytes:set_size(length)
    return bytes:tvb(name)
end

-- Wireshark has marked a malformed packet by the time that Lua hears of it.
local function dissect_packet(packet, pinfo, tree)
    pcall(infiniband.call, infiniband, packet, pinfo, tree)
end

-- Wireshark first takes a flow-control packet for an LRH, with LIDs and perhaps a GRH after it.
local function dissect_flow_control(packet, pinfo, tree)
    local padded = filled_with_zeros(packet, LRH_AND_GRH_BYTES, "Flow control")
    infiniband_link:call(padded, pinfo, tree)
    pinfo.src, pinfo.dst = pinfo.dl_src, pinfo.dl_dst
    pinfo.cols.info:append(string.format(" VL=%d FCTBS=%d FCCL=%d",
        packet:bitfield(16, 4), packet:bitfield(4, 12), packet:bitfield(20, 12)))
end

function sluice.dissector(buffer, pinfo, tree)
    if buffer:len() < HEADER_BYTES or buffer(0, 1):uint() ~= SUBTYPE then
        return 0 -- another experiment's
    end
    local item = tree:add(sluice, buffer(0, HEADER_BYTES))
    pinfo.cols.protocol = "Sluice"
    item:add(fields.subtype, buffer(0, 1))
    item:add(fields.version, buffer(1, 1))
    if buffer(1, 1):uint() ~= VERSION then
        item:add_proto_expert_info(experts.version)
        return buffer:len()
    end

    local length = buffer(2, 2):uint()
    local captured = buffer:len() - HEADER_BYTES
    item:add(fields.length, buffer(2, 2))
    if length == 0 or length > buffer:reported_len() - HEADER_BYTES then
        item:add_proto_expert_info(experts.length)
        return buffer:len()
    end
    if captured > length then
        item:add(fields.padding, buffer(HEADER_BYTES + length))
    end
    if captured >= length then
        local packet = buffer(HEADER_BYTES, length)
        if length == FLOW_CONTROL_BYTES then
            dissect_flow_control(packet, pinfo, tree)
        else
            dissect_packet(packet:tvb(), pinfo, tree)
        end
    elseif captured >= LRH_AND_BTH_BYTES then
        -- Lua cannot pass on a length beyond what was captured, and the LRH would seem to lie.
        item:add_proto_expert_info(experts.cut)
        dissect_packet(filled_with_zeros(buffer(HEADER_BYTES), length, "Packet"), pinfo, tree)
    end
    return buffer:len()
end

DissectorTable.get("ethertype"):add(ETHERTYPE, sluice)
