//! Reads a store through a subprocess that opens a copy of it.

use std::fs;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::signal::{SigSet, Signal};

use super::store::{Store, is_unfinished_snapshot};
use super::{Chain, Damage, Error, Fold};
use crate::events::Seq;
use crate::{files, text};

/// The hidden subcommand of `pi-subd` that runs `export`.
pub const SUBCOMMAND: &str = "export-store";
const EXIT_DAMAGED: i32 = 1;
const EXIT_UNAVAILABLE: i32 = 2;
const SILENCE_LIMIT: Duration = Duration::from_secs(30);

/// Feeds every record of the store at `db` to `chain`, up to the first damage.
pub(super) fn feed(db: &Path, chain: &mut Chain, fold: &mut impl Fold) -> Result<Option<Damage>, Error> {
    let no_room = |error| Error::Unreadable(format!("cannot make a temporary copy to read: {error}"));
    let scratch = tempfile::Builder::new().prefix("pi-sub-copy-").tempdir_in(files::temp_dir()).map_err(no_room)?;
    let (frames, theirs) = UnixStream::pair()?;
    frames.set_read_timeout(Some(SILENCE_LIMIT))?;
    let mut child = files::own_program()?
        .args([SUBCOMMAND.as_ref(), db, scratch.path()])
        .stdin(Stdio::null())
        .stdout(OwnedFd::from(theirs))
        .stderr(Stdio::piped())
        .spawn()?;
    let fed = chain.feed(&mut BufReader::with_capacity(1 << 16, frames), fold);
    if !matches!(fed, Ok(None)) {
        child.kill()?;
    }
    let mut reason = String::new();
    if let Some(stderr) = child.stderr.take() {
        stderr.take(4096).read_to_string(&mut reason).ok();
    }
    let status = child.wait()?;
    let unreadable = |reason: &str| {
        Ok(Some(Damage::StoreUnreadable { after: chain.head().seq, reason: text::one_line(reason, 200) }))
    };
    let crashed = [Signal::SIGABRT, Signal::SIGSEGV, Signal::SIGBUS, Signal::SIGILL].map(|signal| Some(signal as i32));
    match fed {
        Err(Error::Io(error)) if error.kind() == io::ErrorKind::WouldBlock => unreadable("sled hangs on it"),
        Ok(None) if status.code() == Some(EXIT_DAMAGED) => unreadable(&reason),
        Ok(None) if crashed.contains(&status.signal()) => unreadable("sled crashes on it"),
        // The subprocess was killed from outside or ran out of space, which says nothing about the store.
        Ok(None) if !status.success() => {
            let reason = if reason.is_empty() { status.to_string() } else { text::one_line(&reason, 200) };
            Err(Error::Unreadable(format!("cannot read a temporary copy of the store: {reason}")))
        }
        other => other,
    }
}

/// Runs in the subprocess, and writes the frames of `db` to standard output.
pub fn export(db: &Path, scratch: &Path) -> ! {
    let doomed = scratch.to_owned();
    let finish = move |code: i32, reason: &str| -> ! {
        write!(io::stderr(), "{reason}").ok();
        fs::remove_dir_all(&doomed).ok();
        std::process::exit(code)
    };
    let on_panic = finish.clone();
    // A panic on one of sled's threads would leave the others waiting for ever.
    std::panic::set_hook(Box::new(move |_| on_panic(EXIT_DAMAGED, "sled cannot make sense of it")));
    // With this signal blocked, a file size limit gives a failed write with a reason, and the copy is removed.
    SigSet::from(Signal::SIGXFSZ).thread_block().ok();
    if let Err(error) = copy_dir(db, scratch) {
        finish(EXIT_UNAVAILABLE, &error.to_string());
    }
    let exported = Store::open(scratch).and_then(|store| {
        // Open files outlive their names, so from here a kill leaves no copy behind.
        fs::remove_file(scratch.join("db"))?;
        let mut out =
            BufWriter::with_capacity(1 << 16, fs::File::from(nix::unistd::dup(io::stdout()).map_err(io::Error::from)?));
        let exported = store.reader().export(0..=Seq::MAX, &mut out);
        out.flush()?;
        std::mem::forget(store);
        exported
    });
    match exported {
        Ok(()) => finish(0, ""),
        Err(Error::Io(error)) if is_environmental(&error) => finish(EXIT_UNAVAILABLE, &error.to_string()),
        Err(Error::Store(reason)) => finish(EXIT_DAMAGED, &reason),
        Err(error) => finish(EXIT_DAMAGED, &error.to_string()),
    }
}

fn is_environmental(error: &io::Error) -> bool {
    use Errno::*;
    let causes = [ENOSPC, EDQUOT, EFBIG, ENOMEM, EMFILE, ENFILE, EAGAIN, EACCES, EROFS, EPIPE];
    // sled rewraps some errors, and keeps only their text.
    let text = error.to_string();
    causes.iter().any(|cause| text.contains(&format!("(os error {})", *cause as i32)))
}

fn copy_dir(from: &Path, to: &Path) -> io::Result<()> {
    for entry in from.read_dir()? {
        let entry = entry?;
        let (source, target) = (entry.path(), to.join(entry.file_name()));
        if entry.file_type()?.is_dir() {
            files::create_private_dir(&target)?;
            copy_dir(&source, &target)?;
        } else if !is_unfinished_snapshot(&source)
            // A live daemon's snapshot can be replaced under us.
            && let Some(mut source) = files::if_present(fs::File::open(source))?
        {
            io::copy(&mut source, &mut fs::File::create(target)?)?;
        }
    }
    Ok(())
}
