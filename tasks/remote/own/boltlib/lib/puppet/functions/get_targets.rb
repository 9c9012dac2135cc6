# frozen_string_literal: true

require_relative '../../puppet_x/pecdm'

# Finds targets among those that came with the apply block.
Puppet::Functions.create_function(:get_targets) do
  dispatch(:get_targets) { param 'Boltlib::TargetSpec', :spec }

  def get_targets(spec)
    PuppetX::Pecdm.find_targets(spec)
  end
end
