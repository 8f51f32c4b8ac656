-- Headless Firefox, driven over Marionette. FIREFOX names the program if `firefox-esr` is not on PATH.
local background = require "tests.support.background"
local command = require "tests.support.command"
local json = require "vkchurn.base.json"
local uv = require "luv"

local Firefox = {}
Firefox.__index = Firefox

-- Firefox chooses a free port, and writes it into the profile. The rest keep it from calling home.
local PREFERENCES = [[
user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("dom.ipc.processPrelaunch.enabled", false);
]]

-- A message is its length, a colon, and JSON.
function Firefox:receive(what)
  return background.await(what, function()
    local length, rest = self.unread:match "^(%d+):(.*)$"
    if not length or #rest < tonumber(length) then return nil end
    self.unread = rest:sub(length + 1)
    return json.decode(rest:sub(1, length))
  end)
end

function Firefox:call(name, parameters)
  local text = json.encode { 0, 1, name, json.object(parameters) }
  self.socket:write(#text .. ":" .. text)
  local _, _, problem, result = table.unpack(self:receive(name), 1, 4)
  assert(type(problem) ~= "table", type(problem) == "table" and problem.message)
  return result.value
end

function Firefox:open(path)
  self:call("WebDriver:Navigate", { url = "about:blank" })
  self:call("WebDriver:Navigate", { url = "file://" .. path })
end

-- The value of a JavaScript expression in the page.
function Firefox:eval(expression)
  return self:call("WebDriver:ExecuteScript", { script = "return " .. expression, args = {} })
end

function Firefox:text(selector)
  return self:eval(("document.querySelector(%s).innerText"):format(json.encode(selector)))
end

function Firefox:click(selector)
  local _, id = next(self:call("WebDriver:FindElement", { using = "css selector", value = selector }))
  self:call("WebDriver:ElementClick", { id = id })
end

function Firefox:close()
  self:call("Marionette:Quit", { flags = { "eForceQuit" } })
  self.socket:close()
  self.program:wait()
end
Firefox.__close = Firefox.close

return function()
  local profile = command.scratch { ["user.js"] = PREFERENCES }
  local self = setmetatable({ unread = "", socket = uv.new_tcp() }, Firefox)
  self.program = background.start({
    os.getenv "FIREFOX" or "firefox-esr",
    "--headless",
    "--marionette",
    "--no-remote",
    "--profile",
    profile,
  }, { env = { HOME = profile } })
  local port = background.await("Firefox's port", function()
    local file <close> = io.open(profile .. "/MarionetteActivePort")
    return file and file:read "n"
  end)
  self.socket:connect("127.0.0.1", port, function()
    self.socket:read_start(function(_, text)
      self.unread = self.unread .. (text or "")
    end)
  end)
  self:receive "Firefox's greeting"
  self:call("WebDriver:NewSession", {})
  return self
end
