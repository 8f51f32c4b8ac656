-- Scenario files in a scratch folder, and the command run on them.
local command = require "tests.support.command"
local json = require "vkchurn.base.json"

local Suite = {}
Suite.__index = Suite

-- Each text gets this before it, on its first line.
local PRELUDE = 'local churn = require "vkchurn"; local scenario = churn.scenario; '

-- `files` are scenario files; `plain` are written as they are.
function Suite.new(files, plain)
  local texts = {}
  for name, text in pairs(files) do
    texts[name] = PRELUDE .. text
  end
  for name, text in pairs(plain or {}) do
    texts[name] = text
  end
  return setmetatable({ folder = command.scratch(texts) }, Suite)
end

function Suite:path(name)
  return self.folder .. "/" .. name
end

-- Runs a line of shell in the folder, with the built command on the PATH.
function Suite:shell(line, options)
  options = options or {}
  options.cwd, options.env = self.folder, options.env or {}
  options.env.PATH = command.build .. ":" .. os.getenv "PATH"
  return command.exec({ "sh", "-c", line }, options)
end

-- The result of `vkchurn run ARGUMENTS`, with its last line as `totals`.
function Suite:run(arguments, options)
  local result = self:shell("exec vkchurn run " .. arguments, options)
  result.totals = result.stdout:match "([^\n]*)\n$"
  return result
end

-- The list of results in the JSON report, and the result of the command.
function Suite:results(arguments, options)
  local result = self:run(arguments .. " --json results.json", options)
  assert(result.status <= 1 or result.status == 130, result.output)
  return assert(json.decode(command.read(self:path "results.json"))).results, result
end

-- Each result's status, or the code of its failure.
function Suite.endings(results)
  local endings = {}
  for i, result in ipairs(results) do
    endings[i] = result.failure and result.failure.code or result.status
  end
  return table.concat(endings, " ")
end

function Suite:xpath(file, expression)
  local result = command.exec { "xmllint", "--xpath", expression, self:path(file) }
  assert(result.status == 0, result.output)
  return (result.stdout:gsub("\n$", ""))
end

return Suite
