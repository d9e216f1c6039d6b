//! What a child's conversation starts from.

use std::path::{Path, PathBuf};

use super::{Resolver, paths, resume};
use crate::daemon::arguments::{ContextMode, LaunchArguments};
use crate::events::{Keeping, Origin, RunId};
use crate::executor::Seed;
use crate::journal::Layout;
use crate::projections::Child;
use crate::report::guidance;
use crate::rules::{self, Refusal};

pub struct Start {
    pub origin: Origin,
    /// `None` saves nothing.
    pub file: Option<PathBuf>,
    pub seed: Option<Seed>,
    pub recap: Option<String>,
    pub remark: Option<String>,
}

impl Resolver<'_> {
    pub(super) fn start(&self, args: &LaunchArguments, run: RunId, cwd: &Path) -> Result<Start, Refusal> {
        let unsaved = |child: &Child| child.launch.prompt.keeping == Keeping::InMemory;
        // What an unsaved child said must not reach the disk by way of another.
        let persists = args.persist && !self.lead.is_some_and(unsaved) && !self.earlier.is_some_and(unsaved);
        let file = persists.then(|| Layout::sessions(self.agent_dir).join(format!("{run}.jsonl")));
        let fresh = Start { origin: Origin::Fresh, file, seed: None, recap: None, remark: None };
        let Some(name) = &args.resume else {
            return if args.context == Some(ContextMode::Fork) { self.fork(fresh) } else { Ok(fresh) };
        };
        let origin = Origin::Session(self.earlier.map(|child| child.handle));
        let session = |file: &Path| {
            let file = resume::check(file, cwd, self.host.session_file.as_deref())?;
            Ok(Start { origin, file: Some(file), seed: None, recap: None, remark: None })
        };
        let Some(earlier) = self.earlier else {
            if args.context == Some(ContextMode::Summary) {
                return Err(Refusal::new(
                    "context summary needs a handle in resume, not a file",
                    "use context session",
                ));
            }
            return session(&paths::absolute(name, self.host));
        };
        rules::check_resumable(earlier)?;
        let saved = resume::session_of(earlier, &self.contents.bodies);
        let remark = match args.context {
            Some(ContextMode::Summary) => None,
            Some(ContextMode::Auto) if !saved.as_ref().is_ok_and(|file| resume::is_saved(file)) => {
                Some(format!("the conversation of {} is not available, so it started from a summary", earlier.handle))
            }
            _ => return session(&saved?),
        };
        let recap = Some(guidance::recap(earlier, self.contents));
        Ok(Start { origin: Origin::Summary(earlier.handle), recap, remark, ..fresh })
    }

    fn fork(&self, fresh: Start) -> Result<Start, Refusal> {
        match self.conversation.filter(|_| fresh.file.is_some()) {
            Some(entries) => Ok(Start { origin: Origin::Fork, seed: Some(Seed::Entries(entries.clone())), ..fresh }),
            None => {
                Err(Refusal::new("this conversation cannot be forked", "put what the subagent needs in the prompt"))
            }
        }
    }
}
