-- What a launched program must show before its scenario may pass, and the faults and remarks that say what it showed.
local core = require "vkchurn.core"
local evidence = require "vkchurn.device.evidence"
local expect = require "vkchurn.device.expect"
local format = require "vkchurn.base.format"
local Process = require "vkchurn.application.process"

local verdict = {}

---@class vkchurn.ChannelInfo
---@field descriptor integer it is readable when there is something to serve
---@field using_vulkan integer the processes that do so now
---@field vanished integer those whose end the kernel did not explain
---@field instances integer how many were ever created
---@field devices integer
---@field has_timelines boolean a timeline semaphore was created
---@field checked vkchurn.Checked

---@class vkchurn.Crash
---@field program string
---@field signal integer
---@field stack string[] innermost first

local NEVER_LOADED = "%s %s, and never loaded vkchurn's Vulkan layer, so nothing was tested. It may not use "
  .. "Vulkan, or may have failed before it created an instance (is there a display?). Or it is a 32-bit or setuid "
  .. "program, runs in a sandbox, clears its environment, or starts its work more than a few seconds after it ends"

local NEVER_RAN = "%s was ended before it had loaded vkchurn's Vulkan layer, so nothing was tested"
local RUNS_ONLY_WHEN_SERVED = ". It runs only while the script is in app:frames() or app:wait()"

local LOST = "a process of %s closed the descriptor of vkchurn's layer and went on using Vulkan, so vkchurn lost "
  .. "sight of it. Have it close inherited descriptors before it creates its instance"

local DRIVER_REFUSED = "the real device refused a block of %s that the profile allows, so %s did not run as it "
  .. "would on that card. Run it on a device with more memory"

local CRASH_SIGNALS =
  { SIGSEGV = true, SIGBUS = true, SIGABRT = true, SIGFPE = true, SIGILL = true, SIGTRAP = true }

-- What Wine prints as it ends a program: after most crashes, after __fastfail, and after a stack overflow. Each
-- pattern captures the cause and the address.
local WINE_CRASHES = {
  "wine: Unhandled ([^\n]-) at address (%x+) %(thread %x+%)",
  ":err:seh:NtRaiseException Unhandled (exception code %x+) flags %x+ addr 0?x?(%x+)",
  ":err:virtual:virtual_setup_exception (stack overflow) %d+ bytes[^\n]- addr 0?x?(%x+)",
}

local WINDOWS_ABORT_STATUS = 3

local MAY_HAVE_ABORTED = "%s %s%s. That is how abort() and a failed assert end a Windows program, and also a crash in "
  .. "the driver under Wine. If the program chose that status, have it give up with another"

---@param launch vkchurn.Launch
---@return vkchurn.Fault
function verdict.lost(launch)
  return evidence.inconclusive("application", LOST:format(launch.name))
end

---@param launch vkchurn.Launch one that has ended with no instance
---@return string
function verdict.never_loaded(launch)
  if launch.killed then
    return NEVER_RAN:format(launch.name) .. (launch.was_served and "" or RUNS_ONLY_WHEN_SERVED)
  end
  local printed = launch.process:output():sub(-1000):match "^%s*(.-)%s*$"
  return NEVER_LOADED:format(launch.name, launch:ending())
    .. (printed ~= "" and ". It printed:\n" .. printed or "")
end

---@param launch vkchurn.Launch
---@return string
local function after_refusal(launch)
  local fatal = launch:fatal_refusal()
  return fatal and (" after a block of %s was refused"):format(format.bytes(fatal.block.size)) or ""
end

---Wine handles a Windows program's crash itself. It prints a line, and ends the program with an ordinary status.
---@param launch vkchurn.Launch
---@return vkchurn.Fault?
local function crash_under_wine(launch)
  local output = launch.process:output()
  for _, pattern in ipairs(WINE_CRASHES) do
    local cause, address = output:match(pattern)
    if cause then
      local message = "a Windows program under %s crashed%s: %s at address %s"
      local raised =
        core.new_fault("crash", message:format(launch.name, after_refusal(launch), cause, address))
      raised.stack = { "address " .. address }
      return raised
    end
  end
end

