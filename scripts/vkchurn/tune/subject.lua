-- What is to be tuned: a scenario file, and the cases of it that the command line selects.
local output = require "vkchurn.base.output"
local report = require "vkchurn.tune.report"
local status = require "vkchurn.base.status"
local uv = require "luv"

-- Each case keeps a request log, and is replayed for each candidate.
local MAX_CASES = 100

-- A recording starts with its profile, which is far shorter than this.
local HEAD_BYTES = 1 << 16

---@class vkchurn.Subject
---@field given string the path on the command line
---@field file string that path, or for a capture that of the scenario that it was imported as
---@field folder string for temporary files
---@field is_recording boolean it replays an application
---@field cases vkchurn.Case[]
---@field allocator string
---@field is_vma boolean
---@field notes string[] on the options that its scenarios override
local Subject = {}
Subject.__index = Subject

---The result belongs in a `<close>` variable, which removes the temporary files.
---@param path string
---@return vkchurn.Subject
function Subject.new(path)
  local folder = status.need(uv.fs_mkdtemp(uv.os_tmpdir() .. "/vkchurn-tune-XXXXXX"))
  return setmetatable({ given = path, file = path, folder = folder }, Subject)
end

function Subject:__close()
  for name in uv.fs_scandir_next, assert(uv.fs_scandir(self.folder)) do
    uv.fs_unlink(self.folder .. "/" .. name)
  end
  uv.fs_rmdir(self.folder)
end

---@param count integer|"a"
---@return string
function Subject:read(count)
  local file <close> = status.need(io.open(self.file, "rb"))
  local text, problem = file:read(count)
  return text or status.need(not problem and "", ("cannot read %s: %s"):format(self.file, problem))
end

---@private
---@param profile string?
function Subject:import_capture(profile)
  local layout = require("vkchurn.import").load(self.given, { profile = profile })
  local advice =
    "%s is a dump, which shows one moment and so cannot be tuned. `vkchurn import` says what defragmenting it wins"
  status.need(layout.capture, advice:format(self.given))
  self.file = ("%s/%s.lua"):format(self.folder, self.given:match "[^/]*$")
  local out <close> = output.open(self.file)
  require "vkchurn.recorder.imported"(out, layout, self.given)
  out:commit()
end

---Stops the command if the file cannot be tuned as one.
---@param workers vkchurn.Workers
---@param settings vkchurn.Settings
function Subject:load(workers, settings)
  if self.given:lower():find "%.jsonl?$" then self:import_capture((settings.profiles or {})[1]) end
  self.is_recording = self:read(HEAD_BYTES):find "%.recording%s*[({]" ~= nil
  settings.paths = { self.file }
  local next_case, selection = require("vkchurn.runner").select_cases(workers, settings)
  if workers.interrupted then status.stop(status.interrupted, "interrupted") end
  local advice = "tune takes at most %d runs, and %d are selected. Use --filter, or fewer --seeds"
  status.need(selection.total <= MAX_CASES, advice:format(MAX_CASES, selection.total))

  self.cases, self.notes = {}, selection.notes
  for case in next_case do
    local reply = case.entry.reply
    local cause = reply and (reply.failure and report.failure(reply.failure) or reply.reason)
    status.need(not reply, ("cannot load %s: %s"):format(self.given, cause))
    local allocator = case.entry.allocator or case.allocator or require("vkchurn.allocator").DEFAULT
    self.allocator = self.allocator or allocator
    status.need(allocator == self.allocator, "the scenarios set different allocators. Choose with --filter")
    -- A recording would keep its original places if no allocator was named.
    if self.is_recording and not case.entry.allocator then case.allocator = allocator end
    table.insert(self.cases, case)
  end
  self.is_vma = require("vkchurn.allocator").is_vma(self.allocator)
end

return Subject
