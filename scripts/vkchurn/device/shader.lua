-- From the description that `dev:shader` takes to SPIR-V. GLSL goes through the program glslangValidator.
local core = require "vkchurn.core"
local fault = require "vkchurn.base.fault"
local file = require "vkchurn.profile.file"
local shape = require "vkchurn.base.shape"
local shell = require "vkchurn.base.shell"

local shader = {}

local DESCRIPTION =
  shape.fields { name = shape.TEXT, glsl = shape.TEXT, spirv = shape.TEXT, file = shape.TEXT }

local SPIRV_MAGIC = ("=I4"):pack(0x07230203)
local MAX_FILE_MIB = 16
local MAX_ERRORS_SHOWN = 3
local COMMAND_NOT_FOUND = 127
-- glslang follows a circle of includes until memory runs out.
local MAX_COMPILER_MIB = 512
local BYTE_ORDER_MARK = "\xef\xbb\xbf"

---@class vkchurn.TemporaryFile
---@field path string
local Temporary = {
  __close = function(temporary)
    os.remove(temporary.path)
  end,
}

---@param bytes string
---@return vkchurn.TemporaryFile temporary to be held in a `<close>` variable
local function temporary_file(bytes)
  local temporary = setmetatable({ path = os.tmpname() }, Temporary)
  local handle <close> = assert(io.open(temporary.path, "wb"))
  assert(handle:write(bytes))
  return temporary
end

---@param path string
---@return string
local function read(path)
  local handle <close> = assert(io.open(path, "rb"))
  local bytes = handle:read((MAX_FILE_MIB << 20) + 1) or ""
  if #bytes > MAX_FILE_MIB << 20 then
    fault.refuse("dev:shader: %s is above the limit of %d MiB", path, MAX_FILE_MIB)
  end
  return bytes
end

---The compiler's first errors, with the paths that the user knows.
---@param output string
---@param name string of the shader
---@param folder string in which the compiler ran
---@return string? errors nil if it names none
local function first_errors(output, name, folder)
  local errors = {}
  for line in output:gmatch "ERROR: ([^\n]*)" do
    if line:find "^stdin:" then
      line = name .. line:match ":.*"
    elseif line:find "^%./" then
      line = folder .. line:sub(3)
    end
    local marked = line:match "^(.*):1: '[\x80-\xff]' : unexpected token"
    if marked then return marked .. ":1: glslang cannot include a file that starts with a byte-order mark" end

    local only_follows = line:find "compilation terminated"
      or line:find "compilation errors"
      or errors[1] and line:find "^Linking"
    if not only_follows and #errors < MAX_ERRORS_SHOWN then errors[#errors + 1] = line:match "^(.-)%s*$" end
  end
  return errors[1] and table.concat(errors, "\n")
end

---@param printed string by the compiler
---@param status integer? with which it ended
---@param name string of the shader
---@param folder string in which it ran
local function raise_failure(printed, status, name, folder)
  local errors = first_errors(printed, name, folder)
  if errors then fault.refuse("the shader does not compile: %s", errors) end
  if printed:find "bad_alloc" then
    fault.refuse(
      "%s takes glslang over %d MiB to compile. Do its files include each other without guards?",
      name,
      MAX_COMPILER_MIB
    )
  end
  local problem = status == COMMAND_NOT_FOUND and printed:find "not found" and "is not on the PATH"
    or ("ended with status %d: %s"):format(status, printed:match "^%s*(.-)%s*$")
  local advice = "Install it (on Debian: apt install glslang-tools), or give the shader as SPIR-V"
  fault.raise(
    "unsupported",
    ("GLSL needs the program glslangValidator, which %s. %s"):format(problem, advice)
  )
end

---glslc lets any shader use `#include`, while glslangValidator wants it to ask for an extension first.
---@param source string
---@return string source with the same line numbers
local function allow_includes(source)
  local head, rest = source:match "^(.-%f[^\n\0][ \t]*#[ \t]*version[^\n]*\n)(.*)"
  if not head then return source end
  local _, lines = head:gsub("\n", "")
  return ("%s#extension GL_GOOGLE_include_directive : enable\n#line %d\n%s"):format(head, lines + 1, rest)
