-- Decodes the Ethernet frames in which Sluice carries InfiniBand, and hands what is inside to
-- Wireshark's own dissectors. Load it with `tshark -X lua_script:sluice.lua`, or copy it to
-- ~/.local/lib/wireshark/plugins/.

local ETHERTYPE = 0x88b5
local SUBTYPE = 0x49
local VERSION = 1
local HEADER_BYTES = 4
local FLOW_CONTROL_BYTES = 6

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
}
sluice.fields = fields
sluice.experts = experts

local infiniband = Dissector.get("infiniband")
local infiniband_link = Dissector.get("infiniband_link")

-- Wireshark reads two bytes past a flow-control packet, as ERF records are padded.
local function dissect_flow_control(packet, pinfo, tree)
    local padded = packet:bytes()
    padded:set_size(FLOW_CONTROL_BYTES + 2)
    infiniband_link:call(padded:tvb("Flow control"), pinfo, tree)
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
    if captured < length then
        -- A range that is open at its end keeps the frame's real length. Wireshark stops, and says
        -- so, where the capture does.
        if captured > 0 and length ~= FLOW_CONTROL_BYTES then
            pcall(infiniband.call, infiniband, buffer(HEADER_BYTES):tvb(), pinfo, tree)
        end
    elseif length == FLOW_CONTROL_BYTES then
        dissect_flow_control(buffer(HEADER_BYTES, length), pinfo, tree)
    else
        -- Wireshark has marked a malformed packet by the time that Lua hears of it.
        pcall(infiniband.call, infiniband, buffer(HEADER_BYTES, length):tvb(), pinfo, tree)
    end
    return buffer:len()
end

DissectorTable.get("ethertype"):add(ETHERTYPE, sluice)
