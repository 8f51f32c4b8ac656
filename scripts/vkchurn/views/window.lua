-- The live window's behaviour: pacing the frames, the keys, and staying open on a failure.
local bytes = require("vkchurn.base.format").bytes
local draw_screen = require "vkchurn.views.screen"
local native = require("vkchurn.core").views
local palette = require "vkchurn.views.palette"
local text = require "vkchurn.views.text"
local uv = require "luv"

local window = {}

-- Frames a second.
local SPEEDS <const> = { 1, 4, 15, 30, 60, 120, 250, 1000, math.huge }
local DEFAULT_SPEED <const> = 5

-- A fast run is drawn at most this often, and spends at most a third of its time on that.
local MIN_DRAW_GAP_MS <const> = 16

local RUNNING_KEYS <const> = "Space pause   S step   + - speed   D defragment   T theme   Q quit"
local FAILED_KEYS <const> = "Enter next scenario   D defragment   T theme   Q quit"

window.DEFRAGMENTED = "D defragmented the memory, so results may differ from a run without it."

---@return number milliseconds
local function clock()
  return uv.hrtime() / 1e6
end

---@return table? sdl the native module
---@return string? problem
local function load_sdl()
  if not package.searchpath("vkchurn.window", package.cpath) then
    return nil,
      "this vkchurn was built without SDL2: install libsdl2-ttf-dev and libfontconfig-dev, and build it again"
  end
  local ok, sdl = pcall(require, "vkchurn.window")
  if ok then return sdl end
  return nil, "cannot load SDL2: " .. sdl:match "[^\t]*$"
end

---Says whether a window could be opened.
---@return true? ok
---@return string? problem
function window.check()
  local sdl, problem = load_sdl()
  if not sdl then return nil, problem end
  return sdl.probe()
end

local STALE_MS <const> = 200

---@class vkchurn.Window : vkchurn.Screen
---@field is_interrupted (fun(): boolean)?
---@field quit boolean the user wants the run to end
---@field defragmented boolean
---@field private allocator string its name, without a folder
---@field private sdl table
---@field private speed integer an index of SPEEDS
---@field private theme "light"|"dark"
---@field private paused boolean
---@field private go_on boolean the user has asked to go on by one frame, or past the failure
---@field private wants_defragment boolean
---@field private needs_draw boolean the picture is out of date
---@field private next_draw number
---@field private last_frame number when the scenario last went on to a new frame
local Window = {}
Window.__index = Window

---Opens the window, or takes over the one that the last scenario left, with its speed, theme and pause.
---@param name string
---@param allocator string
---@param dev vkchurn.Device
---@return vkchurn.Window
function window.open(name, allocator, dev)
  local sdl = assert(load_sdl())
  assert(sdl.open(1120, 720))
  local speed, theme, paused = sdl.settings():match "(%d+) (%a+) (%a+)"
  return setmetatable({
    sdl = sdl,
    name = name,
    allocator = text.cut(allocator:match "[^/]*$", 24),
    dev = dev,
    speed = tonumber(speed) or DEFAULT_SPEED,
    theme = theme or "dark",
    paused = paused == "true",
    next_draw = 0,
    last_frame = clock(),
  }, Window)
end

---@private
function Window:draw()
  local sdl, speed, began = self.sdl, SPEEDS[self.speed], clock()
  local samples = native.samples(self.dev)
  local now = #samples.frame
  local free = samples.reserved[now] - samples.used[now]
  local state = self.failure and "FAILED"
    or self.paused and "paused"
    or speed == math.huge and "full speed"
    or speed .. " frames/s"
  local frame = "frame " .. samples.frame[now]
  self.samples = samples
  self.status, self.keys =
    ("allocator %s  %s  %s"):format(self.allocator, frame, state),
    self.failure and FAILED_KEYS or RUNNING_KEYS

  local width, height = sdl.size()
  draw_screen(sdl, palette[self.theme], width, height, self)
  sdl.present(table.concat({
    "vkchurn",
    "allocator " .. self.allocator,
    frame,
    "reclaimable " .. bytes(samples.reclaimable[now]),
    ("waste %.0f%%"):format(free > 0 and 100 * free / samples.reserved[now] or 0),
    "used " .. bytes(samples.used[now]),
    "reserved " .. bytes(samples.reserved[now]),
    "blocks " .. samples.blocks[now],
    ("fragmentation %.0f%%"):format(free > 0 and 100 - 100 * samples.largest_free[now] / free or 0),
    state .. (self.defragmented and ", changed by D" or ""),
  }, " | "))
  self.needs_draw, self.next_draw = false, began + math.max(MIN_DRAW_GAP_MS, 3 * (clock() - began))
