//! Reads a request with its id. A request that cannot be read is still answered, if its id can be.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ts_rs::TS;
use uuid::Uuid;

use crate::base::Refusal;
use crate::events::RequestId;
use crate::text::{self, json_lines};

/// Room for a batch of the longest prompts, or a conversation to fork.
pub const MAX_REQUEST_BYTES: usize = 64 << 20;

/// `id` must be written first, so that it can be found in a request that is too long to keep.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct Envelope<R> {
    /// Minted by the client and kept across retries.
    pub id: Uuid,
    pub request: R,
}

pub struct Unreadable {
    pub id: Option<RequestId>,
    pub refusal: Refusal,
}

pub fn read<R: DeserializeOwned>(json: String) -> Result<(RequestId, R), Unreadable> {
    if json.len() > MAX_REQUEST_BYTES {
        return Err(too_long(&json, json.len() as u64));
    }
    // A child's request is JSON inside JSON, so the reader of its line has not seen these escapes.
    let mut bytes = json.into_bytes();
    json_lines::replace_lone_surrogates(&mut bytes);
    serde_json::from_slice(&bytes).map(|Envelope { id, request }| (RequestId(id), request)).map_err(|error| {
        let why = text::one_line(&error.to_string(), 200);
        let refusal = if error.is_data() {
            let fact = format!("the subagent daemon ({}) does not know this request: {why}", env!("CARGO_PKG_VERSION"));
            Refusal::unsupported(fact, "let its subagents finish, close every Pi on this session, and retry")
        } else {
            Refusal::invalid(format!("the request cannot be read: {why}"), "send a simpler, less deeply nested value")
        };
        let json = String::from_utf8_lossy(&bytes);
        let anywhere =
            || serde_json::from_str::<Envelope<serde::de::IgnoredAny>>(&json).ok().map(|it| RequestId(it.id));
        Unreadable { id: leading_id(&json).or_else(anywhere), refusal }
    })
}

/// `start` is the beginning of a request of `bytes`.
pub fn too_long(start: &str, bytes: u64) -> Unreadable {
    let fact = format!("the request is {bytes} bytes long; the limit is 64 MiB");
    let refusal = Refusal::invalid(fact, "put the material in a file, and name the file instead");
    Unreadable { id: leading_id(start), refusal }
}

pub fn leading_id(json: &str) -> Option<RequestId> {
    json.strip_prefix(r#"{"id":""#)?.get(..36)?.parse().ok().map(RequestId)
}
