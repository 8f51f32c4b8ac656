-- Finds the user's copy of Vulkan Memory Allocator, and compiles the adapter in adapters/vma/ against it.
local core = require "vkchurn.core"
local fault = require "vkchurn.base.fault"
local sanitizers = require "vkchurn.allocator.sanitizers"
local shell = require "vkchurn.base.shell"
local sources = require "vkchurn.allocator.sources"
local uv = require "luv"

local vma = {}

local HEADER = "vk_mem_alloc.h"
local ADAPTER_FILES = { "adapter.c", "adapter.h", "defragment.c", "vma.cpp", table.unpack(sources.HEADERS) }
local LANGUAGES = { ["adapter.c"] = "c", ["defragment.c"] = "c", ["vma.cpp"] = "c++" }

-- The header of VMA 3.3 has 0.7 MiB, so a file above this size is something else.
local MAX_HEADER_BYTES = 16 << 20
local MAX_COMPILER_LINES = 20

---@param name string
---@return string?
local function setting(name)
  local value = os.getenv(name)
  return value ~= "" and value or nil
end

---How VMA's adapter is built. The keys are those of the environment variables that say the same.
---@class vkchurn.VmaBuild
---@field CXX string?
---@field CXXFLAGS string?
---@field VKCHURN_VMA string?

local VARIABLES = { "CXX", "CXXFLAGS", "VKCHURN_VMA" }

---Combines a scenario's option with the environment. The option wins for CXXFLAGS, because flags change what VMA does.
---The environment wins for the compiler and the header, because their paths differ between machines.
---@param given any the option `vma_build`
---@return vkchurn.VmaBuild
function vma.build_of(given)
  if given ~= nil then fault.check_options("vma_build", given) end
  local build = {}
  for name, value in next, given or {} do
    fault.check_choice("a key of vma_build", name, VARIABLES)
    if type(value) ~= "string" then
      fault.raise("invalid_argument", ("vma_build.%s must be a string, not a %s"):format(name, type(value)))
    end
    build[name] = value
  end
  build.CXXFLAGS = build.CXXFLAGS or setting "CXXFLAGS"
  build.CXX, build.VKCHURN_VMA = setting "CXX" or build.CXX, setting "VKCHURN_VMA" or build.VKCHURN_VMA
  return build
end

---CXX and CXXFLAGS are split into words by a shell's quotes, but no shell reads them, so a macro may have parentheses.
---@param build vkchurn.VmaBuild
---@return string command
local function compiler(build)
  local function quoted(name, default)
    local words = shell.split(build[name] or default)
    if not words then
      fault.raise("invalid_argument", ("%s has a quote that is not closed: %s"):format(name, build[name]))
    end
    return shell.join(words or {})
  end
  local sanitized = sanitizers.enabled()
  local flags = sanitized and shell.join { "-O1", "-g", "-fsanitize=" .. sanitized } or "-O2"
  return ("%s %s %s"):format(quoted("CXX", "c++"), flags, quoted("CXXFLAGS", ""))
end

---@param build vkchurn.VmaBuild
---@param arguments string[]
---@return boolean? succeeded
---@return string output
local function run_compiler(build, arguments)
  local succeeded, output, status =
    shell.run(("LC_ALL=C %s %s"):format(compiler(build), shell.join(arguments)))
  if status == 127 then
    local advice = "Install one (on Debian: apt install g++ libvulkan-dev), or name it in CXX"
    fault.raise(
      "unsupported",
      ("VMA needs a C++ compiler, and %s is not one. %s"):format(build.CXX or "c++", advice)
    )
  end
  return succeeded, output
end

---@param path string
---@param limit integer? the most bytes to read
---@return string?
local function read(path, limit)
  local file <close> = io.open(path, "rb")
  return file and file:read(limit or "a")
end

