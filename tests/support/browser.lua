-- Headless Chromium, driven over its DevTools pipe. CHROMIUM names the program if `chromium` is not on PATH.
local background = require "tests.support.background"
local command = require "tests.support.command"
local json = require "vkchurn.base.json"
local uv = require "luv"

local Browser = {}
Browser.__index = Browser

local FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
  .. "--disable-component-update --disable-sync --disable-dev-shm-usage --remote-debugging-pipe "
  -- Tests follow links far faster than a person does, and past 200 in ten seconds Chromium would ignore them.
  .. "--disable-ipc-flooding-protection"

function Browser:receive(message)
  local method, params = message.method, message.params
  if message.id then
    self.replies[message.id] = message
  elseif method == "Page.loadEventFired" then
    self.loaded = true
  elseif method == "Network.requestWillBeSent" and not params.request.url:find "^data:" then
    table.insert(self.requests, params.request.url)
  elseif
    method == "Runtime.exceptionThrown"
    or method == "Runtime.consoleAPICalled"
    or method == "Log.entryAdded"
  then
    table.insert(self.console, json.encode(params))
  end
end

function Browser:call(method, params)
  self.calls = self.calls + 1
  local id = self.calls
  self.input:write(
    json.encode { id = id, method = method, params = params, sessionId = self.session } .. "\0"
  )
  local reply = background.await(method, function()
    return self.replies[id]
  end)
  self.replies[id] = nil
  return reply.result or error(("%s: %s"):format(method, json.encode(reply.error)))
end

-- The value of a JavaScript expression in the page.
function Browser:eval(expression)
  local reply =
    self:call("Runtime.evaluate", { expression = expression, returnByValue = true, awaitPromise = true })
  assert(not reply.exceptionDetails, reply.exceptionDetails and json.encode(reply.exceptionDetails))
  return reply.result.value
end

function Browser:settle()
  self:eval "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
end

local function load(self, url)
  self.loaded = false
  self:call("Page.navigate", { url = url })
  background.await(url, function()
    return self.loaded
  end)
end

-- Returns the seconds until the page was drawn. `console` and `requests` then list what it did.
function Browser:open(path)
  load(self, "about:blank")
  self.console, self.requests = {}, {}
  local began = uv.hrtime()
  load(self, "file://" .. path)
  self:settle()
  return (uv.hrtime() - began) / 1e9
end

function Browser:reload()
  self.loaded = false
  self:call "Page.reload"
  background.await("the reload", function()
    return self.loaded
  end)
  self:settle()
end

function Browser:back()
  self:eval "new Promise((done) => { addEventListener('hashchange', () => done(), { once: true }); history.back(); })"
end

function Browser:wait_until(expression)
  background.await(expression, function()
    return self:eval(expression)
  end)
end

function Browser:text(selector)
  return self:eval(("document.querySelector(%s).innerText"):format(json.encode(selector)))
end

-- Scrolls an element into sight, and returns its { x, y, width, height }.
function Browser:box(selector)
  return self:eval(([[{
    const element = document.querySelector(%s);
    element.scrollIntoView({ block: "center" });
    element.getBoundingClientRect().toJSON();
  }]]):format(json.encode(selector)))
end

function Browser:hover(x, y)
  self:call("Input.dispatchMouseEvent", { type = "mouseMoved", x = x, y = y })
  self:settle()
end

function Browser:click_at(x, y, count)
  for _, kind in ipairs { "mousePressed", "mouseReleased" } do
    self:call(
      "Input.dispatchMouseEvent",
      { type = kind, x = x, y = y, button = "left", clickCount = count or 1 }
    )
  end
  self:settle()
end

function Browser:click(selector)
  local box = self:box(selector)
  self:click_at(box.x + box.width / 2, box.y + box.height / 2)
end

