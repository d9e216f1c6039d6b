//! A record is stored as a frame that carries its own hash, so it can be picked out of a damaged store's raw bytes.
//!
//! `magic[4] format[1] length[2] seq[8] at[8] previous[32] event[..] hash[32]`, big-endian.

use std::io::{self, Read};

use bincode::config::{Configuration, Limit, LittleEndian, Varint};

use super::Error;
use crate::events::{Event, Hash, Head, Record, Seq, Timestamp};

pub const FORMAT: u8 = 1;
pub const MAGIC: [u8; 4] = *b"\xf5PSJ";
/// sled moves pages of larger values to files that it never syncs.
pub const MAX_FRAME_BYTES: usize = 4095;
const PREFIX_BYTES: usize = 7;
const HEADER_BYTES: usize = PREFIX_BYTES + 8 + 8 + 32;
/// bincode counts decoded bytes against its limit, and a small number decodes to eight.
const CODEC: Configuration<LittleEndian, Varint, Limit<{ 16 * MAX_FRAME_BYTES }>> =
    bincode::config::standard().with_limit();

pub type Frames = Vec<(Seq, Vec<u8>)>;

pub fn encode_all(mut head: Head, events: &[(Timestamp, Event)]) -> Result<(Frames, Head), Error> {
    let mut frames = Vec::with_capacity(events.len());
    for (at, event) in events {
        let payload = bincode::serde::encode_to_vec(event, CODEC).map_err(io::Error::other)?;
        let length = HEADER_BYTES + payload.len() + 32;
        if length > MAX_FRAME_BYTES {
            return Err(Error::Oversized(event.kind()));
        }
        let seq = head.seq + 1;
        let (length, number, time) = ((length as u16).to_be_bytes(), seq.to_be_bytes(), at.0.to_be_bytes());
        let mut frame = [&MAGIC[..], &[FORMAT], &length, &number, &time, &head.hash.0, &payload].concat();
        head = Head { seq, hash: Hash::of(&frame) };
        frame.extend(head.hash.0);
        frames.push((seq, frame));
    }
    Ok((frames, head))
}

/// The length of the frame that `bytes` begins with, if they look like one.
pub fn length(bytes: &[u8]) -> Option<usize> {
    let [_format, high, low] = *bytes.strip_prefix(&MAGIC)?.first_chunk()?;
    Some(usize::from(u16::from_be_bytes([high, low]))).filter(|n| (HEADER_BYTES + 32..=MAX_FRAME_BYTES).contains(n))
}

/// Returns `None` if the frame is altered. An intact frame that cannot be decoded was written by a later version.
pub fn decode(frame: &[u8]) -> Result<Option<Record>, Error> {
    let fields = || {
        let (hashed, hash) = frame.split_last_chunk::<32>()?;
        let (prefix, rest) = hashed.split_first_chunk::<PREFIX_BYTES>()?;
        let (seq, rest) = rest.split_first_chunk::<8>()?;
        let (at, rest) = rest.split_first_chunk::<8>()?;
        let (previous, payload) = rest.split_first_chunk::<32>()?;
        (Hash::of(hashed).0 == *hash).then_some((prefix[MAGIC.len()], *seq, *at, *previous, payload, *hash))
    };
    let Some((format, seq, at, previous, payload, hash)) = fields() else { return Ok(None) };
    match bincode::serde::decode_from_slice(payload, CODEC) {
        Ok((event, used)) if format == FORMAT && used == payload.len() => Ok(Some(Record {
            seq: Seq::from_be_bytes(seq),
            at: Timestamp(i64::from_be_bytes(at)),
            previous: Hash(previous),
            hash: Hash(hash),
            event,
        })),
        _ => Err(Error::NewerFormat),
    }
}

/// Reads the next frame of a stream into `buffer`, and returns `None` at the end. Bytes that are not a frame are
/// returned as they are, for `decode` to reject.
pub fn read_frame<'a>(stream: &mut impl Read, buffer: &'a mut [u8; MAX_FRAME_BYTES]) -> io::Result<Option<&'a [u8]>> {
    let read = stream.read_exact(&mut buffer[..PREFIX_BYTES]).and_then(|()| {
        let end = length(buffer).unwrap_or(PREFIX_BYTES);
        stream.read_exact(&mut buffer[PREFIX_BYTES..end]).map(|()| end)
    });
    match read {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(None),
        other => other.map(|end| Some(&buffer[..end])),
    }
}
