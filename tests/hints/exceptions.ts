// The hints that no row in this folder quotes, by their wording in the source.

/** With the name of the test that follows it. */
export const FOLLOWED_ELSEWHERE: Record<string, string> = {
  "`{}` ends it": "after a total crash, Pi warns, lists and repairs what is left",
  "`{}` ends what is left, and then releases its slot and lock": "after a total crash, Pi warns, lists and repairs",
  ", or clean up with /subagents audit repair": "after a total crash, Pi warns, lists and repairs",
  "Subagents: {}{}. See /subagents audit{}.": "after a total crash, Pi warns, lists and repairs",
  "make sure that nothing uses the session, then run {}": "a garbage lock stays until it is forced",
  "make sure that it has stopped there, then run {}": "a reused pid, or one from another machine or container",
  "`kill -CONT {}` wakes it if it was suspended. `kill -9 {}` ends it and its running subagents, and loses no report":
    "a frozen daemon fails each call with its pid",
  "Pi never asked you about this project; {}": "what a cloned project would gain is held back and named",
  "{}: /subagents doctor": "the slash commands that hints name work as they are written",
  "{} not applied: /subagents diff {}": "the slash commands that hints name work as they are written",
  "launch it again in ten seconds": "never begins without the user's settings",
  "launch it without trustProject": "a child's dialogs and trustProject wait for the user's own answer",
  "let its subagents finish, close every Pi on this session, and retry": "daemon is from an earlier version",
};

const NOTHING_TO_DO = "It says how things stand, and asks for nothing.";
const NO_READER = "Only a client other than ours can provoke it.";

/** With the reason. */
export const NOT_FOLLOWED: Record<string, string> = {
  "it has not been touched": NOTHING_TO_DO,
  "none is needed here: this version leaves it untouched": NOTHING_TO_DO,
  "nothing of it is in your files": NOTHING_TO_DO,
  "whatever it changed is already in your files": NOTHING_TO_DO,
  "its changes are in your files": NOTHING_TO_DO,
  "it has started no subagent": NOTHING_TO_DO,
  "its worktree is already gone": NOTHING_TO_DO,
  "{} changed nothing, so its worktree was removed.": NOTHING_TO_DO,
  "The changes of {} were discarded.": NOTHING_TO_DO,
  "reload Pi": NO_READER,
  "only the extension writes it": NO_READER,
  "use steer, followUp or inbox": NO_READER,
  "leave the files alone": NO_READER,
  "send it as ordinary input": "The extension does so itself, and shows nobody.",
  "launch it again from a live session": "It goes to a session that has closed.",
  "start it again from a live session": "It goes to a session that has closed.",
  "/subagents apply {} markers": "It is the text that `pi-sub` replaces.",
  "say so in your report": "It takes a stored schema that is damaged while its child runs.",
  "use `pi-sub-inspect log`": "It takes a report that does not fit even without its output.",
  'stop it, and use command "workflow" with resume "{}", which reuses the results that still hold':
    "It takes a script that replays differently, which the engine exists to prevent.",
  "undo that": "It takes a crash between two renames. A row follows the same remedy for work that was cut off.",
  "see `pi-sub-inspect replay`": "The search for the workflow refuses first, with its own hint.",
  "make fewer calls at once": "It takes hundreds of calls in one turn, behind a launch that hangs.",
  "see its status": "It takes a git that fails while it only reads.",
  "run it again": "It takes a Ctrl+C in the moment before Pi answers.",
  "`pi-sub ps --all` lists the work": "It takes work that another Pi continues in the moment before.",
  "put that right, and try again": "It stands in for a hint where a dying daemon has given none.",
  "it is another user's, so end it as that user": "It takes a second user account.",
  "use the pi-sub of its version": "It takes a daemon of a later release.",
  "run `pi install npm:pi-subagents-journal`, or `pi update` if it is installed": "It takes the npm registry.",
  "run `pi update`": "It takes the npm registry.",
};
