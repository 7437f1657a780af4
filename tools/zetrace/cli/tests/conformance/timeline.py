"""Prints what a viewer would find in a timeline: slices, arrows, counters and arguments."""

import json
import sys
from collections import defaultdict

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

slices, arrows, counters, arguments = [], [], {}, {}


def read_perfetto(data):
    names, keys, tracks, stacks, causes = {}, {}, {}, defaultdict(list), {}

    def value(annotation):
        if annotation.dict_entries:
            return members(annotation.dict_entries)
        if annotation.array_values:
            return [value(item) for item in annotation.array_values]
        return getattr(annotation, annotation.WhichOneof("value"))

    def members(annotations):
        return {keys[each.name_iid]: value(each) for each in annotations}

    packets = Trace.FromString(data).packet
    assert packets[0].sequence_flags & packets[0].SEQ_INCREMENTAL_STATE_CLEARED
    for packet in packets:
        assert packet.trusted_packet_sequence_id == 1
        names.update((each.iid, each.name) for each in packet.interned_data.event_names)
        keys.update((each.iid, each.name) for each in packet.interned_data.debug_annotation_names)
        if packet.HasField("track_descriptor"):
            track = tracks[packet.track_descriptor.uuid] = packet.track_descriptor
            assert track.process.process_name or track.thread.tid or tracks[track.parent_uuid].process.pid

    for packet in sorted((each for each in packets if each.HasField("track_event")), key=lambda each: each.timestamp):
        event = packet.track_event
        track, stack = tracks[event.track_uuid], stacks[event.track_uuid]
        if event.type == TrackEvent.TYPE_SLICE_BEGIN:
            name = names[event.name_iid]
            stack.append((packet.timestamp, name))
            arguments[name] = members(event.debug_annotations)
            causes.update((flow, name) for flow in event.flow_ids)
            arrows.extend([causes[flow], name] for flow in event.terminating_flow_ids)
        elif event.type == TrackEvent.TYPE_SLICE_END:
            start, name = stack.pop()
            slices.append([start, packet.timestamp - start, name])
        else:
            assert event.type == TrackEvent.TYPE_COUNTER and track.counter.unit_name
            counters.setdefault(track.name, event.double_counter_value)
    assert not any(stacks.values())


def read_chrome(data):
    at, causes = {}, {}
    for event in json.loads(data)["traceEvents"]:
        place = (event["pid"], event.get("tid"), event.get("ts"))
        if event["ph"] == "X":
            at[place] = event["name"]
            slices.append([round(1000 * event["ts"]), round(1000 * event["dur"]), event["name"]])
            arguments[event["name"]] = event["args"]
        elif event["ph"] == "s":
            causes[event["id"]] = at[place]
        elif event["ph"] == "f":
            arrows.append([causes[event["id"]], at[place]])
        elif event["ph"] == "C":
            counters.setdefault(event["name"], event["args"]["value"])


with open(sys.argv[1], "rb") as file:
    (read_chrome if file.name.endswith(".json") else read_perfetto)(file.read())
json.dump({"slices": sorted(slices), "arrows": arrows, "counters": counters, "arguments": arguments}, sys.stdout)