function Browser:tap(x, y)
  self:call("Input.dispatchTouchEvent", { type = "touchStart", touchPoints = { { x = x, y = y } } })
  self:call("Input.dispatchTouchEvent", { type = "touchEnd", touchPoints = {} })
  self:settle()
end

-- Moves a finger, and lets it rest before it lifts, so that the page is not flung.
function Browser:swipe(x, y, right, down)
  for step, share in ipairs { 0, 0.05, 0.1, 0.3, 0.6, 1, 1, 1, 1 } do
    local point = { x = x + share * right, y = y + share * down }
    self:call(
      "Input.dispatchTouchEvent",
      { type = step == 1 and "touchStart" or "touchMove", touchPoints = { point } }
    )
    self:settle()
  end
  self:call("Input.dispatchTouchEvent", { type = "touchEnd", touchPoints = {} })
  self:settle()
end

local KEY_CODES =
  { Tab = 9, Enter = 13, End = 35, Home = 36, ArrowLeft = 37, ArrowUp = 38, ArrowRight = 39, ArrowDown = 40 }
local MODIFIERS = { shift = 8 }

-- Presses a key on whatever has the focus.
function Browser:key(key, modifier)
  for _, kind in ipairs { "rawKeyDown", "keyUp" } do
    local event =
      { type = kind, key = key, windowsVirtualKeyCode = KEY_CODES[key], modifiers = MODIFIERS[modifier] }
    self:call("Input.dispatchKeyEvent", event)
  end
end

function Browser:press(selector, key)
  self:eval(("document.querySelector(%s).focus()"):format(json.encode(selector)))
  self:key(key)
end

-- Replaces the text of an input, as typing would.
function Browser:type(selector, text)
  self:eval(
    ("{ const input = document.querySelector(%s); input.focus(); input.select(); }"):format(
      json.encode(selector)
    )
  )
  self:call("Input.insertText", { text = text })
end

-- Saves what is in the window as a PNG.
function Browser:screenshot(path)
  local folder = command.scratch { base64 = self:call("Page.captureScreenshot").data }
  command.write(path, command.exec({ "base64", "--decode", folder .. "/base64" }).stdout)
end

function Browser:prefer(scheme)
  self:call(
    "Emulation.setEmulatedMedia",
    { features = { { name = "prefers-color-scheme", value = scheme } } }
  )
  self:settle()
end

function Browser:resize(width, height)
  self:call(
    "Emulation.setDeviceMetricsOverride",
    { width = width, height = height, deviceScaleFactor = 1, mobile = false }
  )
end

function Browser:close()
  self.input:close()
  self.program:wait()
  self.output:close()
  uv.run "nowait"
end
Browser.__close = Browser.close

return function()
  local words = { os.getenv "CHROMIUM" or "chromium", "--user-data-dir=" .. command.scratch() }
  for flag in FLAGS:gmatch "%S+" do
    words[#words + 1] = flag
  end
  -- Chromium refuses to start its sandbox as root.
  if uv.getuid() == 0 then words[#words + 1] = "--no-sandbox" end

  local self = setmetatable({ calls = 0, replies = {}, console = {}, requests = {} }, Browser)
  self.input, self.output = uv.new_pipe(), uv.new_pipe()
  self.program = background.start(words, { pipes = { self.input, self.output } })
  local unread = ""
  self.output:read_start(function(_, text)
    unread = unread .. (text or "")
    while unread:find("\0", 1, true) do
      local ending = unread:find("\0", 1, true)
      self:receive(json.decode(unread:sub(1, ending - 1)))
      unread = unread:sub(ending + 1)
    end
  end)

  local target = self:call("Target.createTarget", { url = "about:blank" }).targetId
  self.session = self:call("Target.attachToTarget", { targetId = target, flatten = true }).sessionId
  for _, domain in ipairs { "Page", "Runtime", "Log", "Network" } do
    self:call(domain .. ".enable")
  end
  self:resize(1280, 900)
  return self
end
