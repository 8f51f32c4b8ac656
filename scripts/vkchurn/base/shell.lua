-- Command lines as a POSIX shell quotes and runs them.
local shell = {}

---@param words (string|number)[]
---@return string
function shell.join(words)
  local quoted = {}
  for i, value in ipairs(words) do
    local word = tostring(value)
    quoted[i] = word:find "^[%w_./,:=+@%%-]+$" and word or "'" .. word:gsub("'", [['\'']]) .. "'"
  end
  return table.concat(quoted, " ")
end

---The opposite of `join`. It knows quotes and backslashes, and takes every other character as it is.
---@param line string
---@return string[]? words nil if a quote is not closed
function shell.split(line)
  local words, word, quote, at = {}, nil, nil, 1
  while at <= #line do
    local character, following = line:sub(at, at), line:sub(at + 1, at + 1)
    if character == "\\" and (not quote or quote == '"' and following:find '["\\$`]') then
      word, at = (word or "") .. following, at + 1
    elseif character == quote then
      quote = nil
    elseif not quote and character:find "['\"]" then
      word, quote = word or "", character
    elseif not quote and character:find "%s" then
      words[#words + 1], word = word, nil
    else
      word = (word or "") .. character
    end
    at = at + 1
  end
  words[#words + 1] = word
  return not quote and words or nil
end

---Runs a command line, and gives what it printed on both its outputs.
---@param command string
---@return boolean? succeeded
---@return string output
---@return integer? status
function shell.run(command)
  local pipe = assert(io.popen(("{ %s; } 2>&1"):format(command)))
  local output = pipe:read "a"
  local succeeded, _, status = pipe:close()
  return succeeded, output, status
end

return shell
