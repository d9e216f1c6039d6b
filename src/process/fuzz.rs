//! Fuzzes locks. The input is a lock file, followed on the next line by the receipt that would release it.

use std::fs;

use serde_json::{Value, json};

use super::identity;
use super::lock::{self, State};
use crate::events::RunId;
use crate::fuzz::{self, Target};

const RUN: &str = "00000000-0000-0000-0000-000000000001";
const WORDS: &[&str] = &["journal", "runId", "supervisor", "pid", "boot", "proof", "Reboot", "Repair", "run", RUN];

#[test]
fn locks() {
    let dir = tempfile::tempdir().unwrap();
    let (path, receipts) = (dir.path().join("chat.subagent-lock"), dir.path().join("receipts"));
    fs::create_dir(&receipts).unwrap();
    let here = identity::own().unwrap().machine;
    // Both holders are from an earlier boot, so no pid is ever looked up.
    let holder = |machine| {
        let supervisor = json!({ "machine": machine, "boot": "earlier", "namespace": "n", "pid": 7, "started": 5 });
        json!({ "journal": "<journal>", "runId": RUN, "parentPid": 6, "supervisor": supervisor })
    };
    let receipt =
        json!({ "run": RUN, "proof": "Receipt", "leftovers": { "count": 1, "named": [{ "pid": 8, "name": "sh" }] } });
    let examples = [holder("<here>").to_string(), holder("far").to_string(), format!("{}\n{receipt}", holder("far"))];
    Target { examples: examples.map(String::into_bytes).into(), words: WORDS, quick_runs: 2000 }.run(|input| {
        let input = replace(&replace(input, "<journal>", dir.path().to_str().unwrap()), "<here>", &here);
        let (written, receipt) = input.split_at(memchr::memchr(b'\n', &input).unwrap_or(input.len()));
        fs::write(&path, written).unwrap();
        fs::write(receipts.join(format!("{RUN}.json")), receipt).unwrap();

        let state = lock::read(&path).unwrap();
        lock::release(&path, RunId(uuid::Uuid::from_u64_pair(0x5eed_5eed, 0x5eed_5eed))).unwrap();
        assert!(state != State::Free && path.exists(), "a lock was ignored, or released by another run");
        let has_proof = match &state {
            State::Held(holder) if holder.journal != dir.path() => return,
            State::Held(holder) => {
                let receipt = serde_json::from_slice::<Value>(receipt).unwrap_or_default();
                let names_it = receipt.to_string().contains(&holder.run_id.to_string());
                holder.supervisor.machine == here || names_it
            }
            _ => false,
        };
        match lock::check(&path) {
            Ok(run) => assert!(run.is_some() && has_proof, "a lock was passed without proof"),
            Err(refusal) => fuzz::assert_presentable(&refusal.to_string()),
        }
    });
}

fn replace(bytes: &[u8], placeholder: &str, with: &str) -> Vec<u8> {
    let found = memchr::memmem::find(bytes, placeholder.as_bytes());
    found.map_or(bytes.to_vec(), |at| [&bytes[..at], with.as_bytes(), &bytes[at + placeholder.len()..]].concat())
}
