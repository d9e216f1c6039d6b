//! What every layer may use: text, files, the clock and refusals. It imports nothing else from this crate.

mod apply_mode;
pub mod clock;
pub mod descriptors;
mod diff;
pub mod files;
mod refusal;
pub mod text;

pub use apply_mode::ApplyMode;
pub use diff::{Diff, FileDiff};
pub use refusal::{ASK_FOR_REPAIR, Refusal, RefusalCode};

/// Runs blocking work without holding up the daemon's other tasks.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        // A panic has already ended the process, so the runtime is shutting down.
        Err(_) => std::future::pending().await,
    }
}
