//! `pi-sub` and the inspector share nearly all of their code with the daemon, so they are built into `pi-subd`. Each is
//! this small program, which starts `pi-subd` under its own name. That cuts what users download to a third.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

const NAME: &str = env!("CARGO_BIN_NAME");

pub fn main() -> ExitCode {
    let error = match std::env::current_exe().and_then(|path| path.canonicalize()) {
        Ok(own) => {
            let daemon = own.with_file_name("pi-subd");
            let name = own.with_file_name(NAME);
            let error = Command::new(&daemon).arg0(name).args(std::env::args_os().skip(1)).exec();
            format!("cannot run {}: {error}", daemon.display())
        }
        Err(error) => format!("cannot find this program's folder: {error}"),
    };
    writeln!(io::stderr(), "error: {error}\nhint: keep {NAME} and pi-subd in one folder, and link to them there").ok();
    ExitCode::from(2)
}
