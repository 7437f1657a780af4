//! Protobuf's wire format, and the numbers of the fields of Perfetto's messages that a timeline needs.
//!
//! Fields go straight into the output. To build a tree of messages first would take most of an export's time.

#[derive(Clone, Copy)]
pub(super) struct Field(u64);

pub(super) const PACKET: Field = Field(1);

pub(super) mod packet {
    use super::Field;

    pub const TIMESTAMP: Field = Field(8);
    pub const SEQUENCE: Field = Field(10);
    pub const EVENT: Field = Field(11);
    pub const INTERNED: Field = Field(12);
    pub const SEQUENCE_FLAGS: Field = Field(13);
    pub const TRACK: Field = Field(60);

    /// Bits of [`SEQUENCE_FLAGS`].
    pub const INTERNING_STARTS: u64 = 1;
    pub const INTERNING_IS_NEEDED: u64 = 2;
}

pub(super) mod track {
    use super::Field;

    pub const UUID: Field = Field(1);
    pub const NAME: Field = Field(2);
    pub const PROCESS: Field = Field(3);
    pub const THREAD: Field = Field(4);
    pub const PARENT: Field = Field(5);
    pub const COUNTER: Field = Field(8);
}

pub(super) mod process {
    use super::Field;

    pub const PID: Field = Field(1);
    pub const PLACE: Field = Field(3);
    pub const NAME: Field = Field(6);
}

pub(super) mod thread {
    use super::Field;

    pub const PID: Field = Field(1);
    pub const TID: Field = Field(2);
    pub const NAME: Field = Field(5);
}

pub(super) mod counter {
    use super::Field;

    pub const UNIT: Field = Field(6);
}

pub(super) mod event {
    use super::Field;

    pub const ANNOTATION: Field = Field(4);
    pub const KIND: Field = Field(9);
    pub const NAME: Field = Field(10);
    pub const TRACK: Field = Field(11);
    pub const VALUE: Field = Field(44);
    pub const FLOW: Field = Field(47);
    pub const ENDING_FLOW: Field = Field(48);

    /// Values of [`KIND`].
    pub const BEGIN: u64 = 1;
    pub const END: u64 = 2;
    pub const COUNTER: u64 = 4;
}

pub(super) mod annotation {
    use super::Field;

    pub const NAME: Field = Field(1);
    pub const UNSIGNED: Field = Field(3);
    pub const SIGNED: Field = Field(4);
    pub const FLOAT: Field = Field(5);
    pub const TEXT: Field = Field(6);
    pub const POINTER: Field = Field(7);
    pub const MEMBER: Field = Field(11);
    pub const ITEM: Field = Field(12);
}

pub(super) mod interned {
    use super::Field;

    pub const EVENT_NAME: Field = Field(2);
    pub const ANNOTATION_NAME: Field = Field(3);
}

pub(super) mod name {
    use super::Field;

    pub const ID: Field = Field(1);
    pub const TEXT: Field = Field(2);
}

enum WireType {
    Varint = 0,
    EightBytes = 1,
    Delimited = 2,
}

/// Appends the fields of a message.
pub(super) struct Message<'a>(pub &'a mut Vec<u8>);

impl Message<'_> {
    #[inline(always)]
    pub fn integer(&mut self, field: Field, value: impl Into<u64>) -> &mut Self {
        self.key(field, WireType::Varint);
        push_varint(self.0, value.into());
        self
    }

    /// A `fixed64`, or the bits of a `double`.
    pub fn fixed(&mut self, field: Field, value: u64) -> &mut Self {
        self.key(field, WireType::EightBytes);
        self.0.extend_from_slice(&value.to_le_bytes());
        self
    }

    #[inline]
    pub fn text(&mut self, field: Field, text: &str) -> &mut Self {
        self.nested(field, |Message(bytes)| bytes.extend_from_slice(text.as_bytes()))
    }

    #[inline(always)]
    pub fn nested(&mut self, field: Field, fill: impl FnOnce(&mut Self)) -> &mut Self {
        self.key(field, WireType::Delimited);
        // Most lengths fit one byte.
        let place = self.0.len();
        self.0.push(0);
        fill(self);
        match self.0.len() - place - 1 {
            length @ ..0x80 => self.0[place] = length as u8,
            length => self.put_long_length(place, length),
        }
        self
    }

    #[inline(never)]
    fn put_long_length(&mut self, place: usize, length: usize) {
        let mut varint = Vec::new();
        push_varint(&mut varint, length as u64);
        self.0.splice(place..=place, varint);
    }

    #[inline(always)]
    fn key(&mut self, Field(number): Field, wire_type: WireType) {
        push_varint(self.0, number << 3 | wire_type as u64);
    }
}

#[inline(always)]
fn push_varint(bytes: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
}

#[cfg(test)]
mod tests {
    use prost::Message as _;

    use super::{Field, Message};

    #[derive(prost::Message)]
    struct Sample {
        #[prost(uint64, optional, tag = "1")]
        integer: Option<u64>,
        #[prost(string, optional, tag = "16")]
        text: Option<String>,
        #[prost(fixed64, optional, tag = "47")]
        fixed: Option<u64>,
        #[prost(message, optional, boxed, tag = "60")]
        inner: Option<Box<Sample>>,
    }

    #[test]
    fn the_bytes_are_those_of_prost() {
        let mut random = fastrand::Rng::with_seed(4);
        for length in [0, 1, 120, 127, 128, 16_383, 16_384, 70_000] {
            let (number, text, mut bytes) =
                (random.u64(..) >> random.u32(..64), "x".repeat(length), Vec::new());
            Message(&mut bytes).integer(Field(1), number).fixed(Field(47), number).nested(
                Field(60),
                |inner| {
                    inner.text(Field(16), &text);
                },
            );
            let inner = Some(Box::new(Sample { text: Some(text), ..Sample::default() }));
            assert_eq!(
                bytes,
                Sample { integer: Some(number), text: None, fixed: Some(number), inner }.encode_to_vec()
            );
        }
    }
}
