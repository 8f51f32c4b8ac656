-- The vkchurn command: parses the command line and calls a subcommand, each a file in this folder.
local argparse = require "argparse"
local status = require "vkchurn.base.status"

local cli = {}

---@class vkchurn.Subcommand
---@field summary string
---@field examples string[]
---@field configure fun(command: any) adds the arguments to an argparse command
---@field run fun(args: table): integer returns the exit status

local SUBCOMMANDS = { "run", "exec", "shrink", "tune", "import", "info", "explain", "init" }

---@return string
local function show_statuses()
  local lines = { "Exit status:" }
  for i, row in ipairs(status.meanings) do
    lines[i + 1] = ("%6d  %s"):format(row.status, row.meaning)
  end
  return table.concat(lines, "\n")
end

---@param name string
---@return vkchurn.Subcommand
local function subcommand_named(name)
  return (require("vkchurn.cli." .. (name == "init" and "starter" or name))) -- init.lua is this file
end

---@param examples string[]
local function show_examples(examples)
  return "Examples:\n   " .. table.concat(examples, "\n   ")
end

---@param ending any why the command stops: a message, or a table with a `status` and a `message`
---@return integer status
local function report_ending(ending)
  io.stdout:flush()
  local message = type(ending) == "string" and ending or ending.message
  if message then io.stderr:write("vkchurn: ", message, "\n") end
  return ending.status or status.failed
end

---Prints the answer to --help or --version, and exits. argparse would turn an error that is raised here into text.
---@param text string
local function answer(text)
  local written, stop = pcall(status.say, text)
  os.exit(written and status.passed or report_ending(stop), true)
end

---argparse's own --help would not notice a failed write.
---@param command any
local function add_help(command)
  command:add_help {
    action = function()
      answer(command:get_help())
    end,
  }
end

---@param names string[]
local function make_parser(names)
  local parser = argparse("vkchurn", "Runs Lua scenarios that allocate, upload, move and free GPU memory.")
  parser:command_target("subcommand"):help_description_margin(26):help_max_width(100):usage_max_width(100)
  add_help(parser)
  parser:flag("--version", "Show the version and exit."):action(function()
    answer("vkchurn " .. require "vkchurn.version")
  end)

  local examples = {}
  for _, name in ipairs(names) do
    local subcommand = subcommand_named(name)
    local command = parser:command(name, subcommand.summary, show_examples(subcommand.examples))
    add_help(command)
    subcommand.configure(command)
    examples[#examples + 1] = subcommand.examples[1]
  end
  parser:epilog(show_examples(examples) .. "\n\n" .. show_statuses())
  return parser
end

---@param words string[]
---@return integer
local function dispatch(words)
  -- Start-up is quicker with only the subcommand that is asked for.
  local names, help = SUBCOMMANDS, "vkchurn --help"
  for _, name in ipairs(SUBCOMMANDS) do
    if name == words[1] then
      names, help = { name }, ("vkchurn %s --help"):format(name)
    end
  end
  local parser = make_parser(names)
  if #words == 0 then
    io.stderr:write(parser:get_help(), "\n")
    return status.usage
  end
  local ok, args = parser:pparse(words)
  if not ok then status.stop(status.usage, ("%s\nTry '%s'."):format(args, help)) end
  args.program, args.words = words[0], { table.unpack(words) }
  if args.max_memory then require("vkchurn.base.host_memory").set_limit(args.max_memory) end
  local ending = subcommand_named(args.subcommand).run(args)
  status.write() -- What is still in stdout's buffer may not be writable either.
  return ending
end

---@param raised any
---@return { status: integer, message: string }
local function explain(raised)
  if getmetatable(raised) == status.Stop then return raised end
  if type(raised) == "table" and raised.code then
    local code = raised.code == "no_device" and status.no_device or status.usage
    return { status = code, message = raised.message }
  end
  -- lua5.4 raises this for a Ctrl-C that nothing else handles.
  local interrupted = tostring(raised):find "interrupted!$"
  if interrupted then return { status = status.interrupted, message = "interrupted" } end
  return { status = status.failed, message = debug.traceback("internal error: " .. tostring(raised), 2) }
end

---Runs the command, and exits with its status.
---@param words string[] the command line, with the program at 0
function cli.main(words)
  local ok, ending = xpcall(dispatch, explain, words)
  os.exit(ok and ending or report_ending(ending), true)
end

return cli
