//! The process that runs one script in QuickJS. The script can reach nothing but the globals of `globals.js`, and the
//! process ends when its input closes.

use std::io::{self, BufRead, Write};
use std::sync::atomic::Ordering;

use rquickjs::context::EvalOptions;
use rquickjs::{Context, Ctx, Function, Object, Runtime, Value};

use super::limits::{BoundedHeap, OUT_OF_TIME, Watchdog, exit_with_failure};

pub const SUBCOMMAND: &str = "run-script";
const GLOBALS: &str = include_str!("globals.js");
const MAX_STACK_BYTES: usize = 2 << 20;

pub fn serve() -> io::Result<()> {
    let runtime = Runtime::new_with_alloc(BoundedHeap::default()).map_err(io::Error::other)?;
    let watchdog = Watchdog::start();
    let is_overdue = watchdog.is_overdue.clone();
    runtime.set_max_stack_size(MAX_STACK_BYTES);
    runtime.set_interrupt_handler(Some(Box::new(move || is_overdue.load(Ordering::Relaxed))));
    runtime.set_host_promise_rejection_tracker(Some(Box::new(|ctx, promise, reason, is_handled| {
        let tracker = ctx.globals().get::<_, Function>("__trackRejection");
        tracker.and_then(|track| track.call::<_, ()>((promise, reason, is_handled))).ok();
    })));
    Context::full(&runtime).map_err(io::Error::other)?.with(|ctx| {
        let host = install(&ctx).map_err(io::Error::other)?;
        for line in io::stdin().lock().lines() {
            let line = line?;
            match watchdog.watch(|| turn(&ctx, &host, line)) {
                _ if watchdog.is_overdue.load(Ordering::Relaxed) => exit_with_failure(OUT_OF_TIME),
                Ok(reply) => writeln!(io::stdout(), "{reply}")?,
                Err(error) => exit_with_failure(&format!("the script broke its engine: {error}")),
            }
        }
        // Freeing a large heap takes time, and nobody waits for it.
        std::process::exit(0)
    })
}

fn evaluate<'js>(ctx: Ctx<'js>, source: String, name: String) -> rquickjs::Result<Value<'js>> {
    let mut options = EvalOptions::default();
    (options.strict, options.filename) = (false, Some(name));
    ctx.eval_with_options(source, options)
}

fn install<'js>(ctx: &Ctx<'js>) -> rquickjs::Result<Object<'js>> {
    let digest = Function::new(ctx.clone(), |text: String| blake3::hash(text.as_bytes()).to_string())?;
    let install: Function = evaluate(ctx.clone(), GLOBALS.into(), "globals".into())?.get()?;
    install.call((Function::new(ctx.clone(), evaluate)?, digest))
}

/// Every promise job runs before the next result is delivered, which is what makes a replay take the same course.
fn turn<'js>(ctx: &Ctx<'js>, host: &Object<'js>, message: String) -> rquickjs::Result<String> {
    host.get::<_, Function>("receive")?.call::<_, ()>((message,))?;
    ctx.drain_jobs().map_err(|_| rquickjs::Error::Exception)?;
    host.get::<_, Function>("report")?.call(())
}
