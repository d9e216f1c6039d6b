//! Ctrl+C, TERM and a closed terminal ask for a clean stop.

use std::sync::atomic::{AtomicBool, Ordering};

use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};

static IS_REQUESTED: AtomicBool = AtomicBool::new(false);

extern "C" fn note(_signal: nix::libc::c_int) {
    IS_REQUESTED.store(true, Ordering::Relaxed);
}

pub fn catch() {
    let action = SigAction::new(SigHandler::Handler(note), SaFlags::SA_RESTART, SigSet::empty());
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        // SAFETY: the handler only stores to an atomic, and the other call restores what was there.
        unsafe {
            // Under nohup the signal is ignored, and must stay so.
            if let Ok(before) = sigaction(signal, &action)
                && matches!(before.handler(), SigHandler::SigIgn)
            {
                sigaction(signal, &before).ok();
            }
        }
    }
}

pub fn is_requested() -> bool {
    IS_REQUESTED.load(Ordering::Relaxed)
}