end

---One job runs at a time, so while the script has its own, this is tried again each frame.
---@private
function Window:defragment()
  local started, job = pcall(self.dev.defragment, self.dev, {})
  if not started then
    self.notice = self.failure and tostring(job) or "D waits for the scenario's own job to end."
    return
  end
  local ok, stats = pcall(job.run, job)
  if not ok then pcall(job.cancel, job) end
  self.wants_defragment, self.defragmented = false, not self.failure or self.defragmented
  self.notice = ("%s\n%s"):format(
    self.failure and "D defragmented the memory after the failure." or window.DEFRAGMENTED,
    ok
        and ("moves %d, moved %s, blocks freed %d"):format(
          stats.moves,
          bytes(stats.bytes_moved),
          stats.blocks_freed
        )
      or tostring(stats)
  )
end

---@private
---@param key string SDL's name for it
function Window:press(key)
  key = key:gsub("^Keypad ", "")
  if key == "Q" or key == "Escape" then
    self.quit = true
  elseif key == "T" then
    self.theme = self.theme == "dark" and "light" or "dark"
  elseif key == "D" then
    self.wants_defragment = true
    self:defragment()
  elseif self.failure then
    self.go_on = key == "Return" or key == "Enter"
  elseif key == "Space" or key == "P" then
    self.paused = not self.paused
  elseif key == "S" or key == "Right" or key == "." then
    self.paused, self.go_on = true, true
  elseif key == "+" or key == "=" or key == "Up" then
    self.speed = math.min(self.speed + 1, #SPEEDS)
  elseif key == "-" or key == "Down" then
    self.speed = math.max(self.speed - 1, 1)
  end
  self.sdl.settings(("%d %s %s"):format(self.speed, self.theme, self.paused))
end

---@private
---@param wait number milliseconds
---@return boolean handled whether there was an event
function Window:handle_event(wait)
  local event, first, second = self.sdl.event(math.ceil(wait))
  if event == "quit" then self.quit = true end
  if event == "key" then self:press(first) end
  if event == "pointer" then self.pointer = first and { x = first, y = second } end
  self.needs_draw = self.needs_draw or event ~= nil
  return event ~= nil
end

---Whether it is time to `show` though no frame has begun.
---@return boolean
function Window:is_stale()
  return clock() - self.last_frame > STALE_MS and clock() >= self.next_draw
end

---Shows the device as it is, and returns when the next frame is due or the user asks for it.
function Window:show()
  if SPEEDS[self.speed] == math.huge and not (self.paused or self.failure) and clock() < self.next_draw then
    return
  end
  if self.wants_defragment then self:defragment() end
  self.needs_draw, self.go_on = true, false
  while not (self.quit or self.go_on) do
    -- Events are drained before drawing, so that a moving pointer cannot outrun a slow picture.
    if not self:handle_event(0) then
      local waiting, period = self.paused or self.failure, 1000 / SPEEDS[self.speed]
      if self.needs_draw and (waiting or clock() >= self.next_draw) then self:draw() end
      local left = waiting and 250 or self.last_frame + period - clock()
      if left <= 0 then
        self.last_frame = math.max(self.last_frame + period, clock() - MIN_DRAW_GAP_MS)
        return
      end
      self:handle_event(left)
      if self.is_interrupted and self.is_interrupted() then self.quit = true end
    end
  end
  self.last_frame = clock()
end

return window
