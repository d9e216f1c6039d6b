//! Releases a child's session lock, once its processes are proven gone.

use std::path::Path;
use std::time::Duration;

use tokio::time::sleep;

use super::{Observer, Signal, off_thread};
use crate::events::{ChildEvent, Text};
use crate::process::lock;

pub async fn release(observer: Observer, session_file: Option<Text>) {
    // If the body that holds the path is lost, the lock cannot be found. The receipt still lets anyone take it over.
    if let Some(Ok(file)) = session_file.map(|file| observer.context.bodies.get_text(&file)) {
        let (path, run) = (lock::path_for(Path::new(&file)), observer.run);
        let attempt = || {
            let path = path.clone();
            off_thread(move || lock::release(&path, run))
        };
        if let Err(error) = attempt().await {
            crate::log(format_args!("cannot release {}: {error}", path.display()));
            observer.signal(Signal::ReleaseFailed(observer.handle)).await;
            while attempt().await.is_err() {
                sleep(Duration::from_secs(5)).await;
            }
        }
    }
    observer.saw(ChildEvent::LockReleased).await;
}
