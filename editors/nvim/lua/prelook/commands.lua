-- :Prelook and its completion.

local clients = require('prelook.client')
local corner = require('prelook.corner')

local M = {}

---@class prelook.Subcommand
---@field run fun(client: vim.lsp.Client, words: string[])
---@field words? fun(): string[] What may follow it.

---Runs a server command, for the buffer and the line of the cursor.
---@param client vim.lsp.Client
---@param name string
---@param arguments? table
local function send(client, name, arguments)
  local place = { uri = vim.uri_from_fname(client.root_dir), line = vim.fn.line('.') - 1 }
  if vim.lsp.buf_is_attached(0, client.id) then
    place.uri = vim.uri_from_bufnr(0)
  end
  local params = { command = 'prelook.' .. name, arguments = { vim.tbl_extend('keep', arguments or {}, place) } }
  client:request('workspace/executeCommand', params, function(error)
    if error then
      corner.notify(error.message, vim.log.levels.ERROR)
    end
  end)
end

---The warnings and errors of other servers and linters, which a review need not repeat.
---@return table[]
local function other_diagnostics()
  local others = {}
  for _, own in ipairs(vim.diagnostic.get(nil, { severity = { min = vim.diagnostic.severity.WARN } })) do
    if own.source ~= 'prelook' and vim.api.nvim_buf_is_valid(own.bufnr) then
      others[#others + 1] = {
        uri = vim.uri_from_bufnr(own.bufnr),
        range = {
          start = { line = math.max(own.lnum, 0), character = math.max(own.col, 0) },
          ['end'] = { line = math.max(own.end_lnum, 0), character = math.max(own.end_col, 0) },
        },
        message = own.message,
        source = own.source,
      }
    end
  end
  return others
end

local REVIEW_WORDS = {
  quick = { depth = 'quick' },
  standard = { depth = 'standard' },
  deep = { depth = 'deep' },
  fresh = { fresh = true },
  staged = { scope = 'staged' },
  committed = { scope = 'committed' },
}

---@param name string
---@return prelook.Subcommand
local function review(name)
  return {
    run = function(client, words)
      local arguments = { diagnostics = other_diagnostics() }
      for _, word in ipairs(words) do
        arguments = vim.tbl_extend('force', arguments, REVIEW_WORDS[word] or { base = word })
      end
      send(client, name, arguments)
    end,
    words = function()
      local list = { 'git', 'for-each-ref', '--format=%(refname:short)', 'refs/heads', 'refs/remotes' }
      local branches = vim.system(list, { cwd = clients.root_of(0), text = true }):wait(1000).stdout
      return vim.list_extend(vim.tbl_keys(REVIEW_WORDS), vim.split(branches or '', '\n', { trimempty = true }))
    end,
  }
end

---A command whose one optional word is a finding's id.
---@param name string
---@return prelook.Subcommand
local function plain(name)
  return {
    run = function(client, words)
      send(client, name, { id = words[1] })
    end,
  }
end

---@param words string[]
---@return fun(): string[]
local function fixed(words)
  return function()
    return words
  end
end

---@type table<string, prelook.Subcommand>
local subcommands = {
  review = review('review'),
  file = review('reviewFile'),
  cancel = plain('cancel'),
  status = { run = require('prelook.status').tell },
  list = { run = require('prelook.quickfix').open },
  report = plain('showReport'),
  all = plain('showAll'),
  clear = plain('clear'),
  apply = {
    run = function(client, words)
      if words[1] == 'all' then
        send(client, 'applyAll')
      else
        send(client, 'apply', { id = words[1] })
      end
    end,
    words = fixed({ 'all' }),
  },
  dismiss = {
    run = function(client, words)
      send(client, 'dismiss', { reason = table.concat(words, ' ') })
    end,
    words = fixed({ 'wrong', "won't fix" }),
  },
  restore = plain('restore'),
  rule = plain('teamRule'),
  copy = plain('copyForAgent'),
  prove = plain('prove'),
  addproof = plain('addProof'),
  publish = {
    run = function(client, words)
      local leave_out = vim.tbl_filter(function(word)
        return word ~= 'stale'
      end, words)
      send(client, 'publish', { allowStale = #leave_out < #words, leaveOut = leave_out })
    end,
    words = fixed({ 'stale' }),
  },
  confirm = plain('confirmPublish'),
}

---@param words string[] The subcommand, and what follows it.
function M.run(words)
  local subcommand = subcommands[words[1] or 'status']
  if not subcommand then
    local names = table.concat(M.complete('', 'Prelook '), ', ')
    return corner.notify(('There is no :Prelook %s. Try %s.'):format(words[1], names), vim.log.levels.ERROR)
  end
  local client, problem = clients.ready()
  if not client then
    return corner.notify(problem --[[@as string]], vim.log.levels.ERROR)
  end
  subcommand.run(client, vim.list_slice(words, 2))
end

---@param lead string The word being typed.
---@param line string The command line up to the cursor.
---@return string[]
function M.complete(lead, line)
  local name = line:match('Pre%a*%s+(%S+)%s')
  local words = name and (subcommands[name] and subcommands[name].words or fixed({}))() or vim.tbl_keys(subcommands)
  local matches = vim.tbl_filter(function(word)
    return vim.startswith(word, lead)
  end, words)
  table.sort(matches)
  return matches
end

return M
