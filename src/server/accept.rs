//! Opens a connection for each client of the socket, and for each child that asks for something.

use std::time::Duration;

use tokio::sync::{mpsc, oneshot};

use super::{child_channel, connection};
use crate::client::socket::Listener;
use crate::engine::mail::{ChildChannel, Mail, Shared};
use crate::files;

/// Runs until it is dropped.
pub async fn serve(listener: &Listener, mut channels: mpsc::UnboundedReceiver<ChildChannel>, shared: Shared) {
    let mut starter = Some(watch_starter());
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
