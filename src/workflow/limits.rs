//! Holds a script's process to its memory and processor time. A script can catch neither limit.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use rquickjs::allocator::{Allocator, RustAllocator};

use super::{End, FromScript};
use crate::text::json_lines;

const MAX_HEAP_BYTES: usize = 256 << 20;
/// Processor time rather than the clock, so that a busy or sleeping machine fails no script.
const MAX_TURN_MS: i64 = 3000;
/// Some built-in functions never look for an interrupt, so this much later the process ends itself.
const GRACE_MS: i64 = 500;
const WATCH_INTERVAL: Duration = Duration::from_millis(50);

pub const OUT_OF_TIME: &str =
    "the script computed for 3 s without waiting for an agent, so it may be in an endless loop";

/// QuickJS's own limit throws an error that `parallel` would turn into `null`, so this ends the process instead.
#[derive(Default)]
pub struct BoundedHeap {
    used: usize,
}

impl BoundedHeap {
    fn check_room(&self, bytes: usize) {
        if self.used.saturating_add(bytes) > MAX_HEAP_BYTES {
            exit_with_failure("the script ran out of memory: it may use 256 MiB");
        }
    }

    /// # Safety
    /// `block` must be null or come from `RustAllocator`.
    unsafe fn size(block: *mut u8) -> usize {
        if block.is_null() { 0 } else { unsafe { RustAllocator::usable_size(block) } }
    }
}

// SAFETY: every block is `RustAllocator`'s, and is passed on unchanged.
unsafe impl Allocator for BoundedHeap {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        self.check_room(size);
        let block = RustAllocator.alloc(size);
        self.used += unsafe { Self::size(block) };
        block
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        self.check_room(count.saturating_mul(size));
        let block = RustAllocator.calloc(count, size);
        self.used += unsafe { Self::size(block) };
        block
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        unsafe {
            self.used -= Self::size(block);
            RustAllocator.dealloc(block);
        }
    }

    unsafe fn realloc(&mut self, block: *mut u8, new_size: usize) -> *mut u8 {
        unsafe {
            self.used -= Self::size(block);
            self.check_room(new_size);
            let moved = RustAllocator.realloc(block, new_size);
            self.used += Self::size(if moved.is_null() { block } else { moved });
            moved
        }
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        unsafe { Self::size(block) }
    }
}

/// Watches each turn of the script from another thread.
pub struct Watchdog {
    turns: mpsc::Sender<mpsc::Receiver<()>>,
    pub is_overdue: Arc<AtomicBool>,
}

impl Watchdog {
    pub fn start() -> Self {
        let (turns, started) = mpsc::channel::<mpsc::Receiver<()>>();
        let is_overdue = Arc::new(AtomicBool::new(false));
        let flag = is_overdue.clone();
        std::thread::spawn(move || {
            for turn in started {
                let began = processor_ms();
                while turn.recv_timeout(WATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    let spent = processor_ms() - began;
                    flag.fetch_or(spent > MAX_TURN_MS, Ordering::Relaxed);
                    if spent > MAX_TURN_MS + GRACE_MS {
                        exit_with_failure(OUT_OF_TIME);
                    }
                }
            }
        });
        Self { turns, is_overdue }
    }

    pub fn watch<T>(&self, turn: impl FnOnce() -> T) -> T {
        let (_running, ended) = mpsc::channel();
        self.turns.send(ended).ok();
        turn()
    }
}

pub(super) fn exit_with_failure(why: &str) -> ! {
    let reply = FromScript { end: Some(End::Failed(why.into())), ..FromScript::default() };
    json_lines::encode(&reply).and_then(|line| io::stdout().write_all(&line)).ok();
    std::process::exit(0)
}

fn processor_ms() -> i64 {
    getrusage(UsageWho::RUSAGE_SELF).map_or(0, |usage| (usage.user_time() + usage.system_time()).num_milliseconds())
}
