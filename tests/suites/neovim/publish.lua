-- Publishing to a real Gitea. `run` starts this once for each STEP, and reads the pull request.

local steps = dofile(vim.env.ROOT .. '/tests/suites/neovim/steps.lua')

---@param answer string? None closes the question.
local function publish(answer)
  steps.pick(answer, function()
    vim.cmd('Prelook publish')
  end)
end

---@return string step As ../gitea/kills.py gives it.
local function next_step()
  local answer = vim.system({ 'curl', '--noproxy', '*', '-sf', vim.env.KILLS_URL .. '/next' }):wait()
  assert(answer.code == 0, 'the pull request is not as it should be')
  return answer.stdout
end

local checks = {}

checks.kills = {
  'killed at each request of a publish, with no duplicate and no loss',
  function()
    -- From then on only the plan's page says which repository is meant.
    vim.cmd('edit cart.py | cd ..')
    local code = vim.api.nvim_get_current_buf()
    for step in next_step do
      if step == 'done' then
        break
      end
      -- A kill may come before the question.
      steps.will_pick('Publish')
      vim.cmd('Prelook publish')
      if step == 'killed' then
        steps.message('The server has stopped')
      else
        steps.message('Published to', 'nothing new')
        steps.wait('findings beside the plan', function()
          return #vim.diagnostic.get(code) > 0
        end)
      end
    end
  end,
}

checks.plan = {
  'the plan opens, and a closed question sends nothing',
  function()
    vim.cmd('edit cart.py | Prelook review')
    steps.message('2 findings')
    publish(nil)
    steps.message('or run :Prelook confirm')
    steps.holds(steps.text(), 'A large coupon makes the total negative')
  end,
}

checks.publish = {
  'a yes publishes, and a second time there is nothing new',
  function()
    vim.cmd('edit cart.py')
    publish('Publish')
    steps.message('/al/shop/pulls/1')
    vim.cmd('Prelook publish')
    steps.message('nothing new')
  end,
}

checks.fix = {
  'a fix is applied and saved',
  function()
    vim.cmd('edit cart.py')
    steps.findings_on({ 13, 18 })
    vim.cmd('call cursor(13, 1) | Prelook apply')
    steps.findings_on({ 18 })
    vim.cmd('silent write')
  end,
}

checks.update = {
  ':Prelook confirm publishes the pushed fix',
  function()
    vim.cmd('edit cart.py')
    publish(nil)
    vim.cmd('Prelook confirm')
    steps.message('/al/shop/pulls/1')
  end,
}

steps.run({ checks[vim.env.STEP] })
