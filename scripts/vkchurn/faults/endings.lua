-- The codes with which a run can fail, though no call has raised a fault. `vkchurn explain` and the manual list them.
---@type { code: string, meaning: string }[]
return {
  { code = "error", meaning = "The scenario raised a Lua error, such as a failed `assert`." },
  { code = "load", meaning = "The file does not parse, or raised an error before its first scenario." },
  { code = "expect", meaning = "The scenario did not raise the fault that its `expect` option names." },
  {
    code = "leak",
    meaning = 'Under `leaks = "fail"` or `--leaks fail`, objects, blocks or unsubmitted lists were left on a device, '
      .. "open or closed. The message lists them by line.",
  },
  {
    code = "regression",
    meaning = "The run needed more than in its `--baseline`, by more than `--tolerance`.",
  },
  {
    code = "timeout",
    meaning = "The run took longer than `--timeout`. The line is where the scenario was, unless it hung in a "
      .. "coroutine or outside Lua.",
  },
  {
    code = "exit",
    meaning = "The scenario called `os.exit`. Or a program exited with a status other than 0, under `exec` or in a "
      .. "scenario that never waited for it.",
  },
}
