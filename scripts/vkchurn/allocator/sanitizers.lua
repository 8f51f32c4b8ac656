-- `--sanitize`. Workers inherit the environment, so that is where the setting is kept.
local fault = require "vkchurn.base.fault"
local uv = require "luv"

local sanitizers = {}

-- A report aborts, which core/plugin/crash.c blames on the allocator. Leaks are left out, as the driver has its own.
local RUNTIME_OPTIONS = {
  ASAN_OPTIONS = "abort_on_error=1:detect_leaks=0:allocator_may_return_null=1:intercept_tls_get_addr=0",
  UBSAN_OPTIONS = "abort_on_error=1:halt_on_error=1:print_stacktrace=1",
}

---@return string? names those that are on, with commas between them
function sanitizers.enabled()
  return os.getenv "VKCHURN_SANITIZE"
end

---@param name string
---@param value string goes before what the variable holds
local function prepend(name, value)
  uv.os_setenv(name, os.getenv(name) and value .. ":" .. os.getenv(name) or value)
end

---Applies to the adapters that are built, and the workers that are started, from now on.
---@param names string[]
---@param find_asan fun(): string gives the path of ASan's runtime
function sanitizers.enable(names, find_asan)
  for _, name in ipairs(names) do
    fault.check_choice("--sanitize", name, { "address", "undefined" })
    -- ASan must be the first library of the process, and a plug-in is loaded too late for that.
    if name == "address" then prepend("LD_PRELOAD", find_asan()) end
  end
  for variable, options in pairs(RUNTIME_OPTIONS) do
    prepend(variable, options)
  end
  uv.os_setenv("VKCHURN_SANITIZE", table.concat(names, ","))
end

return sanitizers