---@param build vkchurn.VmaBuild
---@return string[]
local function include_path(build)
  local _, output = run_compiler(build, { "-E", "-v", "-x", "c++", "/dev/null" })
  local folders = {}
  for folder in (output:match "<%.%.%.> search starts here:(.-\n)End of search" or ""):gmatch "\n ([^\n]+)" do
    folders[#folders + 1] = folder
  end
  return folders
end

---The runtime that goes with the compiler of the adapter.
---@return string path
function vma.find_asan()
  local _, output = run_compiler(vma.build_of(), { "-print-file-name=libasan.so" })
  local advice = "--sanitize address needs GCC's libasan.so. Install it (on Debian: apt install g++)"
  return uv.fs_realpath(output:match "[^\n]*") or fault.raise("unsupported", advice) --[[@as string]]
end

---The header that the allocator "vma" stands for.
---@param build vkchurn.VmaBuild
---@return string path
function vma.find_header(build)
  local named = build.VKCHURN_VMA
  for _, path in ipairs(named and { named, named .. "/" .. HEADER } or {}) do
    if read(path, 1) then return path end
  end
  if named then
    fault.raise(
      "invalid_argument",
      ("VKCHURN_VMA names %s, which is not a readable %s"):format(named, HEADER)
    )
  end

  -- The answer is kept in the environment, which saves each later device, and each worker, from asking the compiler.
  local memo = ("VKCHURN_VMA_FOUND_%08x"):format(core.checksum(compiler(build)))
  if setting(memo) then return assert(setting(memo)) end
  for _, folder in ipairs(include_path(build)) do
    for _, path in ipairs { folder .. "/" .. HEADER, folder .. "/vma/" .. HEADER } do
      if read(path, 1) then return uv.os_setenv(memo, path) and path end
    end
  end
  local advice = "Give the path of your engine's copy as the allocator, or in VKCHURN_VMA; or install conda-forge's "
    .. "vulkan-memory-allocator or, from Debian 13 on, libvulkan-memory-allocator-dev"
  fault.raise("unsupported", ("%s is not on the compiler's include path. %s"):format(HEADER, advice))
  return ""
end

---Where adapters are kept, best first. The last serves where the home folder is read-only.
---@return string[]
local function cache_folders()
  local base = setting "XDG_CACHE_HOME" or setting "HOME" and setting "HOME" .. "/.cache"
  local temporary = ("%s/vkchurn-cache-%d"):format(uv.os_tmpdir(), uv.getuid())
  return base and { base .. "/vkchurn", temporary } or { temporary }
end

---Code is loaded from the folder, so nobody else may be able to write to it.
---@param folder string
---@return boolean
local function is_private(folder)
  local stat = uv.fs_stat(folder)
  return stat ~= nil and (stat.uid == uv.getuid() or stat.uid == 0) and stat.mode & tonumber("022", 8) == 0
end

---@return string folder a new one, within a cache folder
local function make_build_folder()
  local folders = cache_folders()
  for _, folder in ipairs(folders) do
    shell.run("umask 077 && " .. shell.join { "mkdir", "-p", "--", folder })
    local made = is_private(folder) and uv.fs_mkdtemp(folder .. "/building-XXXXXX")
    if made then return made end
  end
  local message =
    "no folder to keep VMA's adapter in: %s cannot be written, or can be by others. Set XDG_CACHE_HOME"
  fault.raise("unsupported", message:format(table.concat(folders, " and ")))
  return ""
end

---@param folder string
---@param files table<string, string> by name
---@param header string its path, beside which it may include other files
---@param build vkchurn.VmaBuild
local function compile(folder, files, header, build)
  for name, text in pairs(files) do
    local file <close> = io.open(folder .. "/" .. name, "wb")
    if not (file and file:write(text) and file:flush()) then
      fault.raise("unsupported", ("cannot write VMA's adapter to %s. Set XDG_CACHE_HOME"):format(folder))
    end
  end
  local words = { "-shared", "-fPIC", "-fvisibility=hidden", "-w", "-I", header:match "^(.*/)" or "." }
  for name, language in pairs(LANGUAGES) do
    table.move({ "-x", language, folder .. "/" .. name }, 1, 3, #words + 1, words)
  end
  table.move({ "-o", folder .. "/adapter.so" }, 1, 2, #words + 1, words)
  local succeeded, output = run_compiler(build, words)
  if succeeded then return end
  if not run_compiler(build, { "-E", "-include", "vulkan/vulkan.h", "-x", "c++", "/dev/null" }) then
    fault.raise(
      "unsupported",
      "VMA needs Vulkan's headers. Install them (on Debian: apt install libvulkan-dev)"
    )
  end
  local first_lines =
    output:match("^" .. ("[^\n]*\n?"):rep(MAX_COMPILER_LINES)):gsub(folder:gsub("%p", "%%%0") .. "/", "")
  fault.raise(
    "invalid_argument",
    ("the adapter does not compile against %s:\n%s"):format(header, first_lines)
  )
end

---A cache entry is named by a checksum of its inputs, which could collide. So it also keeps a copy of each input, and
---this compares those.
---@param entry string
---@param files table<string, string>
---@return boolean
local function was_built_from(entry, files)
  for name, text in pairs(files) do
    if read(entry .. "/" .. name) ~= text then return false end
  end
  return read(entry .. "/adapter.so", 1) ~= nil
end

---@param header string
---@param build vkchurn.VmaBuild
---@return table<string, string> files
---@return string key
local function gather_inputs(header, build)
  local text = read(header, MAX_HEADER_BYTES) or ""
  if
    not text:find("vmaBeginDefragmentationPass", 1, true) or not text:find("vmaCreateVirtualBlock", 1, true)
  then
    fault.raise(
      "invalid_argument",
      ("%s is not the header of VMA 3.0 or later, saved as UTF-8"):format(header)
    )
  end
  local files = { [HEADER] = text, command = ("%s\n%s\n"):format(compiler(build), uv.os_uname().machine) }
  local others = { files.command }
  for i, name in ipairs(ADAPTER_FILES) do
    files[name] = sources.read(name)
    others[i + 1] = files[name]
  end
  return files, ("vma-%08x%08x"):format(core.checksum(text), core.checksum(table.concat(others)))
end

---Builds in a folder of its own and then renames that, so that no other process can load half a library.
---@param files table<string, string>
---@param key string
---@param header string
---@param build vkchurn.VmaBuild
---@return string entry
local function build_entry(files, key, header, build)
  local folder = make_build_folder()
  local _ <close> = setmetatable({}, {
    __close = function()
      shell.run(shell.join { "rm", "-rf", "--", folder })
    end,
  })
  compile(folder, files, header, build)
  local entry = folder:match "^.*/" .. key
  if uv.fs_rename(folder, entry) or was_built_from(entry, files) then return entry end
  -- The entry is damaged, or has the same checksum by chance.
  shell.run(shell.join { "rm", "-rf", "--", entry })
  if uv.fs_rename(folder, entry) or was_built_from(entry, files) then return entry end
  fault.raise("unsupported", ("cannot replace %s; remove it"):format(entry))
  return ""
end

---@param header string the path of a vk_mem_alloc.h
---@param build vkchurn.VmaBuild
---@return string path of a plug-in
function vma.adapter_for(header, build)
  local files, key = gather_inputs(header, build)
  for _, folder in ipairs(cache_folders()) do
    local entry = folder .. "/" .. key
    if is_private(folder) and was_built_from(entry, files) then return entry .. "/adapter.so" end
  end
  return build_entry(files, key, header, build) .. "/adapter.so"
end

---What a stored scenario should give as its `vma_build`, to get the same adapter in another environment and folder.
---@param choice string the allocator
---@param given any the option `vma_build`
---@return vkchurn.VmaBuild? build nil if it would be empty
function vma.storable_build(choice, given)
  local build = vma.build_of(given)
  local is_chosen = choice == "vma" and (build.VKCHURN_VMA or setting "CPATH" or setting "CPLUS_INCLUDE_PATH")
  build.VKCHURN_VMA = is_chosen and uv.fs_realpath(vma.find_header(build)) or nil
  return next(build) and build or nil
end

---The variables of this process that change the adapter, as they stand before a command in a shell.
---@return string assignments each followed by a space
function vma.assignments()
  local words = {}
  for _, name in ipairs { "CPATH", "CPLUS_INCLUDE_PATH", table.unpack(VARIABLES) } do
    words[#words + 1] = setting(name) and ("%s=%s "):format(name, shell.join { setting(name) })
  end
  return table.concat(words)
end

return vma
