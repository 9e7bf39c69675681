//! The envelope of every message.

use crate::wire::Put;
use crate::{Error, Result};

/// The only version spoken.
pub const VERSION: u8 = 4;
/// The length of a header.
pub const HEADER_BYTES: usize = 9;
/// The largest body of a request.
pub const BODY_BYTES_MAX: usize = 64 << 20;
/// The stream that events go out on.
pub const EVENT_STREAM: i16 = -1;

const RESPONSE_BIT: u8 = 0x80;

/// A request's header.
#[derive(Debug, Clone, Copy)]
pub struct Header {
    version: u8,
    pub(crate) flags: u8,
    /// The id that the reply must carry.
    pub stream: i16,
    pub(crate) opcode: u8,
    /// The length of the body.
    pub length: usize,
}

impl Header {
    /// Reads a header; [`Self::check`] says whether to go on.
    pub fn parse(bytes: [u8; HEADER_BYTES]) -> Self {
        let [version, flags, stream_high, stream_low, opcode, length @ ..] = bytes;
        let stream = i16::from_be_bytes([stream_high, stream_low]);
        Self { version, flags, stream, opcode, length: u32::from_be_bytes(length) as usize }
    }

    /// After an error, the connection's framing cannot be trusted.
    pub fn check(&self) -> Result<()> {
        // Drivers step down to a lower version only if they find these words.
        if self.version != VERSION {
            return Err(Error::Protocol(format!(
                "Invalid or unsupported protocol version ({}); supported versions are (4/v4)",
                self.version
            )));
        }
        if self.length > BODY_BYTES_MAX {
            return Err(Error::Protocol(format!(
                "a request of {} bytes is past the limit of {BODY_BYTES_MAX}",
                self.length
            )));
        }
        Ok(())
    }
}

/// A whole response frame, whose body `write` appends.
pub(crate) fn build(
    stream: i16,
    opcode: u8,
    capacity: usize,
    write: impl FnOnce(&mut Vec<u8>),
) -> Vec<u8> {
    let mut frame = Vec::with_capacity(HEADER_BYTES + capacity);
    frame.extend([VERSION | RESPONSE_BIT, 0]);
    frame.extend(stream.to_be_bytes());
    frame.push(opcode);
    frame.put_sized(write);
    frame
}
