---@meta

-- ## Applications

---The program and its arguments are the list; there is no shell.
---@class vkchurn.LaunchDescription
---@field env? table<string, string|false> # variables to add to the environment; `false` removes one
---@field cwd? string # the folder that it starts in
---@field frames? "present"|"submit" # what ends a frame; `"present"` by default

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
