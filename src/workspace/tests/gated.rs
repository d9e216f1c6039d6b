//! Evidence and gated commits.

use serde_json::{Value, from_value, json};

use super::super::gate::{Commit, Evidence, Gate, Operation, Setback};
use super::super::transaction::CheckoutLock;
use super::*;

const SHA256_OF_ABC: &str = "BA7816BF8F01CFEA414140DE5DAE2223B00361A396177A9CB410FF61F20015AD";

fn bench() -> Bench {
    let bench = Bench::empty();
    bench.sh(r"printf abc > a; printf 'one\r\ntwo\r\n' > dos; chmod 700 dos; mkdir ../outside; ln -s ../outside out");
    bench
}

fn gate(bench: &Bench) -> Gate<'_> {
    Gate { root: &bench.root, umask: 0o022, run: &|name| if name == "pass" { Ok(()) } else { Err("exit 1".into()) } }
}

/// Certifies that `a` contains "b", lets `meanwhile` happen, and commits.
fn commit(bench: &Bench, meanwhile: &str, operations: Value, postconditions: Value) -> Result<Vec<PathBuf>, Setback> {
    let evidence = [Evidence::FileContains { path: "a".into(), text: "b".into() }];
    let fingerprint = gate(bench).verify(&evidence).unwrap();
    bench.sh(meanwhile);
    let (operations, postconditions): (Vec<Operation>, Vec<Evidence>) =
        (from_value(operations).unwrap(), from_value(postconditions).unwrap());
    let (before, receipt) = (listing(&bench.root), bench.home.join(uuid::Uuid::new_v4().to_string()));
    let commit = Commit {
        evidence: &evidence,
        fingerprint,
        operations: &operations,
        postconditions: &postconditions,
        receipt: &receipt,
    };
    let outcome = gate(bench).commit(&CheckoutLock::of_plain(&bench.home, &bench.root).take().unwrap(), &commit);
    assert_eq!((listing(&bench.root) != before, receipt.exists()), (outcome.is_ok(), outcome.is_ok()));
    outcome
}

#[test]
fn evidence_fails_closed_and_says_why() {
    let bench = bench();
    let verify = |evidence| gate(&bench).verify(&from_value::<Vec<Evidence>>(evidence).unwrap());
    let sound = json!([
        {"kind": "file_sha256", "path": "a", "sha256": SHA256_OF_ABC},
        {"kind": "file_contains", "path": bench.root.join("dos"), "text": "one\ntwo"},
        {"kind": "trusted_command", "name": "pass"},
    ]);
    verify(sound).unwrap();
    let unsound = json!([
        {"kind": "file_sha256", "path": "a", "sha256": "00"},
        {"kind": "file_contains", "path": "a", "text": "z"},
        {"kind": "file_contains", "path": "none", "text": "z"},
        {"kind": "trusted_command", "name": "fail"},
    ]);
    let sha256 = SHA256_OF_ABC.to_lowercase();
    let why =
        format!("a: its SHA-256 is {sha256}\na: it does not contain \"z\"\nnone: there is no such file\nfail: exit 1");
    assert_eq!(verify(unsound), Err(why));
}

#[test]
fn operations_apply_in_order_and_keep_a_files_form() {
    let bench = bench();
    let operations = json!([
        {"kind": "write", "path": "new/file", "content": "x y"},
        {"kind": "edit", "path": "new/../new/file", "oldText": "y", "newText": "z"},
        {"kind": "edit", "path": "dos", "oldText": "one\n", "newText": "1\n1\n"},
        {"kind": "delete", "path": "a"},
    ]);
    let holds = json!([{"kind": "file_contains", "path": "new/file", "text": "x z"}]);
    assert_eq!(commit(&bench, "", operations, holds).unwrap(), ["a", "dos", "new/file"].map(PathBuf::from));
    let after = listing(&bench.root);
    assert_eq!(after[Path::new("dos")], r"100700 1\r\n1\r\ntwo\r\n");
    assert_eq!((after[Path::new("new")].as_str(), after[Path::new("new/file")].as_str()), ("40755 ", "100644 x z"));
}

#[test]
fn a_failed_operation_or_postcondition_changes_nothing() {
    let bench = bench();
    let write = json!({"kind": "write", "path": "made/file", "content": "x"});
    let escapes = ["../outside/x", "out/x", "out", ".git/config", ".", bench.home.join("x").to_str().unwrap()]
        .map(|path| json!({"kind": "write", "path": path, "content": "x"}));
    let failures = [
        json!({"kind": "delete", "path": "none"}),
        json!({"kind": "edit", "path": "dos", "oldText": "o", "newText": "0"}),
        json!({"kind": "edit", "path": "a", "oldText": "z", "newText": "0"}),
        json!({"kind": "write", "path": "a/inside", "content": "x"}),
    ];
    for bad in escapes.into_iter().chain(failures) {
        assert!(matches!(commit(&bench, "", json!([write, bad]), json!([])), Err(Setback::RolledBack(_))), "{bad}");
    }
    let outcome = commit(&bench, "", json!([write]), json!([{"kind": "trusted_command", "name": "fail"}]));
    assert_eq!(outcome, Err(Setback::RolledBack("postcondition fail: exit 1".into())));
    assert!(listing(&bench.home.join("outside")).is_empty());
}

#[test]
fn any_change_to_the_evidence_voids_it() {
    for meanwhile in ["echo more >> a", "rm a"] {
        let outcome = commit(&bench(), meanwhile, json!([{"kind": "delete", "path": "dos"}]), json!([]));
        assert!(matches!(outcome, Err(Setback::Void(_))));
    }
}
