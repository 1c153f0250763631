-- The server's defaults. vim.lsp.config('prelook', { ... }) overrides them.

local client = require('prelook.client')

---@type vim.lsp.Config
return {
  cmd = { 'prelook', 'lsp' },
  capabilities = { experimental = { prelook = true } },
  root_dir = function(buffer, on_root)
    local root = client.root_of(buffer)
    if root and client.is_installed() then
      on_root(root)
    end
  end,
  handlers = require('prelook.handlers'),
  commands = {
    -- The code action, too, passes on what other servers show.
    ['prelook.review'] = function()
      require('prelook.commands').run({ 'review' })
    end,
  },
  on_attach = function(_, buffer)
    client.keep_keyword_lookup(buffer)
  end,
  on_exit = vim.schedule_wrap(function(_, _, id)
    client.forget(id)
  end),
}