---Nothing tells an abort under Wine from an exit with the same status, so a run that allows any status cannot pass.
---@param launch vkchurn.Launch a Windows program that has exited by itself
---@return vkchurn.Fault?
function verdict.abort_under_wine(launch)
  if launch.process.status ~= WINDOWS_ABORT_STATUS then return nil end
  return evidence.inconclusive(
    "ending",
    MAY_HAVE_ABORTED:format(launch.name, launch:ending(), after_refusal(launch))
  )
end

---The fault `crash`, if a process that loaded the layer has crashed, or a signal that vkchurn did not send has ended
---the program.
---@param launch vkchurn.Launch one that has ended
---@param seen vkchurn.ChannelInfo
---@return vkchurn.Fault?
function verdict.crash(launch, seen)
  local crash, process = launch.crash, launch.process
  local signal = crash and Process.signal_name(crash.signal) or not launch.killed and process.signal
  -- Before Linux 6.15, all that is left of some crashes is a shell's status: 128, plus the signal's number.
  local in_status = seen.vanished > 0 and process.status and Process.signal_name(process.status - 128)
  signal = signal or CRASH_SIGNALS[in_status] and in_status
  if not signal then return crash_under_wine(launch) end

  local name = launch.name
  if crash and crash.program ~= name:match "[^/]*$" then
    name = ("%s, under %s,"):format(crash.program, name)
  end
  local lines = { ("%s was killed by %s%s"):format(name, signal, after_refusal(launch)) }
  for i, frame in ipairs(crash and crash.stack or {}) do
    lines[i + 1] = ("  #%d %s"):format(i - 1, frame)
  end
  if crash and not lines[2] then
    lines[2] = "There is no stack, as the program handles that signal itself."
  end
  local raised = core.new_fault("crash", table.concat(lines, "\n"))
  raised.signal, raised.stack = signal, crash and crash.stack or {}
  return raised
end

---@param launch vkchurn.Launch one that has exited by itself
---@return vkchurn.Fault? fault unless its status is 0
function verdict.exit(launch)
  if launch.process.status == 0 then return nil end
  return core.new_fault("exit", ("%s %s%s"):format(launch.name, launch:ending(), after_refusal(launch)))
end

---What fails a scenario that never asks how its program ended. Another fault, or a refusal by the real device, explains
---an ending better than the ending itself does.
---@param launch vkchurn.Launch one that has ended
---@return vkchurn.Fault?
function verdict.bad_ending(launch)
  if launch.fault then return nil end
  return launch.crash_fault or not (launch.killed or launch.refused_by_driver) and verdict.exit(launch) or nil
end

---@param launch vkchurn.Launch
---@return string?
local function remark_on_refusals(launch)
  local count, spilled = launch.refused_blocks, core.mirror.totals(launch.dev).spilled - launch.spilled_before
  if count == 0 then return nil end
  local elsewhere = spilled > 0 and (", and %s went to another heap instead"):format(format.bytes(spilled))
    or ""
  return ("%s refused%s"):format(count == 1 and "1 block was" or count .. " blocks were", elsewhere)
end

---@param launch vkchurn.Launch
---@param seen vkchurn.ChannelInfo
---@return string? unseen why the device's limits were not put to the test
local function untested_limits(launch, seen)
  if seen.devices == 0 then
    return ("%s created no Vulkan device, so its limits had nothing to measure"):format(launch.name)
  end
  local stats = launch.dev:stats()
  if launch.frames > 0 or stats.reserved > 0 or stats.peak_reserved == 0 then return nil end
  for _, limit in ipairs(expect.in_force(launch.dev)) do
    if limit:needs_frames() then
      local message = "the limit on %s is checked at each frame and at the end, but %s presented none, and had "
        .. "freed everything by then. Try %s"
      local option = expect.setter_names[launch.dev] and "--frames submit" or 'frames = "submit"'
      return message:format(limit.stat, launch.name, option)
    end
  end
end

---What the run of a program that has ended is evidence of, beside its own calls.
---@param launch vkchurn.Launch
---@param seen vkchurn.ChannelInfo
function verdict.ask_for_evidence(launch, seen)
  local size = launch.refused_by_driver
  local unfaithful = size and DRIVER_REFUSED:format(format.bytes(size), launch.name)
  evidence.ask { name = "profile", ran = not size, unseen = unfaithful, remark = remark_on_refusals(launch) }
  if not expect.in_force(launch.dev)[1] then return end
  local untested = untested_limits(launch, seen)
  evidence.ask { name = "limits", ran = not untested, unseen = untested }
end

return verdict
