//! Writes `extension/wire.ts`.

use ts_rs::{Config, TS};

use super::*;

use crate::{executor, report};

#[test]
fn the_typescript_types_are_current() {
    let config = Config::new().with_large_int("number");
    macro_rules! declare {
        ($($name:ty),*) => { [$(format!("export {}\n", <$name>::decl(&config))),*].join("\n") };
    }
    let declarations = declare!(
        Startup,
        envelope::Envelope<Request>,
        Request,
        ToolsetLaunch,
        FieldNames,
        Query,
        ChildRequest,
        Checkpoint,
        Directions,
        executor::ChildSetup,
        crate::events::Spawnable,
        crate::events::ContextFiles,
        crate::events::CommandRule,
        crate::events::Permission,
        crate::roles::shell::CommandVerdict,
        Interrupter,
        crate::settings::Toolset,
        crate::settings::Trust,
        ParentMessage,
        report::Context,
        Session,
        Ledger,
        Host,
        Model,
        Announcement,
        Message,
        Reply,
        crate::base::RefusalCode,
        Command,
        Details,
        InboxChanges,
        Changes<Notice>,
        Notice,
        Tell,
        WhenIdle,
        Charge,
        report::ChildReport,
        report::State,
        report::Status,
        report::Outcome,
        report::Cause,
        report::ErrorKind,
        report::Phase,
        report::Activity,
        report::Truncation,
        report::Steering,
        report::SteerStatus,
        report::Deadline,
        report::Interruption,
        report::Cleanup,
        report::CleanupStatus,
        report::Proof,
        report::OmittedField,
        report::Workspace,
        report::WorkspaceStatus,
        report::CheckReport,
        report::CheckStatus,
        crate::base::Diff,
        crate::base::FileDiff,
        Disposal,
        GateTool,
        crate::events::Fence,
        report::ChildUsage,
        report::Usage,
        report::Cost,
        viewing::Subject,
        viewing::ViewUpdate,
        viewing::Row,
        viewing::RowStatus,
        viewing::JournalLine,
        report::describe::Tone,
        viewing::Item,
        viewing::ToolState,
        viewing::Dialog,
        viewing::DialogKind,
        viewing::DialogAnswer,
        report::Snapshot,
        WorkflowControl,
        Approval,
        crate::workflow::library::SavedWorkflow,
        report::workflow::WorkflowReport,
        report::workflow::WorkflowStanding,
        report::workflow::WorkflowStatus,
        report::workflow::StepCounts,
        report::workflow::PhaseProgress,
        report::HeldLock,
        report::PendingIntent
    );
    let header = "// Generated from src/protocol. To refresh it: UPDATE_GENERATED=1 cargo test";
    let expected = format!("{header}\n\nexport const PROTOCOL = {PROTOCOL};\n\n{declarations}");
    crate::testing::assert_generated("extension/wire.ts", expected.as_bytes());
}
