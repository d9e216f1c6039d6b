// Node loads this before Pi, in a child whose parent was given `--api-key`. The key arrives in the environment, so
// that it is on no command line and in no file, and leaves it again, so that the child's commands do not see it.

const key = process.env.PI_SUBAGENT_API_KEY;
delete process.env.PI_SUBAGENT_API_KEY;
if (key !== undefined) process.argv.push("--api-key", key);