end

---For `++` and `--` through an address, glslang 12 gives the store the member's offset as its alignment, such as 0 or
---12, which is invalid. The load before it has the right one, so the store takes that.
---@param spirv string
---@return string
local function mend_store_alignments(spirv)
  local OP_LOAD, OP_STORE, ALIGNED, HEADER_BYTES = 61, 62, 2, 20
  local instructions, alignment_of = { spirv:sub(1, HEADER_BYTES) }, {}
  local at = HEADER_BYTES + 1
  while at <= #spirv do
    local first_word = ("=I4"):unpack(spirv, at)
    local opcode, size = first_word & 0xffff, 4 * (first_word >> 16)
    local instruction = spirv:sub(at, at + size - 1)
    if opcode == OP_LOAD and size >= 24 then
      local pointer, mask, alignment = ("=I4I4I4"):unpack(instruction, 13)
      if mask & ALIGNED ~= 0 then alignment_of[pointer] = alignment end
    elseif opcode == OP_STORE and size >= 20 then
      local pointer, _, mask = ("=I4I4I4"):unpack(instruction, 5)
      if mask & ALIGNED ~= 0 and alignment_of[pointer] then
        instruction = instruction:sub(1, 16) .. ("=I4"):pack(alignment_of[pointer]) .. instruction:sub(21)
      end
    end
    instructions[#instructions + 1], at = instruction, at + size
  end
  return table.concat(instructions)
end

---Includes are looked for beside the file that is compiled, before any other place. So the compiler is given no
---temporary file to look beside: it reads its standard input, and runs in the shader's folder.
---@param source string
---@param name string of the shader
---@param folder string empty, or with its last slash
---@return string spirv
local function run_glslang(source, name, folder)
  local input <close> = temporary_file(source)
  local output <close> = temporary_file ""
  local glslang =
    "ulimit -c 0; ulimit -v %d; exec glslangValidator --target-env vulkan1.2 --stdin -S comp -o %s <%s"
  glslang = glslang:format(MAX_COMPILER_MIB << 10, shell.join { output.path }, shell.join { input.path })
  -- A sanitizer that the worker has preloaded cannot run within that limit, so a second shell sets it.
  local line = "unset LD_PRELOAD CDPATH; cd -P -- %s && exec /bin/sh -c %s"
  local succeeded, printed, status =
    shell.run(line:format(shell.join { folder .. "." }, shell.join { glslang }))
  if not succeeded then raise_failure(printed, status, name, folder) end
  return mend_store_alignments(read(output.path))
end

---@param source string
---@param path string? of its file, beside which it may include others
---@return string spirv
local function compile(source, path)
  local name, text = path or "glsl", source:gsub("^" .. BYTE_ORDER_MARK, "")
  if text:find("\0", 1, true) then
    fault.refuse("dev:shader: %s has a zero byte, so it is not GLSL in UTF-8", name)
  end
  -- What it includes may differ between folders, or change, so such a shader is not remembered.
  if text:find "#%s*include" then
    return run_glslang(allow_includes(text), name, (path or file.calling_script() or ""):match "^.*/" or "")
  end
  local spirv = run_glslang(text, name, "")
  core.remember_spirv(source, spirv)
  return spirv
end

---The same shader, described by its SPIR-V.
---@param description vkchurn.ShaderDescription
---@return { name: string?, spirv: string }
function shader.resolve(description)
  shape.check("dev:shader", description, DESCRIPTION)
  local glsl, spirv, path = description.glsl, description.spirv, description.file
  if (glsl and 1 or 0) + (spirv and 1 or 0) + (path and 1 or 0) ~= 1 then
    fault.refuse "dev:shader: give exactly one of glsl, spirv and file"
  end
  if path then
    local found, problem = file.find(path, file.calling_script())
    path = found or fault.refuse("dev:shader: %s", problem)
    local bytes = read(path)
    if path:find "%.spv$" or bytes:sub(1, #SPIRV_MAGIC) == SPIRV_MAGIC then
      spirv = bytes
    else
      glsl = bytes
    end
  end
  return { name = description.name, spirv = spirv or core.recall_spirv(glsl) or compile(assert(glsl), path) }
end

return shader
