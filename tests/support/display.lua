-- An Xvfb of the spec's own, with keys, a pointer and a look at its pixels.
local background = require "tests.support.background"
local command = require "tests.support.command"

local Display = {}
Display.__index = Display

function Display:xdotool(...)
  return command.exec({ "xdotool", ... }, { env = self.env }).stdout:gsub("\n$", "")
end

-- Starts the command, and waits for its window.
function Display:run(arguments)
  local program = background.start({ command.path, table.unpack(arguments) }, { env = self.env })
  self.window = background.await("a window", function()
    assert(not program.status, program.output)
    return self:xdotool("search", "--onlyvisible", "--name", "^vkchurn .*frame"):match "%d+"
  end)
  self:point(1, 1)
  self:xdotool("windowfocus", "--sync", self.window)
  return program
end

function Display:press(...)
  self:xdotool("key", ...)
end

function Display:point(x, y)
  self:xdotool("mousemove", "--window", self.window, tostring(x), tostring(y))
end

-- Waits for a title that matches, and returns the pattern's first capture.
function Display:title(pattern)
  return background.await("a title with " .. pattern, function()
    return self:xdotool("getwindowname", self.window):match(pattern)
  end)
end

-- The window as { width, height, at(x, y) -> 0xRRGGBB }. The header's layout is in X11's XWDFile.h.
function Display:picture()
  local path = self.folder .. "/window.xwd"
  assert(command.exec({ "xwd", "-silent", "-id", self.window, "-out", path }, { env = self.env }).status == 0)
  local dump = command.read(path)
  local header = { string.unpack(">" .. ("I4"):rep(25), dump) }
  local start, stride, order = header[1] + 12 * header[20] + 1, header[13], header[8] == 0 and "<I4" or ">I4"
  assert(header[12] == 32, "expected 32 bits a pixel")
  local function at(x, y)
    return string.unpack(order, dump, start + y * stride + 4 * x) & 0xffffff
  end
  return { width = header[5], height = header[6], at = at }
end

function Display:close()
  self.server:stop()
end
Display.__close = Display.close

return function()
  local server = background.start {
    "Xvfb",
    "-displayfd",
    "1",
    "-screen",
    "0",
    "1280x800x24",
    "-nolisten",
    "tcp",
    "-noreset",
  }
  local number = background.await("Xvfb", function()
    assert(not server.status, server.output)
    return ("\n" .. server.output):match "\n(%d+)\n"
  end)
  local env = { DISPLAY = ":" .. number, WAYLAND_DISPLAY = false, SDL_VIDEODRIVER = false }
  return setmetatable({ server = server, env = env, folder = command.scratch() }, Display)
end
