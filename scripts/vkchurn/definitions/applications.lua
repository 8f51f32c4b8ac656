---@meta

-- ## Applications

---The program and its arguments are the list; there is no shell.
---@class vkchurn.LaunchDescription
---@field env? table<string, string|false> # variables to add to the environment; `false` removes one
---@field cwd? string # the folder that it starts in
---@field frames? "present"|"submit" # what ends a frame; `"present"` by default
---@field keep_going? boolean # the program runs on after a race, a wrong bind or a validation message; see `app:faults`
---@field suppress? string|string[] # the path of a file of `CODE PATTERN` lines, or several; the faults that match are ignored
---@field stray_writes? "fail"|"list" # whether a write that lands in no resource is a fault; `"list"` by default
---@field late? boolean # the driver runs each submission as late as Vulkan allows
---@field dirty? boolean # the driver fills memory with garbage wherever Vulkan leaves it undefined
---@field skip_frames? string|string[] # globs for the functions, files or libraries that resources are not to be named after

---A running Vulkan program. Its memory changes only during `frames`, `wait` and `kill`, which raise what it does wrong.
---`<close>` kills it.
---@class vkchurn.Application
local app = {}

---For a `for` loop: gives 1, 2, and so on. The program is held at each present until the loop goes on.
---@return fun(): integer?
function app:frames() end

---Runs the program to its end. A crash or a status that this returns is the script's to judge. Without this call, a
---crash or a status other than 0 fails the scenario.
---@return integer? status # nil if a signal ended it, or if any process under it that uses Vulkan crashed
---@return string? signal # such as `"SIGSEGV"`
function app:wait() end

---Ends the program and whatever it has started, as closing the device does.
function app:kill() end

---What it has printed, on stdout and stderr. Of more than 1 MiB, the middle is left out.
---@return string
function app:output() end

---An `out_of_memory` fault for each block that was refused. Past 1,000, the newest replaces the last.
---@return vkchurn.Fault[]
function app:refusals() end

---The distinct faults that the program was kept going past so far, each with a `count`; at most 1,000. Those that this
---returns are the script's to judge. Any other fails the scenario at its end.
---@return vkchurn.Fault[]
function app:faults() end

---How much has been checked for races so far.
---@return vkchurn.Checked
function app:checked() end

---How much of a launched program was checked for races, over all its processes.
---@class vkchurn.Checked
---@field submissions integer
---@field certain_bytes integer # mapped bytes that were watched while work was certain to touch them
---@field suspects integer # writes to a resource while work could, but need not, use those bytes
---@field unwatched_bytes integer # certain bytes that could not be watched
---@field with_unknown_command integer # this and the next two: submissions that were not checked to their end
---@field with_shared_signal integer
---@field never_waited_for integer
---@field unknown_command? string # the first
---@field stray_writes vkchurn.Fault[] # the distinct ones that were only listed, each with a `count`
---@field suppressed integer # how many faults were
---@field suppressions vkchurn.Suppression[]

---A line of a file of suppressions.
---@class vkchurn.Suppression
---@field file string
---@field line integer
---@field code string
---@field pattern string
---@field count integer # the faults that it has suppressed; 0 if it is unused
