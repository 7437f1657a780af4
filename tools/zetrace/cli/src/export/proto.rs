//! The part of Perfetto's protobuf messages that a timeline needs. Only the tags are on the wire.

use prost::Message;

/// Values of [`TrackEvent::kind`].
pub(super) mod kind {
    pub const BEGIN: u32 = 1;
    pub const END: u32 = 2;
    pub const COUNTER: u32 = 4;
}

/// Bits of [`Packet::sequence_flags`].
pub(super) mod interning {
    pub const STARTS: u32 = 1;
    pub const IS_NEEDED: u32 = 2;
}

#[derive(Message)]
pub(super) struct Packet {
    #[prost(uint64, optional, tag = "8")]
    pub timestamp: Option<u64>,
    #[prost(uint32, optional, tag = "10")]
    pub sequence: Option<u32>,
    #[prost(message, optional, tag = "11")]
    pub event: Option<TrackEvent>,
    #[prost(message, optional, tag = "12")]
    pub interned: Option<Interned>,
    #[prost(uint32, optional, tag = "13")]
    pub sequence_flags: Option<u32>,
    #[prost(message, optional, tag = "60")]
    pub track: Option<TrackDescriptor>,
}

#[derive(Message)]
pub(super) struct TrackDescriptor {
    #[prost(uint64, optional, tag = "1")]
    pub uuid: Option<u64>,
    #[prost(string, optional, tag = "2")]
    pub name: Option<String>,
    #[prost(message, optional, tag = "3")]
    pub process: Option<Process>,
    #[prost(message, optional, tag = "4")]
    pub thread: Option<Thread>,
    #[prost(uint64, optional, tag = "5")]
    pub parent: Option<u64>,
    #[prost(message, optional, tag = "8")]
    pub counter: Option<Counter>,
}

#[derive(Message)]
pub(super) struct Process {
    #[prost(uint32, optional, tag = "1")]
    pub pid: Option<u32>,
    #[prost(uint32, optional, tag = "3")]
    pub place: Option<u32>,
    #[prost(string, optional, tag = "6")]
    pub name: Option<String>,
}

#[derive(Message)]
pub(super) struct Thread {
    #[prost(uint32, optional, tag = "1")]
    pub pid: Option<u32>,
    #[prost(uint32, optional, tag = "2")]
    pub tid: Option<u32>,
    #[prost(string, optional, tag = "5")]
    pub name: Option<String>,
}

#[derive(Message)]
pub(super) struct Counter {
    #[prost(string, optional, tag = "6")]
    pub unit: Option<String>,
}

#[derive(Message)]
pub(super) struct TrackEvent {
    #[prost(message, repeated, tag = "4")]
    pub annotations: Vec<Annotation>,
    #[prost(uint32, optional, tag = "9")]
    pub kind: Option<u32>,
    #[prost(uint64, optional, tag = "10")]
    pub name: Option<u64>,
    #[prost(uint64, optional, tag = "11")]
    pub track: Option<u64>,
    #[prost(double, optional, tag = "44")]
    pub value: Option<f64>,
    #[prost(fixed64, repeated, packed = "false", tag = "47")]
    pub flows: Vec<u64>,
    #[prost(fixed64, optional, tag = "48")]
    pub ending_flow: Option<u64>,
}

#[derive(Message)]
pub(super) struct Annotation {
    #[prost(uint64, optional, tag = "1")]
    pub name: Option<u64>,
    #[prost(uint64, optional, tag = "3")]
    pub unsigned: Option<u64>,
    #[prost(int64, optional, tag = "4")]
    pub signed: Option<i64>,
    #[prost(double, optional, tag = "5")]
    pub float: Option<f64>,
    #[prost(string, optional, tag = "6")]
    pub text: Option<String>,
    #[prost(uint64, optional, tag = "7")]
    pub pointer: Option<u64>,
    #[prost(message, repeated, tag = "11")]
    pub members: Vec<Annotation>,
    #[prost(message, repeated, tag = "12")]
    pub items: Vec<Annotation>,
}

#[derive(Message)]
pub(super) struct Interned {
    #[prost(message, repeated, tag = "2")]
    pub event_names: Vec<Name>,
    #[prost(message, repeated, tag = "3")]
    pub annotation_names: Vec<Name>,
}

#[derive(Message)]
pub(super) struct Name {
    #[prost(uint64, optional, tag = "1")]
    pub id: Option<u64>,
    #[prost(string, optional, tag = "2")]
    pub text: Option<String>,
}
