//! The inspector shares nearly all of its code with the daemon, so it is built into `pi-subd`, which this program
//! starts under the inspector's name. That halves what users download.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let error = match std::env::current_exe().and_then(|path| path.canonicalize()) {
        Ok(own) => {
            let daemon = own.with_file_name("pi-subd");
            let name = own.with_file_name("pi-sub-inspect");
            let error = Command::new(&daemon).arg0(name).args(std::env::args_os().skip(1)).exec();
            format!("cannot run {}: {error}", daemon.display())
        }
        Err(error) => format!("cannot find this program's folder: {error}"),
    };
    writeln!(
        io::stderr(),
        "error: {error}\nhint: keep pi-sub-inspect and pi-subd in one folder, and link to them there"
    )
    .ok();
    ExitCode::from(2)
}
