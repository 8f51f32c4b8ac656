-- Takes down what a program shows in one run of --stress, and which resources the driver was hostile to.
local digest = require("vkchurn.core").mirror.digest
local tables = require "vkchurn.base.tables"
local uv = require "luv"

---What a run is compared by. Each part is a list, of values that are equal if they showed the same.
---@class vkchurn.Shown
---@field ending string[] one item, such as "exited with status 0"
---@field image integer[] hashes
---@field line vkchurn.ShownLine[] of stdout
---@field file (integer|false)[] the hash of each --output, or false if the run did not write it

---A line's start, and after a newline the hash of all of it.
---@alias vkchurn.ShownLine string

---@class vkchurn.ExposedResource: vkchurn.Exposure
---@field times integer
---@field occasions vkchurn.Exposure[] each of those times, if the resource alone was chosen

---@class vkchurn.Observer
---@field shown vkchurn.Shown
---@field exposed table<integer, vkchurn.ExposedResource> by identity
---@field private keeps_occasions boolean
---@field private paths string[]
---@field private versions (string|false)[] of those files before the run
---@field private start string of the line that has not ended yet
---@field private hash integer? of that line so far
local Observer = {}
Observer.__index = Observer

-- A program may print a film to stdout. All that follows this many lines counts as one more.
local MAX_LINES, KEPT_OF_A_LINE = 100000, 120

-- This line is the validation layer's, and has a path that changes from run to run.
local NOT_THE_PROGRAMS = "Logging validation error to"

---@param path string
---@return string|false version that changes whenever the file is written
local function version_of(path)
  local stat = uv.fs_stat(path)
  if not stat or stat.type ~= "file" then return false end
  return string.pack("jjjj", stat.ino, stat.size, stat.ctime.sec, stat.ctime.nsec)
end

---@param path string
---@return integer|false
local function hash_of_file(path)
  local file <close> = io.open(path, "rb")
  if not file then return false end
  local hash = digest ""
  for piece in file:lines(1 << 16) do
    hash = digest(piece, hash)
  end
  return hash
end

---Call it before the program starts.
---@param run vkchurn.StressRun
---@param paths string[] of the files that it is to write
---@return vkchurn.Observer
function Observer.new(run, paths)
  local self =
    { shown = { image = {}, line = {}, file = {} }, exposed = {}, start = "", paths = paths, versions = {} }
  self.keeps_occasions = run.first ~= nil and run.first == run.last
  for i, path in ipairs(paths) do
    self.versions[i] = version_of(path)
  end
  return setmetatable(self, Observer)
end

---@private
function Observer:end_line()
  if not self.start:find(NOT_THE_PROGRAMS, 1, true) then
    table.insert(self.shown.line, self.start:match "^[^\r\n]*" .. "\n" .. self.hash)
  end
  self.start, self.hash = "", nil
end

---@param text string the next piece of stdout
function Observer:add_stdout(text)
  for piece, newline in text:gmatch "([^\n]*(\n?))" do
    self.start = self.start .. piece:sub(1, KEPT_OF_A_LINE - #self.start)
    self.hash = digest(piece, self.hash)
    if newline ~= "" and #self.shown.line < MAX_LINES then self:end_line() end
  end
end

---@param exposure vkchurn.Exposure
function Observer:add_exposure(exposure)
  local resource = self.exposed[exposure.identity]
  if not resource then
    resource = tables.merged(exposure, { times = 0, occasions = {} })
    self.exposed[exposure.identity] = resource
  end
  resource.name, resource.times = exposure.name or resource.name, resource.times + 1
  if self.keeps_occasions then table.insert(resource.occasions, exposure) end
end

---Call it once the program has ended.
---@param ending string
function Observer:finish(ending)
  if self.start ~= "" then self:end_line() end
  self.shown.ending = { ending }
  for i, path in ipairs(self.paths) do
    local version = version_of(path)
    self.shown.file[i] = version and version ~= self.versions[i] and hash_of_file(path)
  end
end

return Observer
