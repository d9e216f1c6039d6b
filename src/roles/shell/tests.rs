//! Commands against patterns, and the judgement against what bash really runs.

use super::*;
use crate::events::Permission::{Allow, Ask, Deny};

fn only(patterns: &[&str]) -> CommandRules {
    [rule("*", Deny)].into_iter().chain(patterns.iter().map(|pattern| rule(pattern, Allow))).collect()
}

#[track_caller]
fn assert_all(rules: &CommandRules, expected: Permission, commands: &[&str]) {
    let differs = |command: &&&str| judge(command, std::slice::from_ref(rules)).permission != expected;
    assert_eq!(Vec::from_iter(commands.iter().filter(differs)), [&""; 0], "these are not {expected:?}");
}

#[test]
#[rustfmt::skip]
fn what_is_within_a_pattern_runs() {
    assert_all(&only(&["git:*", "npm run test:*", "wc -l", "./scripts/*"]), Allow, &[
        "git", "  git   status ", "git log --format='%h; $(x) `y`' -- src/*.rs", "'git' \"diff\" HEAD~1 @{u}",
        "git add . && git commit -m \"a\nb\" || git status; git log | wc -l", "git diff 2>&1 >/dev/null",
        "git status # ; rm x", "git log \\\n  -1", "git -C \"$HOME/a\" show ${REV} ~/b", "git apply < a.patch",
        "git grep \"end$\"", "npm run test", "npm run test:unit -- -w", "./scripts/check.sh now", "git log é漢😀", "",
    ]);
}

#[test]
#[rustfmt::skip]
fn what_is_not_provably_within_a_pattern_is_refused() {
    let deep = |depth| format!("git {}x{}", "$(".repeat(depth), ")".repeat(depth));
    assert_all(&only(&["git:*", "ls*", "wc -l", "npm test", "./scripts/*"]), Deny, &[
        "rm x", "gitx", "git; rm x", "git && rm x", "git || rm x", "git | sh", "git & rm x", "git\nrm x", "git |& rm",
        "git $(rm x)", "git `rm x`", "git \"$(rm x)\"", "git \"`rm x`\"", "git <(rm x)", "git >(rm x)",
        "git ${a:-$(rm x)}", "git $((a[$(rm x)]))", "git $[a]", "git ${a@P}", "git ${!a}", "git ${a:=b}",
        "git ${ rm x; }", "git $'\\''; rm x #'", "git $\\\n(rm x)", "git \"$\\\n(rm x)\"", "git > x", "git >> x",
        "git &> x", "git >| x", "git <> x", "git >& x", "> x", "git < /dev/stdin", "git {fd}>/dev/null",
        "git <<E\n$(rm x)\nE", "git <<< $(rm x)", "GIT_PAGER=rm git log", "PATH=. ; git", "a[$(rm x)]=1",
        "git() { rm x; }; git", "(rm x)", "{ rm x; }", "if git; then rm x; fi", "! rm x", "time rm x", "coproc rm x",
        "for a in b; do rm x; done", "[[ $(rm x) ]]", "$a status", "g?t status", "{rm,git} x", "./git", "/tmp/git",
        "ls/../../bin/rm x", "./scripts/../../bin/rm x", "'git status'", "'wc -l'", "wc -l x", "wc -l $a",
        "npm test *", "npm testing", "env git", "git 'open", "git \rrm", "git\0", "git #\nrm x", "git a#b; rm x",
        "git \\'; rm x; \\'", "git \"\\\\\"; rm x", "git # \\\nrm x", "git\u{a0}status", &deep(15), &deep(20_000),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_forbidden_command_is_refused_however_it_is_written() {
    let rules = vec![rule("rm:*", Deny), rule("git push *", Deny)];
    assert_all(&rules, Deny, &[
        "rm", "ls; rm x", "/bin/rm x", "\\rm x", "r''m x", "RM x", "a=1 rm x", "a=rm; $a x", "r? x", "env a=1 rm x",
        "sudo -u me rm x", "command rm x", "ls | xargs rm", "find . -exec rm {} +", "timeout 5 nice rm x",
        "bash -c 'rm x'", "env sh x", "eval ls", "env -S 'rm x'", "ls $(rm x)", "git push", "git -C . push origin",
        "git $a", "git pus{h,h}", "echo push | xargs git", "git 'push'", "git -C $a push",
        "printf -v 'a[$(rm x)]' b", "test -v 'a[$(rm x)]'", "a='b[$(rm x)]'; read \"$a\"", "[ -v 'a[$(rm x)]' ]",
    ]);
    assert_all(&rules, Allow, &[
        "ls *.rs > list", "a=1 npm test", "git status", "git log $a", "git log --grep push", "rmdir x", "echo rm",
        "timeout 5 npm test", "find . -name rm", "cd src && cat a | wc", "[ -f a ] && printf '[%s]' $a",
    ]);
}

#[test]
fn the_strictest_part_decides_and_the_reason_names_it() {
    let rules = vec![rule("*", Ask), rule("git *", Allow), rule("git push*", Deny)];
    assert_all(&rules, Ask, &["git log | less", "git log > x"]);
    assert_all(&rules, Deny, &["ls; git push", "ls $(git push)"]);
    let reason = judge("git log && rm -r x", &[only(&["git:*"])]).reason;
    assert!(
        reason.contains("the command \"rm -r x\" is not allowed") && reason.contains("allowed: `git *`"),
        "{reason}"
    );
}

/// Bash runs each allowed line in an empty folder, where `ok` is the only command and any other leaves a file behind.
/// `SHELL_LINES` sets how many lines are tried.
#[test]
fn bash_runs_nothing_else_in_a_line_that_is_allowed() {
    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        "ok", "ok ", " ok ", "no", " no ", " ", " ", "\n", "\t", ";", "&&", "||", "|", "&", "'", "'", "\"", "\"", "\\",
        "\\\n", "#", " #", "$", "$a", "${a}", "(", ")", "{", "}", "`", "<", ">", "<<<", "2>&1", ">/dev/null ", "=", "a=",
        "*", "[", "]", "!", ",", "-", "é", "; no", "$(no)", "\nno", "a[", "]=",
    ];
    const PRELUDE: &str = r#"ok() { :; }; no() { : > ran; }; command_not_found_handle() { : > ran; }; PATH=/nonexistent
        while IFS= read -r -d '' line; do (eval "$line"; wait) </dev/null >/dev/null 2>&1
        for file in *; do [ -e "$file" ] && { printf %s "$line"; exit; }; done; done"#;
    let (mut random, rules) = (fastrand::Rng::with_seed(15), [only(&["ok:*"])]);
    let count = std::env::var("SHELL_LINES").map_or(20_000, |count| count.parse().unwrap());
    let mut line = || {
        let pieces: Vec<_> = (0..random.usize(1..9)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
        format!("ok {}", pieces.concat())
    };
    let lines = (0..count).map(|_| line()).filter(|line| line.contains("no") || line.contains('>'));
    let lines: Vec<_> = lines.filter(|line| judge(line, &rules).permission == Allow).collect();
    assert!(lines.len() > 300, "{}", lines.len());
    let first_escape = |lines: &[String]| {
        let (dir, input) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
        std::fs::write(&input, lines.join("\0") + "\0").unwrap();
        let mut bash = std::process::Command::new("bash");
        let output = bash.args(["-c", PRELUDE]).current_dir(&dir).stdin(input.reopen().unwrap()).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    assert_eq!(first_escape(&["ok".into(), "ok; no".into()]), "ok; no");
    assert_eq!(first_escape(&lines), "");
}
