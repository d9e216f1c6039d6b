//! Opens a connection for each client of the socket, and for each child that asks for something.

use std::time::Duration;

use tokio::sync::{mpsc, oneshot};

use super::{child_channel, connection};
use crate::client::socket::Listener;
use crate::engine::mail::{ChildChannel, Mail, Shared};
use crate::files;

/// How often the daemon checks that its socket is still there.
const SOCKET_CHECK: Duration = Duration::from_secs(1);

/// Runs until it is dropped.
pub async fn serve(listener: &mut Listener, mut channels: mpsc::UnboundedReceiver<ChildChannel>, shared: Shared) {
    let mut starter = Some(watch_starter());
    let mut checks = tokio::time::interval(SOCKET_CHECK);
    checks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            // In this order, so that the loop hears of the starter's connection before it hears that it has left.
            biased;
            accepted = listener.accept() => match accepted {
                Ok((stream, pid)) => connection::open(stream, pid, shared.clone()).await,
                // The daemon is most likely out of descriptors, which passes as children end.
                Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
            },
            Some(channel) = channels.recv() => child_channel::serve(channel, shared.clone()),
            Some(_) = async { Some(starter.as_mut()?.await) } => {
                starter = None;
                shared.post(Mail::StarterLeft).await;
            }
            _ = checks.tick() => {
                // A failure, such as a full disk, is tried again at the next check.
                if !listener.is_reachable() && listener.rebind().is_ok() {
                    crate::log(format_args!("the socket was removed, and is now {}", listener.path.display()));
                }
            }
        }
    }
}

/// Whoever started the daemon closes its stdin once it has connected, or by dying.
fn watch_starter() -> oneshot::Receiver<()> {
    let (left, has_left) = oneshot::channel();
    std::thread::spawn(move || {
        std::io::copy(&mut std::io::stdin(), &mut std::io::sink()).ok();
        files::detach(nix::unistd::dup2_stdin).ok();
        left.send(()).ok();
    });
    has_left
}
